"""Affect-conditioned language models."""

from senlight_affect.errors import InputError
from senlight_affect.vad import Vad
from senlight_configs.schema import InjectionSpec
from senlight_injection.attach import add_lora, inject
from senlight_injection.storage import load_injection, load_model, save_model

__all__ = ["InjectionSpec", "InputError", "Vad", "add_lora", "inject", "load_injection", "load_model", "save_model"]
