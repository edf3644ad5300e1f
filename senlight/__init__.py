"""Affect-conditioned language models. Each name is imported on first use, so that `Reader` does not load torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from senlight_affect.errors import InputError as InputError
    from senlight_affect.messages import Message as Message
    from senlight_affect.pressure import PressureAccumulator as PressureAccumulator
    from senlight_affect.reading import Reading as Reading
    from senlight_affect.scale import bins_from_items as bins_from_items
    from senlight_affect.vad import Vad as Vad
    from senlight_configs.schema import InjectionSpec as InjectionSpec
    from senlight_corpora.endpoint import Endpoint as Endpoint
    from senlight_injection.attach import add_lora as add_lora
    from senlight_injection.attach import inject as inject
    from senlight_injection.storage import load_injection as load_injection
    from senlight_injection.storage import load_model as load_model
    from senlight_injection.storage import save_model as save_model
    from senlight_reader.escalation import Escalation as Escalation
    from senlight_reader.reader import Reader as Reader

_HOMES = {
    "InputError": "senlight_affect.errors",
    "Message": "senlight_affect.messages",
    "PressureAccumulator": "senlight_affect.pressure",
    "Reading": "senlight_affect.reading",
    "bins_from_items": "senlight_affect.scale",
    "Vad": "senlight_affect.vad",
    "InjectionSpec": "senlight_configs.schema",
    "Endpoint": "senlight_corpora.endpoint",
    "add_lora": "senlight_injection.attach",
    "inject": "senlight_injection.attach",
    "load_injection": "senlight_injection.storage",
    "load_model": "senlight_injection.storage",
    "save_model": "senlight_injection.storage",
    "Escalation": "senlight_reader.escalation",
    "Reader": "senlight_reader.reader",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'senlight' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
