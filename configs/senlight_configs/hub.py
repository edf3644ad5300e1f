"""Fetching models from the hub or a folder: safetensors only, no remote code, and errors of one line."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers import AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from senlight_affect.errors import InputError, first_line


@contextmanager
def loading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the model {name!r}: {first_line(error)}") from error


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def load_pretrained(auto_class: Any, name: str, **options: Any) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """`options` go to `from_pretrained`. The default dtype is float32, since CPUs are slow at the others."""
    defaults = {"dtype": torch.float32, "trust_remote_code": False, "use_safetensors": True}
    with loading(name):
        model = auto_class.from_pretrained(name, **defaults | options)
        return model, AutoTokenizer.from_pretrained(name, trust_remote_code=False, revision=options.get("revision"))
