"""The `senlight` command."""

import json
import sys
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from senlight_affect.errors import InputError
from senlight_cli import data, reading
from senlight_cli.options import (
    Base,
    Json,
    Model,
    Overrides,
    ReaderModel,
    command_group,
    quieten_libraries,
    refuse_existing,
)

app = command_group("Read a user's emotion, inject an affective state into a language model, and measure what it does.")
app.add_typer(reading.app)
app.add_typer(reading.evaluate, name="eval")
app.add_typer(reading.export, name="export")
app.add_typer(data.app, name="data")


@app.command()
def train(
    config: Annotated[str, typer.Argument(help="A YAML file or a preset, such as smollm2-135m or vibrato.")],
    overrides: Overrides = None,
    out: Annotated[Path | None, typer.Option(help="The run folder.  [default: runs/CONFIG]")] = None,
) -> None:
    """Run a config's stages. Run it again to resume."""
    from senlight_configs.loading import config_values

    values, out = config_values(config, overrides or ()), out or Path("runs") / Path(config).stem
    (_train_reader if "task" in values else _train_injection)(values, config, out)


def _train_reader(values: dict[str, Any], origin: str, out: Path) -> None:
    from senlight_configs.loading import validated
    from senlight_configs.reader import ReaderConfig
    from senlight_configs.runs import check_run_folder
    from senlight_reader.training.plan import plan_run

    settings = validated(ReaderConfig, values, origin)
    plan = plan_run(settings)
    check_run_folder(out, settings, plan.digests)

    quieten_libraries()
    from senlight_reader.training.run import train_reader

    train_reader(settings, plan, out)
    print(f"Trained. Try it with: senlight read --model {out} TEXT", file=sys.stderr)


def _train_injection(values: dict[str, Any], origin: str, out: Path) -> None:
    from senlight_configs.loading import validated
    from senlight_configs.model_folders import model_folder, weights_digest
    from senlight_configs.runs import check_run_folder
    from senlight_configs.training import TrainConfig
    from senlight_corpora.prompt_sets import digest, pooled_prompts

    settings = validated(TrainConfig, values, origin)
    prompts = pooled_prompts(settings.calibrate.prompts)
    dev_prompts = pooled_prompts(settings.tune.prompts) if "tune" in settings.stages else []
    digests = {"prompts": digest(prompts), "dev prompts": digest(dev_prompts)}
    if settings.init:
        digests["init"] = weights_digest(model_folder(settings.init))
    check_run_folder(out, settings, digests)

    quieten_libraries()
    from senlight_cli.training import run_stages

    run_stages(settings, prompts, dev_prompts, digests, out)


@app.command()
def generate(
    prompts: Annotated[
        str, typer.Option(metavar="FILE", help="One prompt a line, or one of our sets, such as chat-test.")
    ],
    state: Annotated[str, typer.Option(metavar="V,A,D", help="Each from -1 to 1, as in --state=-0.8,0.5,0.")],
    arm: Literal["inject", "prompt", "few-shot", "caa", "teacher", "none"] = "inject",
    model: Model = None,
    base: Base = None,
    seed: int = 0,
    max_new_tokens: int = 48,
    temperature: Annotated[float, typer.Option(help="0 takes the likeliest token.")] = 0.7,
    as_json: Json = False,
) -> None:
    """Reply to each prompt in a state."""
    from senlight_affect.vad import checked_state
    from senlight_configs.loading import validated
    from senlight_configs.model_folders import DEFAULT_MODEL, model_folder
    from senlight_configs.schema import Sampling
    from senlight_corpora.prompt_sets import read_prompts

    vad, lines, folder = checked_state(state), read_prompts(prompts), model_folder(model or DEFAULT_MODEL)
    sampling = validated(Sampling, {"max_new_tokens": max_new_tokens, "temperature": temperature}, "generate")

    quieten_libraries()
    from senlight_experiments.ablation.generation import generate_replies

    for prompt, text in generate_replies(lines, vad, arm, folder, base, sampling, seed):
        typer.echo(json.dumps({"prompt": prompt, "text": text}) if as_json else f"> {prompt}\n{text}\n")


