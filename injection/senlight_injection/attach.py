"""Giving a Hugging Face model an affect bias."""

import copy
from itertools import chain
from types import MethodType
from typing import Any

import torch
from transformers import PreTrainedModel

from senlight_affect.errors import InputError
from senlight_configs.schema import InjectionSpec
from senlight_injection import hooks, states
from senlight_injection.bias import AffectBias
from senlight_injection.families import decoder_layers, find_site

BIAS_NAME = "affect_bias"


def inject(model: PreTrainedModel, spec: InjectionSpec | None = None) -> PreTrainedModel:
    """Makes `forward` and `generate` take `affect`. Changes `model` in place and returns it.

    The new weights start as a no-op: train them, or use `load_model` for trained ones.
    """
    if hasattr(model, "peft_config"):
        raise InputError("inject the base model first, then add adapters with add_lora(); merging would lose the state")
    if biases(model):
        raise InputError("this model is already injected")
    spec = spec or InjectionSpec()
    layers = decoder_layers(model)
    first, stop = spec.layers or (0, len(layers))
    if stop > len(layers):
        raise InputError(f"injection.layers ends at {stop}, but the model has {len(layers)} layers")
    width = model.config.get_text_config().hidden_size
    sites = [find_site(model.config, layer, spec.site) for layer in layers[first:stop]]
    for site in sites:
        bias = AffectBias(spec, width, site.columns, next(site.target.parameters()).device)
        site.host.add_module(BIAS_NAME, bias.train(model.training))
        hooks.hook_site(site)
    hooks.hook_backbone(model.base_model, sites[0])
    if model.can_generate():
        model.generate = MethodType(states.generate, model)
        model.prepare_inputs_for_generation = MethodType(states.prepare_inputs_for_generation, model)
    # On the config, so that `save_pretrained` records it.
    model.config.affect_injection = spec.model_dump(mode="json")
    return model


def biases(model: torch.nn.Module) -> dict[str, AffectBias]:
    return {name: module for name, module in model.named_modules() if isinstance(module, AffectBias)}


def bias_parameters(model: torch.nn.Module) -> dict[str, torch.nn.Parameter]:
    return {name: parameter for name, parameter in model.named_parameters() if BIAS_NAME in name}


def twin(model: PreTrainedModel) -> PreTrainedModel:
    """A second model that shares the base weights' memory, and has its own hooks and affect weights."""
    own = {id(parameter) for parameter in bias_parameters(model).values()}
    shared = {id(tensor): tensor for tensor in chain(model.parameters(), model.buffers()) if id(tensor) not in own}
    return copy.deepcopy(model, shared)


def remixed(model: PreTrainedModel, mixing: Any) -> PreTrainedModel:
    """A twin on which state S acts as `mixing @ S` does on `model`. The 3 x 3 matrix sets strength and cross-talk."""
    result = twin(model)
    for bias in biases(result).values():
        bias.remix(torch.as_tensor(mixing))
    return result


def add_lora(model: PreTrainedModel, config: Any) -> Any:
    """`get_peft_model` for an injected model, with the affect weights trained and saved beside the adapter."""
    from peft import get_peft_model

    if not biases(model):
        raise InputError("this model is not injected; call inject(model) first")
    config = copy.copy(config)
    config.modules_to_save = [*(config.modules_to_save or []), BIAS_NAME]
    return get_peft_model(model, config)
