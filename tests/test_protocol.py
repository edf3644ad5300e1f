import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from senlight import InputError, Message, PressureAccumulator, bins_from_items
from senlight_affect.contract import DIGESTS
from senlight_affect.messages import previous_pad
from senlight_affect.occ import ranked_occ
from senlight_affect.pressure import pressure_change
from senlight_affect.scale import expected_pad, tent


@settings(derandomize=True, database=None)
@given(st.floats(1, 9))
def test_the_tent_kernel_keeps_the_mean(score):
    assert tent(score).sum() == pytest.approx(1)
    assert expected_pad(tent(score)) == pytest.approx((score - 5) / 4, abs=1e-9)


@pytest.mark.parametrize("score", [0.9, 9.1, float("nan")])
def test_a_score_off_the_scale_is_refused(score):
    with pytest.raises(InputError, match="from 1 to 9"):
        tent(score)


def test_the_bridge_averages_items_skips_missing_ones_and_clamps():
    bins = bins_from_items({"I1": 2, "I6": 4.5, "I3": None, "I7": 12, "I18": 5})
    np.testing.assert_allclose(bins[0], [0, 0.5, 0, 0.25, 0.25, 0, 0, 0, 0])
    np.testing.assert_allclose(expected_pad(bins), [-0.4375, 1, 0])
    with pytest.raises(InputError, match="arousal needs at least one of the items I7 to I12"):
        bins_from_items({"I1": 5, "I13": 5})


def test_occ_matches_the_protocols_examples():
    ranking = ranked_occ((-0.5, 0.3, -0.25))
    assert len(ranking) == 22
    assert ranking[0] == {"id": "pity", "zh": "心疼", "d": 0.245, "rank": 1}
    assert ranking[-1] == {"id": "pride", "zh": "骄傲", "d": 6.475, "rank": 22}
    assert ranked_occ((0, 0, 0))[0]["d"] == 1.813


def test_pressure_follows_the_protocol():
    assert pressure_change((-0.2, 0.1, 0), (-0.5, 0.3, -0.25)) == pytest.approx(0.61)
    assert pressure_change(None, (-1, 1, -1)) == 0
    accumulator = PressureAccumulator()
    assert [accumulator.add(change) for change in (-1, 0.5, 0, 4.8, -4.8)] == [0, 10, 9, 100, 0]


def test_shared_digests_equal_the_originals():
    assert DIGESTS["wire"] == "76c58fcf4498be72592866cc89a61244fa072304b53883b5b17a4fd592febcbe"
    assert DIGESTS["consumed"] == "717196720e085aa6b07ce0ea73d62d93595eb6ae94e9758a89c95d9c88538385"


def test_messages_are_cleaned_coerced_and_clamped():
    loose = {"role": "user", "message": " a\r\n\r\n\r\nb\rc ", "pad": ["0.5", True, 7], "pressure": "250", "x": 1}
    message = Message.model_validate(loose | {"vitality": -99})
    assert (message.message, message.pad, message.pressure, message.vitality) == ("a\n\nb\nc", (0.5, 1, 7), 100, -30)
    assert Message(role="user", message=12).message == "12"


def test_the_previous_pad_is_the_users_latest():
    turns = [("user", (1, 0, 0)), ("user", (0, 1, 0)), ("assistant", (0, 0, 1)), ("user", None)]
    assert previous_pad([Message(role=role, message="x", pad=pad) for role, pad in turns]) == (0, 1, 0)
