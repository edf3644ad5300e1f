"""`senlight data`: named sets, and making labelled data with an LLM."""

import json
from pathlib import Path
from typing import Annotated

import typer

from senlight_cli.options import Column, Json, command_group

app = command_group("List and fetch data sets; write and label conversations with an LLM.")

Url = Annotated[str, typer.Option(help="An OpenAI-compatible base address. Its key is in SENLIGHT_ENDPOINT_KEY.")]
Teacher = Annotated[str, typer.Option(help="The model's name at that address.")]
Out = Annotated[Path, typer.Option(help="A new .jsonl file.")]
Workers = Annotated[int, typer.Option(min=1, help="Requests at once.")]


@app.command("list")
def list_sets(as_json: Json = False) -> None:
    """Show each named set, with its credit and licence."""
    from senlight_corpora.catalogue import NAMED_SETS

    for name, (_, credit, licence) in NAMED_SETS.items():
        row = {"name": name, "credit": credit, "licence": licence}
        typer.echo(json.dumps(row) if as_json else f"{name:22}{credit}; {licence}")


@app.command()
def fetch(
    names: Annotated[list[str] | None, typer.Argument(help="[default: every set]")] = None, as_json: Json = False
) -> None:
    """Download sets, or find them in SENLIGHT_DATA_DIR; check them, and count their examples."""
    from senlight_corpora.catalogue import NAMED_SETS, named_set

    for name in names or NAMED_SETS:
        counts = {split: len(examples) for split, examples in named_set(name).items()}
        line = f"{name:22}" + ", ".join(f"{split} {count}" for split, count in counts.items())
        typer.echo(json.dumps({"name": name} | counts) if as_json else line)


@app.command()
def synthesise(
    scenarios: Annotated[str, typer.Argument(help="A text file with one situation a line.")],
    endpoint: Url,
    model: Teacher,
    out: Out,
    count: Annotated[int, typer.Option(min=1, help="Conversations for each scenario.")] = 1,
    turns: Annotated[int, typer.Option(min=1, max=8, help="User turns in each.")] = 3,
    language: str = "English",
    workers: Workers = 4,
) -> None:
    """Have an LLM write conversations. Run it again to resume."""
    from senlight_corpora import generation
    from senlight_corpora.endpoint import Endpoint
    from senlight_corpora.prompt_sets import read_prompts

    generation.synthesise(Endpoint(endpoint, model, workers), read_prompts(scenarios), count, turns, language, out)


@app.command()
def label(
    file: Annotated[Path, typer.Argument(help="One message a row; `conversation` and `role` columns are optional.")],
    endpoint: Url,
    model: Teacher,
    out: Out,
    column: Column = None,
    workers: Workers = 4,
) -> None:
    """Have an LLM label user and assistant turns by our rubric. Run it again to resume."""
    from senlight_corpora import generation
    from senlight_corpora.endpoint import Endpoint

    generation.label(Endpoint(endpoint, model, workers), file, column, out)
