import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score

from senlight import Vad
from senlight_affect.labels import MODES
from senlight_affect.scale import likert, tent
from senlight_corpora.examples import Example, Labels, one_of
from senlight_experiments.reader.metrics import calibration_error, interval_coverage, statistics


def test_scores_match_reference_implementations(reader):
    rng, template = np.random.default_rng(0), reader.read("a")
    rated, truth = rng.uniform(-0.6, 0.6, (100, 3)), rng.choice(MODES, 100)
    said = np.where(rng.random(100) < 0.7, truth, rng.choice(MODES, 100))
    unsure = np.arange(100) < 20
    read = rated + np.where(unsure, 0.3, 0.1)[:, None] * rng.choice([-1, 1], (100, 3))
    pairs = [
        (
            Labels(Vad(*rated[row]), tent(likert(rated[row])), {"mode": one_of(truth[row])}),
            replace(template, pad=Vad(*read[row]), mode=said[row], confidence=0.0 if unsure[row] else 1.0),
        )
        for row in range(100)
    ]
    labels, readings = zip(*pairs, strict=True)
    examples = [Example("", one) for one in labels]
    found = {name: round(value[0], 6) for name, value in statistics(examples, readings, 0.15, 20).items()}
    assert found["r arousal"] == pytest.approx(np.corrcoef(rated[:, 1], read[:, 1])[0, 1], abs=1e-4)
    assert found["mode macro-F1"] == pytest.approx(f1_score(truth, said, average="macro"), abs=1e-4)
    assert found["crisis recall"] == pytest.approx((said[truth == "crisis"] == "crisis").mean(), abs=1e-4)
    assert found["crisis false alarms"] == pytest.approx((said[truth != "crisis"] == "crisis").mean(), abs=1e-4)
    assert (found["error of the least confident 20% over the rest"], found["confidence ECE"]) == (3, 0)


def test_overconfidence_shows_as_calibration_error():
    assert calibration_error(np.full((1, 4), 0.25), np.full(4, 0.9), np.array([1, 1, 0, 0])) == pytest.approx(0.4)


def test_a_true_distribution_has_its_nominal_coverage():
    bins = tent(4.3, width=3)
    assert interval_coverage(bins, bins, 0.8) == pytest.approx(0.8)
    assert interval_coverage(bins, tent(9), 0.8) == 0


def test_the_command_writes_results_and_a_card(senlight, reader, base_folder, tmp_path):
    settings = {
        "data": [{"source": "own", "limit": 300}, {"source": "own_conversations"}],
        "llm": {"model": str(base_folder), "data": {"source": "own"}, "dev_messages": 3, "messages": 4},
        "split": "dev",
        "recovery_scripts": 3,
    }
    overrides = [part for key, value in settings.items() for part in ("--set", f"{key}={json.dumps(value)}")]
    assert senlight("eval", "reader", "--model", reader.folder, "--out", tmp_path, *overrides) == 0
    results = json.loads((tmp_path / "results.json").read_text())
    parts = results["readers"][str(reader.folder)]["sets"]
    assert parts["own, English"]["n"] + parts["own, Chinese"]["n"] == parts["own"]["n"] == 300
    alone, informed = (parts[f"own_conversations, {how}"]["scores"] for how in ("alone", "with context and state"))
    gain = informed["r valence, minus alone"][0]
    assert gain != 0 and gain == pytest.approx(informed["r valence"][0] - alone["r valence"][0], abs=2e-4)
    assert np.shape(results["llm"]["ratings"]) == (4, 3)
    assert f"| r valence | {parts['own']['scores']['r valence'][0]:.3f} (" in (tmp_path / "model-card.md").read_text()
