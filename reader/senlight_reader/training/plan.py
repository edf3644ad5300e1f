"""A run's data, loaded and checked before torch is imported, so that a mistake in it is reported at once."""

from dataclasses import dataclass

from senlight_affect.errors import InputError
from senlight_affect.labels import CLASSES, EKMAN, NOULS
from senlight_configs.reader import ReaderConfig
from senlight_corpora.examples import Example, one_of
from senlight_corpora.mixtures import examples_digest, mixture, split_of_source
from senlight_reader.manifest import Manifest, read_manifest, reader_folder


@dataclass(frozen=True)
class Plan:
    adapt: list[tuple[Example, float]]
    context: list[tuple[Example, float]]
    dev: list[list[Example]]
    has_ekman: bool
    digests: dict[str, str]


def plan_run(config: ReaderConfig) -> Plan:
    adapt = mixture(config.adapt.data, config.seed) if config.adapt else []
    context = mixture(config.context.data, config.seed) if config.context else []
    dev = [split_of_source(source, "dev") for source in config.calibrate.data]
    start = read_manifest(reader_folder(config.init)) if config.init else None
    if start and start.reader != config.reader:
        raise InputError(f"`reader` must match the weights in {config.init}: {start.reader.model_dump()}")
    taught = _heads([example for example, _ in adapt])
    if not start and (untaught := [head for head in ("pad", *CLASSES, *NOULS) if head not in taught]):
        raise InputError(
            f"nothing in adapt.data has labels for {', '.join(untaught)}, so those outputs would be noise; "
            "add the set `own`, or start from a trained reader with `init: vibrato`"
        )
    checked = [example for examples in dev for example in examples]
    modes = {mode for example in checked if len(mode := example.labels.classes.get("mode", ())) == 1}
    if "pad" not in _heads(checked) or one_of("crisis") not in modes or len(modes) < 2:
        raise InputError("calibrate.data needs dev examples with ratings, of crisis and of another mode; add `own`")
    digests = {
        "adapt data": examples_digest(example for example, _ in adapt),
        "context data": examples_digest(example for example, _ in context),
        "dev data": examples_digest(checked),
    }
    return Plan(
        adapt, context, dev, _has_ekman(taught, start), digests | ({"init": start.weights_sha256} if start else {})
    )


def _heads(examples: list[Example]) -> set[str]:
    return {head for example in examples for head in example.labels.heads}


def _has_ekman(taught: set[str], start: Manifest | None) -> bool:
    return taught.issuperset(EKMAN) or (start is not None and start.has_ekman)
