"""The `senlight` command."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from senlight_affect.errors import InputError

app = typer.Typer(
    help="Inject valence, arousal and dominance into a language model's attention, and measure what it does.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, as in calibrate.rounds=4.")
]
Model = Annotated[str | None, typer.Option(help="A shipped model or a run folder.  [default: smollm2-135m]")]
Base = Annotated[str | None, typer.Option(help="Where the base model is, if not where it was at training time.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]


@app.command()
def train(
    config: Annotated[str, typer.Argument(help="A YAML file or a preset, such as smollm2-135m.")],
    overrides: Overrides = None,
    out: Annotated[Path | None, typer.Option(help="The run folder.  [default: runs/CONFIG]")] = None,
) -> None:
    """Run a config's stages. Run it again to resume."""
    from senlight_configs.loading import load_config
    from senlight_configs.model_folders import model_folder, weights_digest
    from senlight_configs.runs import check_run_folder
    from senlight_configs.training import TrainConfig
    from senlight_corpora.prompt_sets import digest, pooled_prompts

    settings = load_config(TrainConfig, config, overrides or ())
    out = out or Path("runs") / Path(config).stem
    prompts = pooled_prompts(settings.calibrate.prompts)
    dev_prompts = pooled_prompts(settings.tune.prompts) if "tune" in settings.stages else []
    digests = {"prompts": digest(prompts), "dev prompts": digest(dev_prompts)}
    if settings.init:
        digests["init"] = weights_digest(model_folder(settings.init))
    check_run_folder(out, settings, digests)

    _quieten_libraries()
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

    _quieten_libraries()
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

    _quieten_libraries()
    from senlight_experiments.ablation.study import ablate as run
    from senlight_experiments.report.verdict import verdict

    print(*verdict(run(settings, inputs, out)), f"Report: {out / 'report.html'}", sep="\n")


@app.command()
def bench(model: Model = None, base: Base = None, as_json: Json = False) -> None:
    """Time and weigh the injected model against the plain one."""
    from senlight_configs.model_folders import DEFAULT_MODEL, model_folder

    folder = model_folder(model or DEFAULT_MODEL)

    _quieten_libraries()
    from senlight_experiments.benchmarks import run_benchmarks

    for row in run_benchmarks(folder, base):
        line = "{name}: {ours:.1f} against {baseline:.1f} {unit}, ratio {ratio:.3f}".format(**row)
        print(json.dumps(row) if as_json else line, flush=True)


@app.command()
def fit_judge(name: Literal["report", "dev"], out: Annotated[Path, typer.Option(help="A new folder.")]) -> None:
    """Rebuild a shipped regressor from EmoBank, and print its test accuracy."""
    from senlight_corpora.public import emobank

    _refuse_existing(out)
    splits = emobank()

    _quieten_libraries()
    from senlight_experiments.judges.regressor import BACKBONES, fit_regressor

    print(json.dumps(fit_regressor(BACKBONES[name], splits, out)))


@app.command()
def fit_lexicon(out: Annotated[Path, typer.Option(help="A new TSV file.")]) -> None:
    """Rebuild the teacher's word weights from EmoBank and GoEmotions."""
    from senlight_corpora.lexicon import write_lexicon
    from senlight_corpora.public import emobank, goemotions_train

    _refuse_existing(out)
    rated, comments = emobank()["train"], goemotions_train()

    _quieten_libraries()
    from senlight_experiments import lexicon_fitting
    from senlight_experiments.judges.regressor import BACKBONES

    write_lexicon(lexicon_fitting.fit_lexicon(BACKBONES["dev"].name, rated, comments), out)


def _refuse_existing(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists; choose another --out")


def _quieten_libraries() -> None:
    """Their notices and loading bars would bury our progress and one-line errors. Download bars stay."""
    from huggingface_hub import utils as hub
    from transformers.utils import logging

    logging.set_verbosity_error()
    hub.logging.set_verbosity_error()
    logging.disable_progress_bar()
    hub.enable_progress_bars()


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