@app.command()
def ablate(
    out: Annotated[Path, typer.Option(help="The run folder, for results.json and report.html.")],
    config: Annotated[str, typer.Argument(help="A YAML file or a preset.")] = "quickstart",
    prompts: Annotated[list[str] | None, typer.Option(metavar="FILE", help="Your prompts, in place of ours.")] = None,
    model: Model = None,
    base: Base = None,
    overrides: Overrides = None,
) -> None:
    """Compare injection with prompting and other rivals. Run it again to resume."""
    from senlight_configs.ablation import AblationConfig
    from senlight_configs.loading import load_config
    from senlight_configs.runs import check_run_folder
    from senlight_experiments.ablation.inputs import read_inputs

    options = {"model": model, "base": base, "prompts": [{"source": source} for source in prompts or ()]}
    chosen = [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in options.items() if value]
    settings = load_config(AblationConfig, config, [*(overrides or ()), *chosen])
    inputs = read_inputs(settings)
    check_run_folder(out, settings, inputs.digests)
    if inputs.left_out:
        print(f"Leaving out {len(inputs.left_out)} prompts that the model was trained or tuned on.", file=sys.stderr)

    quieten_libraries()
    from senlight_experiments.ablation.study import ablate as run
    from senlight_experiments.report.verdict import verdict

    print(*verdict(run(settings, inputs, out)), f"Report: {out / 'report.html'}", sep="\n")


@app.command()
def bench(
    part: Annotated[Literal["all", "injection", "reader"], typer.Argument()] = "all",
    model: Model = None,
    base: Base = None,
    reader: ReaderModel = None,
    as_json: Json = False,
) -> None:
    """Time the injected model and the reader against their baselines."""
    from senlight_configs.model_folders import DEFAULT_MODEL, model_folder
    from senlight_reader.manifest import reader_folder

    folders = model_folder(model or DEFAULT_MODEL), reader_folder(reader)

    quieten_libraries()
    from senlight_experiments.benchmarks.injection import injection_benchmarks
    from senlight_experiments.benchmarks.reader import reader_benchmarks

    parts = {"injection": injection_benchmarks(folders[0], base), "reader": reader_benchmarks(folders[1])}
    for row in chain(*parts.values()) if part == "all" else parts[part]:
        line = "{name}: {ours:.4g} against {baseline:.4g} {unit}, ratio {ratio:.3f}".format(**row)
        print(json.dumps(row) if as_json else line, flush=True)


@app.command()
def fit_judge(name: Literal["report", "dev"], out: Annotated[Path, typer.Option(help="A new folder.")]) -> None:
    """Rebuild a shipped regressor from EmoBank, and print its test accuracy."""
    from senlight_corpora.sets.emobank import emobank

    refuse_existing(out)
    splits = emobank()

    quieten_libraries()
    from senlight_experiments.judges.regressor import BACKBONES, fit_regressor

    print(json.dumps(fit_regressor(BACKBONES[name], splits, out)))


@app.command()
def fit_lexicon(out: Annotated[Path, typer.Option(help="A new TSV file.")]) -> None:
    """Rebuild the teacher's word weights from EmoBank and GoEmotions."""
    from senlight_corpora.lexicon import write_lexicon
    from senlight_corpora.sets.emobank import emobank
    from senlight_corpora.sets.emotions import goemotions_train

    refuse_existing(out)
    rated, comments = emobank()["train"], goemotions_train()

    quieten_libraries()
    from senlight_experiments import lexicon_fitting
    from senlight_experiments.judges.regressor import BACKBONES

    write_lexicon(lexicon_fitting.fit_lexicon(BACKBONES["dev"].name, rated, comments), out)


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
