"""Scores readers into one run folder. Each finished part is kept, so a run that was cut short resumes."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, get_args

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from tqdm import tqdm

from senlight_affect.errors import InputError
from senlight_affect.vad import AXES
from senlight_configs.files import read_versioned_json, write_json, write_text
from senlight_configs.reader import EvaluationSet, LlmBaseline, ReaderEvaluation
from senlight_configs.runs import RECORD, check_run_folder, finish_stage, finished_stages, library_versions, open_run
from senlight_corpora.catalogue import NAMED_SETS, load_source, named_set
from senlight_corpora.examples import Example, is_chinese
from senlight_corpora.mixtures import examples_digest, split_of_source
from senlight_experiments.bootstrap import correlation, interval, resample_weights
from senlight_experiments.reader import metrics, probes
from senlight_experiments.reader.conditions import Condition, requests_for
from senlight_reader.manifest import WEIGHTS, read_manifest, reader_folder
from senlight_reader.reader import Reader

CARD = "model-card.md"
SHORT_BYTES = 16
"""Up to about three words, or five Chinese characters: too little to read without the turn before."""
SMALLEST_PART = 30
COMPARED = ("r valence", "PAD error", "mode macro-F1", "boundary F1", "r valence with sentiment")


def evaluate_readers(config: ReaderEvaluation, out: Path) -> None:
    sets = {s.source: _scored_rows(s, config) for s in config.data}
    manifests = {name: read_manifest(reader_folder(name)) for name in config.models}
    digests = {f"set {name}": examples_digest(examples) for name, examples in sets.items()}
    digests |= {f"model {name}": manifest.weights_sha256 for name, manifest in manifests.items()}
    check_run_folder(out, config, digests)
    rated = _llm_samples(config.llm, config) if config.llm else None
    own = named_set("own")[config.split]

    def kept(part: str, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        if part not in finished_stages(out):
            finish_stage(out, part, work())
        return finished_stages(out)[part]

    with open_run(out, config, digests):
        results: dict[str, Any] = {"format": 1, "split": config.split, "versions": library_versions(), "readers": {}}
        for name in manifests:
            reader, parts = Reader(name), dict[str, Any]()
            for source, examples in sets.items():
                parts |= kept(f"{name}: {source}", partial(_score_set, reader, source, examples, config))
            checks = kept(f"{name}: probes", partial(_probe, reader, own, config))
            results["readers"][name] = _provenance(reader) | {"sets": parts, "probes": checks}
            if rated:
                results["readers"][name]["sample"] = kept(f"{name}: sample", partial(_timed, reader, rated[2], config))
        if config.llm and rated:
            results["llm"] = kept("llm", partial(_rival, config.llm.model, rated, config))
        write_json(out / "results.json", results)
        templates = Environment(
            loader=FileSystemLoader(Path(__file__).parent), undefined=StrictUndefined, trim_blocks=True
        )
        used = {*sets, *(source for reader in results["readers"].values() for source in reader["trained_on"])}
        credits = {name: named for name, named in NAMED_SETS.items() if name in used}
        write_text(out / CARD, templates.get_template("card.md.jinja").render(results, credits=credits))


def _provenance(reader: Reader) -> dict[str, Any]:
    """An export has no record of its run, and so lists no data."""
    config = read_versioned_json(reader.folder / RECORD, 1)["config"] if (reader.folder / RECORD).exists() else {}
    stages = [config[stage] for stage in ("adapt", "context") if config.get(stage)]
    sources = dict.fromkeys(source["source"] for stage in stages for source in stage["data"])
    return {"manifest": reader.manifest.model_dump(), "init": config.get("init"), "trained_on": list(sources)}


def _sample(examples: Sequence[Example], size: int | None, seed: int) -> list[Example]:
    return [examples[index] for index in sorted(np.random.default_rng(seed).permutation(len(examples))[:size])]


def _scored_rows(source: EvaluationSet, config: ReaderEvaluation) -> list[Example]:
    rows = [*chain(*load_source(source).values())] if source.whole else split_of_source(source, config.split)
    return _sample(rows, source.limit, config.seed)


def _score_set(reader: Reader, source: str, examples: list[Example], config: ReaderEvaluation) -> dict[str, Any]:
    conditions: Sequence[Condition] = get_args(Condition) if any(e.history for e in examples) else ["alone"]
    parts, alone = {}, {}
    for condition in conditions:
        requests = requests_for(reader, examples, condition)
        readings = list(tqdm(reader.read_many(requests), f"{source}, {condition}", len(examples)))
        for part, chosen in _parts(examples):
            some = [examples[index] for index in chosen], [readings[index] for index in chosen]
            found = metrics.statistics(*some, reader.manifest.tolerance, config.resamples)
            if condition == "alone":
                alone[part] = found
            else:
                found |= {f"{name}, minus alone": found[name] - alone[part][name] for name in COMPARED if name in found}
            title = ", ".join(filter(None, [source, part, condition if len(conditions) > 1 else ""]))
            parts[title] = {"n": len(chosen), "scores": {name: interval(value) for name, value in found.items()}}
    return parts


def _parts(examples: Sequence[Example]) -> Iterator[tuple[str, np.ndarray]]:
    """The whole set; each language if it has both; and, in conversations, the turns that say little by themselves."""
    yield "", np.arange(len(examples))
    chinese = np.array([is_chinese(example.text) for example in examples])
    if any(example.history for example in examples):
        short = np.array([bool(e.history) and len(e.text.encode()) <= SHORT_BYTES for e in examples])
        if short.sum() >= SMALLEST_PART and examples[0].labels.pad:
            yield "short replies", np.flatnonzero(short)
    elif min(chinese.sum(), (~chinese).sum()) >= SMALLEST_PART:
        yield "English", np.flatnonzero(~chinese)
        yield "Chinese", np.flatnonzero(chinese)


def _probe(reader: Reader, own: list[Example], config: ReaderEvaluation) -> dict[str, float]:
    found = probes.recovery(reader, own, config.recovery_scripts, config.seed)
    if (reader.folder / WEIGHTS).is_file():
        texts = [example.text for example in _sample(own, config.parity_messages, config.seed)]
        found |= probes.parity(reader, Reader(reader.folder, engine="torch"), texts)
    return found


def _llm_samples(llm: LlmBaseline, config: ReaderEvaluation) -> list[list[Example]]:
    """Worked examples, messages to choose the prompt on, and messages to score."""
    sizes = (
        ("train", None),
        ("dev" if config.split == "test" else "train", llm.dev_messages),
        (config.split, llm.messages),
    )
    rated = [[e for e in split_of_source(llm.data, split) if e.labels.pad] for split, _ in sizes]
    if not all(rated):
        raise InputError(f"llm.data needs PAD ratings in each split, and {llm.data.source} lacks them")
    return [_sample(examples, size, config.seed) for examples, (_, size) in zip(rated, sizes, strict=True)]


def _correlations(examples: Sequence[Example], read: np.ndarray, resamples: int) -> dict[str, Any]:
    rated, weights = np.array([e.labels.pad for e in examples]), resample_weights(range(len(examples)), resamples)
    found = {axis: interval(correlation(weights, rated[:, i], read[:, i])) for i, axis in enumerate(AXES)}
    return {"n": len(examples), "r": found}


def _timed(reader: Reader, examples: Sequence[Example], config: ReaderEvaluation) -> dict[str, Any]:
    pads, seconds = [], []
    for example in examples:
        started = time.perf_counter()
        pads.append(reader.read(example.text).pad)
        seconds.append(time.perf_counter() - started)
    return _correlations(examples, np.array(pads), config.resamples) | {
        "milliseconds": 1000 * statistics.median(seconds)
    }


def _rival(model: str, samples: list[list[Example]], config: ReaderEvaluation) -> dict[str, Any]:
    from senlight_experiments.reader.llm_baseline import llm_ratings

    train, dev, scored = samples
    found = llm_ratings(model, train, dev, [example.text for example in scored])
    return {"model": model} | found | _correlations(scored, np.array(found["ratings"]), config.resamples)
