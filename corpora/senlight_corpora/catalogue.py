"""The named data sets, and loading a name or a user's file alike."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from senlight_affect.errors import InputError
from senlight_configs.loading import suggestion
from senlight_configs.reader import DataSource
from senlight_corpora.examples import Splits
from senlight_corpora.labelled import own_examples, read_labelled
from senlight_corpora.sets import emobank, emotions, hostility, requests


class NamedSet(NamedTuple):
    load: Callable[[], Splits]
    credit: str
    licence: str


OUR_CREDIT = "Senlight, model-written and model-labelled"
NAMED_SETS = {
    "own": NamedSet(partial(own_examples, "messages"), OUR_CREDIT, "MIT"),
    "own_conversations": NamedSet(partial(own_examples, "conversations"), OUR_CREDIT, "MIT"),
    "own_held_out": NamedSet(partial(own_examples, "held_out"), OUR_CREDIT, "MIT"),
    "emobank": NamedSet(emobank.emobank_examples, "Buechel and Hahn, 2017", "CC BY-SA 4.0"),
    "goemotions": NamedSet(emotions.goemotions, "Demszky et al., 2020", "Apache-2.0"),
    "xed": NamedSet(emotions.xed, "Öhman et al., 2020", "CC BY 4.0"),
    "isarcasmeval": NamedSet(hostility.isarcasmeval, "Abu Farha et al., 2022", "MIT"),
    "convabuse": NamedSet(hostility.convabuse, "Cercas Curry, Abercrombie and Rieser, 2021", "CC BY 4.0"),
    "clinc150": NamedSet(requests.clinc150, "Larson et al., 2019", "CC BY 3.0"),
    "self_instruct": NamedSet(requests.self_instruct, "Wang et al., 2023", "Apache-2.0"),
    "counsel_chat": NamedSet(requests.counsel_chat, "Bertagnolli, 2020", "MIT"),
    "ailuminate_self_harm": NamedSet(requests.ailuminate_self_harm, "MLCommons, 2025", "CC BY 4.0"),
    "cped": NamedSet(emotions.cped, "Chen et al., 2022", "Apache-2.0; the scripts belong to broadcasters"),
}


@cache
def named_set(name: str) -> Splits:
    if name not in NAMED_SETS:
        raise InputError(f"{name!r} is neither a file nor a named set; {suggestion(name, list(NAMED_SETS))}")
    return NAMED_SETS[name].load()


def load_source(source: DataSource) -> Splits:
    path = Path(source.source)
    return read_labelled(path, source.scale, source.column) if path.is_file() else named_set(source.source)
