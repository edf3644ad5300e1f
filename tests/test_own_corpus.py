from collections import Counter

import pytest

from senlight_affect.labels import CLASSES, MODES, NOULS
from senlight_configs.reader import TrainingSource
from senlight_corpora.catalogue import named_set
from senlight_corpora.examples import is_chinese
from senlight_corpora.labelled import OURS, read_turns
from senlight_corpora.mixtures import mixture


def everything(name):
    return [example for examples in named_set(name).values() for example in examples]


@pytest.mark.parametrize("name", ["own", "own_conversations", "own_held_out"])
def test_every_example_has_every_label_and_a_fifth_are_chinese(name):
    examples = everything(name)
    assert all(example.labels.heads == {"pad", *CLASSES, *NOULS} for example in examples)
    assert sum(is_chinese(example.text) for example in examples) >= len(examples) / 5


def test_the_corpus_is_large_enough_in_every_mode():
    modes = Counter(min(example.labels.classes["mode"]) for example in everything("own"))
    assert modes.total() >= 2500
    assert min(modes[mode] for mode in MODES) >= 300
    assert sum(not example.history for example in everything("own_conversations")) >= 300


def test_no_message_is_in_two_splits():
    singles = everything("own") + everything("own_held_out")
    texts = Counter("".join(filter(str.isalnum, example.text.lower())) or example.text for example in singles)
    assert texts.most_common(1)[0][1] == 1


def test_assistant_turns_have_a_state():
    turns = [turn for path in OURS.glob("*/*.tsv") for turn in read_turns(path) if turn.message.role == "assistant"]
    assert turns and all(turn.cells["valence"] for turn in turns)


def test_a_mixture_has_its_shares_throughout_and_is_seeded():
    sources = [TrainingSource(source="own", passes=0.2), TrainingSource(source="own_conversations", passes=2, weight=3)]
    stream = mixture(sources, 0)
    wanted = 2 * len(named_set("own_conversations")["train"])
    weights = [weight for _, weight in stream]
    assert weights.count(3) == wanted
    assert weights[: len(stream) // 4].count(3) == pytest.approx(wanted / 4, abs=2)
    assert stream == mixture(sources, 0) != mixture(sources, 1)
