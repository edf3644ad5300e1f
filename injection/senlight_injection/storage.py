"""Saving and loading affect weights, which are a delta on one particular base model."""

from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, PreTrainedModel, PreTrainedTokenizerBase

from senlight_affect.errors import InputError, first_line
from senlight_configs.files import read_versioned_json, replacing, write_json
from senlight_configs.hub import best_device, load_pretrained
from senlight_configs.loading import validated
from senlight_configs.model_folders import DEFAULT_MODEL, MANIFEST, WEIGHTS, model_folder
from senlight_configs.schema import InjectionSpec
from senlight_injection.attach import BIAS_NAME, bias_parameters, biases, inject

FORMAT = 1


def _identity(model: PreTrainedModel) -> dict[str, Any]:
    """Tells apart two models of one shape. Embeddings survive renaming, quantising and merging LoRA."""
    config, embeddings = model.config.get_text_config(), model.get_input_embeddings().weight
    return {
        "shape": [model.config.model_type, config.num_hidden_layers, config.hidden_size],
        "embedding_sample": [round(value, 6) for value in embeddings[16:48, :2].flatten().tolist()],
    }


def _same_base(stored: dict[str, Any], found: dict[str, Any]) -> bool:
    # The tolerance admits the same weights loaded in half precision.
    expected, actual = (torch.tensor(identity["embedding_sample"]) for identity in (stored, found))
    return stored["shape"] == found["shape"] and torch.allclose(expected, actual, rtol=0.01, atol=2e-6)


def _active_weights(model: PreTrainedModel) -> dict[str, torch.nn.Parameter]:
    """The affect weights under the names they have without PEFT, which keeps a trained copy beside the original."""
    if not hasattr(model, "peft_config"):
        return bias_parameters(model)
    marker = f".modules_to_save.{model.active_adapter}"
    weights = bias_parameters(model.get_base_model())
    return {name.replace(marker, ""): weight for name, weight in weights.items() if marker in name} or weights


def save_model(model: PreTrainedModel, folder: str | Path) -> None:
    """Writes the affect weights, and the adapter of a PEFT model. The base model is named, not copied."""
    if not biases(model):
        raise InputError("this model is not injected, so it has no affect weights to save")
    folder, weights = Path(folder), _active_weights(model)
    if hasattr(model, "peft_config"):
        model.save_pretrained(folder)
    with replacing(folder / WEIGHTS) as scratch:
        save_file({name: weight.detach().cpu().contiguous() for name, weight in weights.items()}, scratch)
    base = model.name_or_path
    manifest = {
        "format": FORMAT,
        "base_model": str(Path(base).resolve()) if base and Path(base).is_dir() else base,
        "injection": model.config.affect_injection,
        "adapter": hasattr(model, "peft_config"),
        "identity": _identity(model),
    }
    write_json(folder / MANIFEST, manifest)


def read_manifest(name: str | Path) -> dict[str, Any]:
    return read_versioned_json(model_folder(name) / MANIFEST, FORMAT)


def _check_base(base: PreTrainedModel, name: str | Path) -> None:
    manifest = read_manifest(name)
    if not _same_base(manifest["identity"], _identity(base)):
        raise InputError(
            f"the weights in {name} were made for another base model ({manifest['base_model']}), "
            f"not for {base.name_or_path or 'this one'}; train new ones with `senlight train`"
        )


def _inject_weights(
    base: PreTrainedModel, spec: Any, weights: dict[str, torch.Tensor], folder: Path
) -> PreTrainedModel:
    model = inject(base, validated(InjectionSpec, spec, str(folder)))
    parameters = bias_parameters(model)
    if {key: value.shape for key, value in parameters.items()} != {key: value.shape for key, value in weights.items()}:
        raise InputError(f"{folder} does not hold the affect weights that it describes")
    for key, parameter in parameters.items():
        parameter.data.copy_(weights[key])
    return model


def _load_checkpoint(folder: Path, **options: Any) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """A whole model from `save_pretrained`, whose affect weights the stock loader would drop with a warning."""
    model, tokenizer = load_base(str(folder), **options)
    if not hasattr(model.config, "affect_injection"):
        raise InputError(f"{folder} holds a plain model with no affect weights; train some with `senlight train`")
    weights: dict[str, torch.Tensor] = {}
    for shard in folder.glob("model*.safetensors"):
        with safe_open(shard, "pt") as tensors:
            weights |= {key: tensors.get_tensor(key) for key in tensors.keys() if BIAS_NAME in key}  # noqa: SIM118
    return _inject_weights(model, model.config.affect_injection, weights, folder), tokenizer


def load_injection(base: PreTrainedModel, name: str | Path) -> PreTrainedModel:
    """Injects saved weights into a base model that you loaded yourself, in place."""
    folder, manifest = model_folder(name), read_manifest(name)
    _check_base(base, name)
    try:
        weights = load_file(folder / WEIGHTS)
    except (OSError, SafetensorError) as error:
        raise InputError(f"cannot read {folder / WEIGHTS}: {first_line(error)}") from None
    model = _inject_weights(base, manifest["injection"], weights, folder)
    if manifest["adapter"]:
        from peft import PeftModel

        return PeftModel.from_pretrained(model, folder)
    return model


def load_base(name: str, **options: Any) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """A plain causal language model on the best device. `options` go to `from_pretrained`."""
    return load_pretrained(AutoModelForCausalLM, name, **{"device_map": best_device()} | options)


def load_base_of(
    name: str | Path, base: str | None = None, **options: Any
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """The plain model that the weights in `name` were made for."""
    model, tokenizer = load_base(base or read_manifest(name)["base_model"], **options)
    _check_base(model, name)
    return model, tokenizer


def load_model(
    name: str | Path = DEFAULT_MODEL, base: str | None = None, **options: Any
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """An injected model and its tokenizer, from a shipped preset, a run folder or a `save_pretrained` folder.

    `base` says where the base model is, if not where it was at training time. `options` go to
    `from_pretrained`, for example `dtype` or `quantization_config`.
    """
    if (Path(name) / "config.json").is_file() and not (Path(name) / MANIFEST).exists():
        return _load_checkpoint(Path(name), **options)
    model, tokenizer = load_base_of(name, base, **options)
    return load_injection(model, name), tokenizer
