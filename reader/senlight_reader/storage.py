"""Building, saving and loading the network. Only what training changes is stored."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from transformers import AutoModel

from senlight_affect.errors import InputError
from senlight_configs.files import replacing
from senlight_configs.hub import load_pretrained
from senlight_configs.reader import ReaderSpec
from senlight_reader.manifest import WEIGHTS, read_manifest
from senlight_reader.network import Network


def new_network(spec: ReaderSpec) -> tuple[Network, Tokenizer]:
    backbone, tokenizer = load_pretrained(AutoModel, spec.backbone, revision=spec.revision)
    if spec.window > tokenizer.model_max_length:
        raise InputError(
            f"reader.window is {spec.window}, but {spec.backbone} takes {tokenizer.model_max_length} tokens"
        )
    return Network(backbone, spec).eval(), tokenizer.backend_tokenizer


def load_network(folder: Path) -> tuple[Network, Tokenizer]:
    spec = read_manifest(folder).reader
    if not (folder / WEIGHTS).is_file():
        raise InputError(f"{folder} has no {WEIGHTS}; this needs the run folder, not an export")
    network, tokenizer = new_network(spec)
    load_weights(network, folder / WEIGHTS)
    return network, tokenizer


def trained_weights(network: Network) -> dict[str, torch.Tensor]:
    return {name: value for name, value in network.state_dict().items() if ".backbone." not in name or "lora_" in name}


def save_weights(network: Network, path: Path, dtype: torch.dtype = torch.float32) -> None:
    with replacing(path) as scratch:
        save_file({name: value.to("cpu", dtype) for name, value in trained_weights(network).items()}, scratch)


def load_weights(network: Network, path: Path) -> None:
    stored = load_file(path)
    shapes = [{name: value.shape for name, value in weights.items()} for weights in (stored, trained_weights(network))]
    if shapes[0] != shapes[1]:
        raise InputError(f"{path} does not fit this backbone and these `reader` settings")
    network.load_state_dict(stored, strict=False)
