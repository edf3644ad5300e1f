"""Carries `affect` from the forward call to the shifted projection.

The state arrives as a keyword of each layer, so activation checkpointing replays it. A projection takes no
keywords, so it waits in a thread-local slot for the length of one attention call. The hooks are plain
functions: a closure over a module would still read the original after `deepcopy`.
"""

import threading
from functools import partial
from typing import Any

import torch
from torch import nn

from senlight_affect.errors import InputError
from senlight_injection.families import Site
from senlight_injection.states import as_affect, first_given

_slot = threading.local()


def hook_backbone(backbone: nn.Module, first_site: Site) -> None:
    target = next(name for name, module in backbone.named_modules() if module is first_site.target)
    backbone.register_forward_pre_hook(partial(_refuse_dora, target))
    # Not on the causal-LM wrapper: TRL's fused loss calls the backbone directly.
    backbone.register_forward_pre_hook(_check_state, with_kwargs=True)


def hook_site(site: Site) -> None:
    site.host.register_forward_pre_hook(_hold_state, with_kwargs=True)
    site.target.register_forward_hook(_add_shift)
    site.host.register_forward_hook(_release_state, always_call=True)


def _refuse_dora(target: str, backbone: nn.Module, _args: tuple[Any, ...]) -> None:
    if any(getattr(backbone.get_submodule(target), "use_dora", {}).values()):
        raise InputError("DoRA rescales the affect bias until it is merged; use plain LoRA")


def _check_state(backbone: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any]:
    affect = kwargs.get("affect")
    if affect is not None:
        tokens = first_given(*args[:1], kwargs.get("input_ids"), kwargs.get("inputs_embeds"))
        batch, length = tokens.shape[:2]
        affect = as_affect(affect, batch, length, tokens.device).reshape(batch, -1, 3, 1)
    elif backbone.training:
        raise InputError(
            "an injected model in training mode got no `affect`; check that the collator keeps it, "
            "or pass affect=(0, 0, 0)"
        )
    return args, kwargs | {"affect": affect}


def _hold_state(host: nn.Module, _args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    if "affect" not in kwargs:
        raise RuntimeError(f"the state was lost on its way to {type(host).__name__}")
    _slot.waiting = None if kwargs["affect"] is None else (host.affect_bias, kwargs["affect"])


def _add_shift(_target: nn.Module, args: tuple[Any, ...], output: torch.Tensor) -> torch.Tensor:
    waiting, _slot.waiting = getattr(_slot, "waiting", None), None
    if waiting is None:
        return output
    bias, affect = waiting
    return bias(args[0], affect, output)


def _release_state(host: nn.Module, _args: tuple[Any, ...], output: Any) -> None:
    waiting, _slot.waiting = getattr(_slot, "waiting", None), None
    # No output means that the call is already failing, with an error that says more than ours.
    if waiting is not None and output is not None:
        raise RuntimeError(
            f"a projection of {type(host).__name__} was replaced after inject(), so the state had no effect; "
            "quantise or dequantise first, then inject"
        )
