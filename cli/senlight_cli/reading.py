"""The reader's commands."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from senlight_affect.errors import InputError
from senlight_cli.options import Column, Json, Overrides, ReaderModel, command_group, quieten_libraries, refuse_existing

if TYPE_CHECKING:
    from senlight_affect.reading import Reading
    from senlight_reader.reader import Reader

app = command_group("")
evaluate = command_group("Score a trained model.")
export = command_group("Convert a trained model for another runtime.")

EscalateTo = Annotated[
    str | None, typer.Option(metavar="URL", help="Send unsure messages to this OpenAI-compatible address.")
]
EscalateModel = Annotated[str | None, typer.Option(metavar="NAME", help="The model's name at that address.")]
EscalateBelow = Annotated[
    float | None, typer.Option(min=0, max=1, help="The confidence that counts as unsure.  [default: the lowest fifth]")
]


@app.command()
def read(
    text: Annotated[str | None, typer.Argument(help="One message.")] = None,
    file: Annotated[Path | None, typer.Option(help="CSV, TSV, JSON Lines, or text with one message a line.")] = None,
    column: Column = None,
    model: ReaderModel = None,
    escalate_to: EscalateTo = None,
    escalate_model: EscalateModel = None,
    escalate_below: EscalateBelow = None,
    as_json: Json = False,
) -> None:
    """Read the emotion in a message, or in each row of a file."""
    from senlight_reader.files import count_rows, read_file
    from senlight_reader.reader import as_conversation

    if (text is None) == (file is None) or (column and file is None):
        raise InputError("give either a text, or --file and perhaps --column")
    if file is None:
        conversation = as_conversation(text or "")
        reading = _reader(model, escalate_to, escalate_model, escalate_below).read(conversation)
        print(json.dumps(reading.response()) if as_json else _summary(reading))
        return

    from tqdm import tqdm

    rows, blank = count_rows(file, column)
    readings = read_file(_reader(model, escalate_to, escalate_model, escalate_below), file, column)
    # On a terminal the rows themselves show progress, and a bar would cut into them.
    for line, result in tqdm(readings, "reading", rows, unit="row", delay=2, disable=sys.stdout.isatty()):
        if as_json:
            print(json.dumps((result.response() if result else {"error": "the text is blank"}) | {"line": line}))
        else:
            print(f"line {line}: {_summary(result) if result else 'the text is blank'}")
    if blank:
        print(f"{blank} of {rows} rows have no text, and so no reading.", file=sys.stderr)


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535)] = 18973,
    host: Annotated[str, typer.Option(help="Any address but loopback needs a key in SENLIGHT_API_KEY.")] = "127.0.0.1",
    reader: ReaderModel = None,
    escalate_to: EscalateTo = None,
    escalate_model: EscalateModel = None,
    escalate_below: EscalateBelow = None,
) -> None:
    """Answer v1/affect requests over HTTP."""
    from senlight.server.app import run_server

    run_server(lambda: _reader(reader, escalate_to, escalate_model, escalate_below), host, port)


@export.command()
def onnx(out: Annotated[Path, typer.Option(help="A new folder.")], model: ReaderModel = None) -> None:
    """Write a reader as one int8 graph, with its tokenizer."""
    from senlight_reader.manifest import reader_folder

    folder = reader_folder(model)
    refuse_existing(out)

    quieten_libraries()
    from senlight_reader.export import export_onnx

    print("Exporting; this takes about half a minute.", file=sys.stderr)
    export_onnx(folder, out)
    print(f"Exported. Use it with: senlight read --model {out} TEXT", file=sys.stderr)


@evaluate.command("reader")
def evaluate_reader(
    out: Annotated[Path, typer.Option(help="The run folder, for results.json and model-card.md.")],
    model: Annotated[
        list[str] | None, typer.Option(help="Name several to compare their backbones.  [default: vibrato]")
    ] = None,
    config: Annotated[str, typer.Option(help="A YAML file or a preset.")] = "eval-reader",
    overrides: Overrides = None,
) -> None:
    """Score readers on held-out data, beside an LLM that rates each message. Run it again to resume."""
    from senlight_configs.loading import load_config
    from senlight_configs.reader import ReaderEvaluation

    chosen = [f"models={json.dumps(model, ensure_ascii=False)}"] if model else []
    settings = load_config(ReaderEvaluation, config, [*(overrides or ()), *chosen])

    quieten_libraries()
    from senlight_experiments.reader.study import CARD, evaluate_readers

    evaluate_readers(settings, out)
    print(f"Model card: {out / CARD}")


def _reader(model: str | None, url: str | None, teacher: str | None, below: float | None) -> "Reader":
    from senlight_corpora.endpoint import Endpoint
    from senlight_reader.escalation import Escalation
    from senlight_reader.reader import Reader

    if url and teacher:
        return Reader(model, escalation=Escalation(Endpoint(url, teacher, timeout=30, attempts=1), below))
    if url or teacher or below is not None:
        raise InputError("escalation needs both --escalate-to and --escalate-model")
    return Reader(model)


def _summary(reading: "Reading") -> str:
    return (
        "valence {:+.2f}  arousal {:+.2f}  dominance {:+.2f}  ".format(*reading.pad)
        + f"family {reading.family}  mode {reading.mode}  subtext {reading.subtext}  intent {reading.intent}  "
        + f"confidence {reading.confidence:.2f}"
    )
