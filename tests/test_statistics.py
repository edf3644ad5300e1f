from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy import stats

from senlight_affect.vad import AXES
from senlight_experiments.ablation.design import factorial_cells
from senlight_experiments.ablation.mixing import next_mixing
from senlight_experiments.ablation.statistics import CONTROL, at_no_more_cost, measures
from senlight_experiments.ablation.study import shuffled
from senlight_experiments.ablation.trials import Trial, repetition
from senlight_experiments.bootstrap import interval, resample_weights
from senlight_experiments.report.verdict import _by_axis

LEVELS = (-1, 0, 1)


def simulated(response, noise=0.3, prompts=90, seed=0):
    """A trial whose judged state is `response @ asked`, plus noise."""
    cells = factorial_cells([str(n) for n in range(prompts)], LEVELS, 1, 0)
    asked = np.array([cell.state for cell in cells], dtype=float)
    judged = asked @ np.transpose(response) + np.random.default_rng(seed).normal(0, noise, asked.shape)
    scores = dict(zip(AXES, judged.T.tolist(), strict=True))
    scores |= dict.fromkeys(["sst2", "vader", "nll", "repetition", "relevance", "prompt_tokens"], scores["valence"])
    return Trial([cell.prompt for cell in cells], asked.tolist(), [""] * len(cells), scores)


@pytest.mark.parametrize("levels", [(-1, 1), LEVELS, (-1, -0.3, 0.3, 1), (-1, -0.5, 0, 0.5, 1)])
def test_the_design_covers_the_grid_and_balances_each_prompt(levels):
    cells = factorial_cells([str(n) for n in range(len(levels) ** 2)], levels, 1, 0)
    assert Counter(cell.state for cell in cells) == Counter(product(levels, repeat=3))
    for prompt, axis in product("012", range(3)):
        assert sorted(cell.state[axis] for cell in cells if cell.prompt == prompt) == list(levels)


def test_three_blocks_leave_the_axes_uncorrelated():
    states = np.array([cell.state for cell in factorial_cells(list("abc"), LEVELS, 1, 0)])
    assert np.corrcoef(states.T) == pytest.approx(np.eye(3))


def test_correlations_match_scipy():
    trial = simulated([[1, 0.4, 0], [0.5, 0.5, 0], [0.6, 0, 0.2]])
    found, asked, valence = measures(trial, 10), np.array(trial.states).T, np.array(trial.scores["valence"])

    def residual(values):
        return values - np.polyval(np.polyfit(valence, values, 1), valence)

    assert found["valence_sst2"][0] == pytest.approx(stats.pearsonr(asked[0], valence)[0])
    assert found["arousal_to_valence"][0] == pytest.approx(stats.pearsonr(asked[1], valence)[0])
    assert found["arousal"][0] == pytest.approx(
        stats.pearsonr(residual(asked[1]), residual(trial.scores["arousal"]))[0]
    )


def test_the_bootstrap_resamples_prompts_not_replies():
    means = np.random.default_rng(0).normal(size=50)
    weights = resample_weights(np.repeat(range(50), 20).tolist(), 4000)
    _, low, high = interval(weights @ np.repeat(means, 20))
    assert high - low == pytest.approx(2 * 1.96 * stats.sem(means), rel=0.1)


def test_shuffled_states_show_no_control():
    trial = simulated(np.eye(3), prompts=900)
    assert measures(trial, 1)["valence_sst2"][0] > 0.9
    assert all(abs(measures(shuffled(trial, 0), 1)[name][0]) < 0.1 for name in CONTROL)


def test_a_judge_that_never_varies_gives_zero_not_nan():
    assert all(np.all(values == 0) for values in measures(simulated(np.zeros((3, 3)), noise=0), 5).values())


def test_equal_cost_turns_injection_down_to_the_tighter_limit():
    def point(control, nll, relevance):
        return {
            name: np.array([value])
            for name, value in (
                dict.fromkeys(CONTROL, control) | {"nll": nll, "repetition": nll / 10, "relevance": relevance}
            ).items()
        }

    curve, rival = {0.0: point(0, 1.0, 0.9), 1.0: point(0.8, 1.4, 0.7)}, point(0.5, 1.2, 0.85)
    assert at_no_more_cost(curve, rival, every_cost=False)["arousal"][0] == pytest.approx(0.4, abs=0.02)
    assert at_no_more_cost(curve, rival, every_cost=True)["arousal"][0] == pytest.approx(0.2, abs=0.02)


def test_mixing_cancels_cross_talk_and_meets_the_budget():
    response = np.array([[1, -0.4, 0.3], [0.2, 0.8, 0.1], [0.5, 0, 0.4]])
    trial = simulated(response, noise=0.01)
    trial.scores["spend"] = (0.3 * np.square(trial.states).sum(1)).tolist()
    mixing = next_mixing([(np.eye(3), trial)], cross_talk_share=1)
    leaks = (response @ mixing)[:2] * (1 - np.eye(3)[:2])
    assert np.abs(leaks).max() < 0.01
    assert 0.3 * np.square(np.array(trial.states) @ mixing.T).sum(1).mean() == pytest.approx(1)


def test_the_verdict_admits_a_loss_and_claims_only_clear_wins():
    win, tie, loss = [0.2, 0.1, 0.3], [0.1, -0.1, 0.3], [-0.2, -0.3, -0.1]
    sentence = _by_axis({"valence_sst2": loss, "arousal": tie, "dominance": win})
    assert sentence == "better on dominance; worse on valence; not clearly different on arousal"


def test_control_that_comes_only_from_loops_is_exposed():
    trial = simulated(np.diag([1, 0, 1]), prompts=900)
    loops = (np.array(trial.states)[:, 1] == 1) & (np.arange(2700) % 2 == 0)
    trial.scores.update(repetition=(0.9 * loops).tolist(), arousal=(trial.scores["arousal"] + 2.0 * loops).tolist())
    found = measures(trial, 1)
    assert found["looping"][0] == pytest.approx(loops.mean())
    assert found["arousal"][0] > 0.4 > 0.1 > abs(found["arousal_without_loops"][0])


def test_repetition_counts_word_pairs_said_before():
    assert (repetition("a b a b a"), repetition("a b c"), repetition(""), repetition("!!!!!")) == (0.5, 0, 0, 0.75)
