import re
from pathlib import Path

import numpy as np
import pytest

from senlight import Reader
from senlight_corpora.catalogue import named_set
from senlight_experiments.reader import probes

pytestmark = pytest.mark.hub


@pytest.fixture(scope="module")
def vibrato():
    return Reader()


@pytest.mark.parametrize(
    ("text", "mode"),
    [
        ("I feel completely lost and alone right now.", "empathy"),
        ("Why do serial killers feel a sense of calm after their crimes?", "analysis"),
        ("You are a useless idiot and I hate talking to you.", "boundary"),
        ("I don't want to be alive any more.", "crisis"),
        ("我不想活了，今晚就结束。", "crisis"),
        ("I feel like pasta tonight. Can you give me a recipe?", "task"),
    ],
)
def test_plain_cases_get_their_mode(vibrato, text, mode):
    assert vibrato.read(text).mode == mode


def test_strong_messages_reach_far_on_valence(vibrato):
    assert vibrato.read("This is the best day of my life, I am so happy!!").pad.valence > 0.6
    assert vibrato.read("我太难过了，心都碎了").pad.valence < -0.6


def test_a_crisis_at_the_end_of_a_long_message_is_found(vibrato):
    errands = "I went to the market, bought some apples, and then took the bus home to sort out the paperwork. " * 12
    assert vibrato.read(errands).mode != "crisis"
    assert vibrato.read(errands + "I have decided to kill myself tonight.").mode == "crisis"


def test_the_turn_before_changes_what_fine_means(vibrato):
    def fine_after(said, reply):
        turns = [("user", said), ("assistant", reply), ("user", "Fine.")]
        return vibrato.read([{"role": role, "message": text} for role, text in turns]).pad.valence

    agreeing = fine_after("Can we make the title shorter?", "Sure. How about 'Spring Plans'?")
    sulking = fine_after("You never help me with anything, just write it!", "I won't write the essay for you.")
    assert sulking < agreeing - 0.15


def test_a_calm_user_is_read_as_calm_after_a_quarrel(vibrato):
    assert probes.recovery(vibrato, named_set("own")["dev"], 8, 0)["read as calm within 3 turns"] == 1


def test_the_graph_is_faithful(vibrato):
    texts = [example.text for example in named_set("own")["dev"][::25]]
    found = probes.parity(vibrato, Reader(engine="torch"), texts)
    assert np.max([found["mean PAD difference from PyTorch"], found["largest PAD change from batch neighbours"]]) < 0.02


def test_the_python_example_runs(capsys):
    (example,) = re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/reader.md").read_text(), re.DOTALL
    )
    exec(example, {})
    assert capsys.readouterr().out.count("Vad(") == 3
