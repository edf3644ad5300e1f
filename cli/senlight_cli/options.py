"""What several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from senlight_affect.errors import InputError

Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, as in calibrate.rounds=4.")
]
Model = Annotated[str | None, typer.Option(help="A shipped model or a run folder.  [default: smollm2-135m]")]
ReaderModel = Annotated[
    str | None, typer.Option(help="A shipped reader, a reader's run folder or an export.  [default: vibrato]")
]
Base = Annotated[str | None, typer.Option(help="Where the base model is, if not where it was at training time.")]
Column = Annotated[str | None, typer.Option(help="The column with the text.  [default: text or message]")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]


def command_group(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )


def refuse_existing(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists; choose another --out")


def quieten_libraries() -> None:
    """Their notices and loading bars would bury our progress and one-line errors. Download bars stay."""
    from huggingface_hub import utils as hub
    from transformers.utils import logging

    logging.set_verbosity_error()
    hub.logging.set_verbosity_error()
    logging.disable_progress_bar()
    hub.enable_progress_bars()
