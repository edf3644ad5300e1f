import json
import subprocess
import sys

import pytest
import torch
import yaml
from safetensors.torch import load_file
from tiny import assert_close, base_model, injected_model

from senlight import inject, load_model
from senlight_configs.loading import load_config
from senlight_configs.training import TrainConfig
from senlight_injection.guidance import mood_contexts, repeating_tokens, token_weights, with_word_bias
from senlight_rl.calibration import stage
from senlight_rl.calibration.examples import make_examples
from senlight_rl.calibration.loss import Distillation

CALIBRATE_ONLY = ("--set", "stages=[calibrate]")


def weights(folder):
    return load_file(folder / "injection.safetensors")


def losses(folder):
    return json.loads((folder / "run.json").read_text())["metrics"]["calibrate"]["kl_by_step"]


def test_the_loss_is_the_divergence_from_the_guided_teacher(family, tokenizer, train_config):
    config = load_config(TrainConfig, train_config, ["calibrate.reverse_kl_share=0.25", "teacher.repeat_penalty=3"])
    model = injected_model(family)
    (example,) = make_examples(model, tokenizer, config, ["How are you?"], [7])

    def logits(prompt, **state):
        return model(torch.tensor([[*prompt, *example.reply[:-1]]]), **state).logits[0, -len(example.reply) :]

    teacher = logits(example.prompt)
    for pair, level, gain in zip(config.teacher.moods.wording(7), example.state, config.teacher.mood_gain, strict=True):
        high, low = mood_contexts(tokenizer, "How are you?", pair)
        teacher = teacher + gain * level * (logits(high.prompt.ids) - logits(low.prompt.ids))
    word_bias = (example.state * torch.tensor(config.teacher.word_gain)) @ token_weights(model, tokenizer)
    teacher = with_word_bias(teacher, word_bias[None], torch.cat([example.prompt[-1:], example.reply[:-1]]))
    for length in range(len(example.reply)):
        teacher[length, repeating_tokens(example.reply[:length].tolist())] -= 3 * example.state.abs().max()
    teacher, student = (
        torch.distributions.Categorical(logits=x) for x in (teacher, logits(example.prompt, affect=example.state))
    )
    expected = 0.75 * torch.distributions.kl_divergence(teacher, student) + 0.25 * torch.distributions.kl_divergence(
        student, teacher
    )
    assert_close(Distillation(model, tokenizer, config)([example]), expected.sum())


def test_calibration_lowers_the_divergence_on_unseen_prompts(senlight, tokenizer, train_config, tmp_path):
    overrides = [
        "calibrate.steps_per_round=25",
        "calibrate.replies_per_round=48",
        "teacher.mood_gain=[0,0,0]",
        "teacher.word_gain=[2,2,2]",
    ]
    arguments = [part for override in overrides for part in ("--set", override)]
    assert senlight("train", train_config, "--out", tmp_path, *CALIBRATE_ONLY, *arguments) == 0
    config, untrained = load_config(TrainConfig, train_config, overrides), inject(base_model())
    examples = make_examples(untrained, tokenizer, config, ["A new question?", "And another."], range(500, 564))
    after, before = (Distillation(model, tokenizer, config)(examples) for model in (load_model(tmp_path)[0], untrained))
    assert after < before


def test_a_run_folder_keeps_its_config_seed_versions_and_metrics(trained, train_config):
    record = json.loads((trained / "run.json").read_text())
    assert load_config(TrainConfig, trained / "config.yaml") == load_config(TrainConfig, train_config)
    assert record["seed"] == yaml.safe_load((trained / "config.yaml").read_text())["seed"] == 0
    assert record["versions"]["torch"] == torch.__version__
    assert len(losses(trained)) == 10
    assert record["metrics"]["tune"]["trials"]
    assert not (trained / "scratch").exists()


@pytest.mark.parametrize("stop_at", [3, 5, 8])
def test_an_interrupted_run_resumes_to_the_same_weights(
    senlight, train_config, trained, tmp_path, monkeypatch, stop_at
):
    step, steps_taken = stage._Trainer.step, []

    def interrupted(trainer, batch):
        steps_taken.append(len(trainer.losses))
        if len(steps_taken) == stop_at + 1:
            raise KeyboardInterrupt
        step(trainer, batch)

    monkeypatch.setattr(stage._Trainer, "step", interrupted)
    assert senlight("train", train_config, "--out", tmp_path, *CALIBRATE_ONLY) != 0
    assert "cut short" in senlight("generate", "--model", tmp_path, "--prompts", "chat-test", "--state=0,0,0")
    assert senlight("train", train_config, "--out", tmp_path, *CALIBRATE_ONLY) == 0
    assert len(steps_taken) <= 10 + 2
    torch.testing.assert_close(weights(tmp_path), weights(trained / "calibrate"), atol=0, rtol=0)


def test_two_processes_train_like_one(senlight, train_config, tmp_path, monkeypatch):
    monkeypatch.setenv("ACCELERATE_USE_CPU", "true")
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--standalone",
        "--local-addr=127.0.0.1",
    ]
    command = ["train", train_config, *CALIBRATE_ONLY, "--set", "calibrate.optimizer=adam", "--out"]
    subprocess.run([*launch, "-m", "senlight_cli", *command, tmp_path / "two"], check=True, timeout=300)
    monkeypatch.undo()
    assert senlight(*command, tmp_path / "one") == 0
    assert_close(weights(tmp_path / "two"), weights(tmp_path / "one"))


def test_activation_checkpointing_gives_the_same_losses(senlight, train_config, trained, tmp_path):
    option = ("--set", "calibrate.activation_checkpointing=true")
    assert senlight("train", train_config, "--out", tmp_path, *CALIBRATE_ONLY, *option) == 0
    assert losses(tmp_path) == pytest.approx(losses(trained), abs=1e-3)


def test_going_on_from_a_calibrated_folder_equals_running_all_stages(senlight, train_config, trained, tmp_path):
    options = ("--set", "stages=[polish, tune]", "--set", f"init={trained / 'calibrate'}")
    assert senlight("train", train_config, "--out", tmp_path, *options) == 0
    assert_close(weights(tmp_path), weights(trained))
    assert (tmp_path / "rivals.json").read_text() == (trained / "rivals.json").read_text()


def test_a_finished_run_is_not_overwritten(senlight, train_config, trained):
    before = (trained / "injection.safetensors").stat().st_mtime_ns
    assert senlight("train", train_config, "--out", trained) == 0
    assert "different seed" in senlight("train", train_config, "--out", trained, "--set", "seed=1")
    assert (trained / "injection.safetensors").stat().st_mtime_ns == before
