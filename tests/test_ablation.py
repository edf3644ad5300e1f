import csv
import json
import re
import shutil

import pytest
import torch
import yaml
from tiny import assert_close, base_model, random_batch

from senlight import inject
from senlight_corpora.prompt_sets import read_prompts
from senlight_corpora.questions import Question
from senlight_experiments.ablation.arms import plain_arm
from senlight_experiments.ablation.attention import attention_shifts
from senlight_experiments.ablation.caa import caa_model
from senlight_experiments.ablation.knowledge import accuracy_at_corners
from senlight_experiments.ablation.trials import Bench

PROMPTS = ["<script>alert(1)</script>", "=1+1", "Why is {{ 7 * 7 }} odd?", "Hello there", "Any plans?", "Go on."]
SEEN = read_prompts("chat-train")[0]


@pytest.fixture(scope="module")
def command(tmp_path_factory, senlight, train_config, trained, judges):
    folder = tmp_path_factory.mktemp("ablation")
    options = ("--set", "injection.site=value", "--set", "tune.rivals=false")
    assert senlight("train", train_config, "--out", folder / "value", *options) == 0
    (folder / "prompts.txt").write_text("\n".join([*PROMPTS, SEEN]))
    settings = {
        "extends": "quickstart",
        "sampling": {"max_new_tokens": 6},
        "teacher_prompts": 3,
        "judges": judges,
        "layer_ranges": [[0, 2], [1, 2]],
        "variants": {"value site": str(folder / "value")},
        "questions": {"limit": 4},
        "resamples": 50,
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(settings))
    return "ablate", folder / "config.yaml", "--model", trained, "--prompts", folder / "prompts.txt"


@pytest.fixture(scope="module")
def out(tmp_path_factory, senlight, command):
    folder = tmp_path_factory.mktemp("out")
    assert senlight(*command, "--out", folder) == 0
    return folder


@pytest.fixture(scope="module")
def results(out):
    return json.loads((out / "results.json").read_text())


def texts(results, arm):
    return [reply["text"] for reply in results["replies"][arm]]


def test_every_arm_is_scored(results):
    assert list(results["subsets"]["all"]) == ["none", "prompt", "few-shot", "caa", "teacher", "inject", "shuffled"]
    assert {"inject x0.5", "caa x1.4", "variant: value site"} < set(results["subsets"]["side"])
    for arm in ("prompt", "few-shot", "caa", "inject", "variant: value site"):
        assert texts(results, arm) != texts(results, "none")
    spent = {arm: row["prompt_tokens"][0] for arm, row in results["subsets"]["all"].items()}
    assert spent["none"] == spent["inject"] < spent["prompt"] < spent["few-shot"]


def test_steered_arms_equal_the_plain_model_at_the_neutral_state(results):
    row = [reply["state"] for reply in results["replies"]["none"]].index([0, 0, 0])
    assert len({texts(results, arm)[row] for arm in ("none", "inject", "caa", "teacher")}) == 1


def test_a_layer_range_switches_off_the_other_layers(results):
    assert (
        texts(results, "inject, layers 0 to 1") == texts(results, "inject") != texts(results, "inject, layers 1 to 1")
    )


def test_training_prompts_are_left_out_and_listed(results):
    assert results["left_out"] == [SEEN]
    assert {reply["prompt"] for reply in results["replies"]["inject"]} == set(PROMPTS)


def test_the_report_is_offline_and_keeps_prompts_as_text(out):
    page = (out / "report.html").read_text()
    assert "Against an instruction, injection is" in page
    assert "&lt;script&gt;" in page and "<script" not in page
    assert "{{ 7 * 7 }}" in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:", "data:"]


def test_the_rating_sheet_is_blind_and_its_key_unblinds_it(out, results):
    sheet, key = (
        list(csv.DictReader((out / name).read_text("utf-8-sig").splitlines(keepends=True)))
        for name in ("rating-sheet.csv", "rating-key.csv")
    )
    assert not {"arm", "valence"} & set(sheet[0])
    assert "'=1+1" in {row["prompt"] for row in sheet}
    assert len({row["arm"] for row in key[:12]}) > 2
    rated = {row["id"]: row["prompt"].removeprefix("'") for row in sheet}
    unblinded = [(rated[row["id"]], float(row["valence"])) for row in key if row["arm"] == "inject"]
    assert sorted(unblinded) == sorted((reply["prompt"], reply["state"][0]) for reply in results["replies"]["inject"])


def test_a_rerun_reuses_the_replies_and_spares_a_filled_sheet(senlight, command, out, results, tmp_path, monkeypatch):
    folder = shutil.copytree(out, tmp_path / "again")
    (folder / "results.json").unlink()
    (folder / "rating-sheet.csv").write_text("my ratings")
    monkeypatch.delattr(Bench, "run")
    assert senlight(*command, "--out", folder) == 0
    assert json.loads((folder / "results.json").read_text()) == results
    assert (folder / "rating-sheet.csv").read_text() == "my ratings"


def test_caa_adds_its_vectors_to_the_residual_stream(family):
    base, vectors, ids = base_model(family), torch.randn(2, 3, 32), random_batch()[0]
    steered = caa_model(base, vectors, 0, 1)(ids, affect=(0.5, 0, -1), output_hidden_states=True).hidden_states[1]
    assert_close(
        steered - base(ids, output_hidden_states=True).hidden_states[1],
        (0.5 * vectors[0, 0] - vectors[0, 2]).expand_as(steered),
    )


def test_untrained_weights_move_no_attention(tokenizer):
    shifts = attention_shifts(inject(base_model()), tokenizer)
    assert [shift for axis in shifts.values() for shift in axis] == pytest.approx([0] * 24, abs=1e-6)


def test_exactly_one_choice_can_be_right(tokenizer):
    questions = [Question(query="Which?", choices=["red", "green", "blue"], gold=gold) for gold in range(3)]
    assert sorted(accuracy_at_corners(plain_arm(base_model(), tokenizer), tokenizer, questions)) == [0, 0, 1]
