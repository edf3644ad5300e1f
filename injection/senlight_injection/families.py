"""Where each supported architecture keeps its layers and projections."""

from dataclasses import dataclass

from torch import nn
from transformers import PretrainedConfig, PreTrainedModel

from senlight_affect.errors import InputError


@dataclass(frozen=True)
class Family:
    layers: str = "layers"
    attention: str = "self_attn"
    fused_projection: str | None = None
    """The one module that yields query, key and value side by side, where they are not separate."""


FAMILIES = {
    "llama": Family(),
    "mistral": Family(),
    "qwen2": Family(),
    "qwen3": Family(),
    "gemma3_text": Family(),
    "gemma3": Family(layers="language_model.layers"),
    "phi3": Family(fused_projection="qkv_proj"),
    "gpt2": Family(layers="h", attention="attn", fused_projection="c_attn"),
}


@dataclass(frozen=True)
class Site:
    host: nn.Module
    """Receives the `affect` keyword and owns the weights."""
    target: nn.Module
    """The module whose output is shifted."""
    columns: range
    """The part of that output to shift."""


def family_of(config: PretrainedConfig) -> Family:
    if config.model_type not in FAMILIES:
        raise InputError(f"cannot inject into a {config.model_type!r} model; supported: {', '.join(FAMILIES)}")
    return FAMILIES[config.model_type]


def decoder_layers(model: PreTrainedModel) -> nn.ModuleList:
    return model.base_model.get_submodule(family_of(model.config).layers)


def find_site(config: PretrainedConfig, layer: nn.Module, site: str) -> Site:
    family, text = family_of(config), config.get_text_config()
    if site == "residual":
        return Site(layer, layer, range(text.hidden_size))
    attention = layer.get_submodule(family.attention)
    head_width = getattr(text, "head_dim", None) or text.hidden_size // text.num_attention_heads
    query_width = text.num_attention_heads * head_width
    value_width = getattr(text, "num_key_value_heads", text.num_attention_heads) * head_width
    if site == "query":
        return Site(attention, attention.get_submodule(family.fused_projection or "q_proj"), range(query_width))
    start = query_width + value_width if family.fused_projection else 0
    target = attention.get_submodule(family.fused_projection or "v_proj")
    return Site(attention, target, range(start, start + value_width))
