import json
import subprocess
import sys

import pytest
from tiny import base_model


@pytest.fixture
def generate(senlight, trained, tmp_path, capsys):
    def run(prompts, *options):
        (tmp_path / "prompts.txt").write_text("\n".join(prompts))
        capsys.readouterr()
        arguments = ("--model", trained, "--prompts", tmp_path / "prompts.txt", "--max-new-tokens", 8, "--json")
        status = senlight("generate", *arguments, *options)
        return status or [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


@pytest.mark.parametrize("arm", ["inject", "prompt", "few-shot", "caa", "teacher", "none"])
def test_generate_prints_a_json_line_for_each_prompt(generate, arm):
    prompts = ["A much longer prompt than the other", "Hi", "Hi"]
    sad, glad = (generate(prompts, f"--state={state}", "--arm", arm) for state in ("-1,-1,-1", "1,1,1"))
    assert [list(row) for row in sad] == [["prompt", "text"]] * 3
    assert [row["prompt"] for row in sad] == prompts
    assert sad[1] != sad[2]
    assert (sad == glad) == (arm == "none")


def test_a_reply_depends_on_the_seed_and_not_on_other_prompts(generate):
    alone = generate(["Hi"], "--state=1,0,0")
    assert (
        generate(["Something else", "Hi"], "--state=1,0,0")[1:]
        == alone
        != generate(["Hi"], "--state=1,0,0", "--seed", 1)
    )


@pytest.mark.parametrize(
    ("prompts", "options", "message"),
    [
        (["Hi"], ["--state=1.5,0,0"], "valence must be a number from -1 to 1"),
        (["Hi"], ["--state=0,nan,0"], "arousal must be"),
        (["Hi"], ["--state=0,0"], "three numbers"),
        (["", " "], ["--state=0,0,0"], "has no prompts"),
        (["Hi"], ["--state=0,0,0", "--model", "smolm2-135m"], "did you mean 'smollm2-135m'"),
        (["Hi"], ["--state=0,0,0", "--base", "no/such/model"], "cannot load the model 'no/such/model'"),
        (["Hi"], ["--state=0,0,0", "--max-new-tokens", "0"], "max_new_tokens"),
        (["word " * 600], ["--state=0,0,0"], "exceed the model's 512"),
    ],
)
def test_bad_input_gets_one_line(generate, prompts, options, message):
    error = generate(prompts, *options)
    assert message in error
    assert "\n" not in error


@pytest.mark.parametrize("arm", ["inject", "caa", "prompt"])
def test_another_base_model_is_refused(generate, tokenizer, tmp_path, arm):
    base_model(seed=9).save_pretrained(tmp_path / "other")
    tokenizer.save_pretrained(tmp_path / "other")
    assert "made for another base model" in generate(
        ["Hi"], "--state=1,0,0", "--base", tmp_path / "other", "--arm", arm
    )


def test_a_refused_command_leaves_no_run_folder(senlight, train_config, tmp_path):
    assert "cannot load" in senlight(
        "train", train_config, "--set", "base_model=no/such/model", "--out", tmp_path / "run"
    )
    assert "at least 3 different prompts" in senlight("ablate", "--prompts", "chat-train", "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "arguments", [["generate", "--prompts", "chat-test", "--state=2,0,0"], ["ablate", "--prompts", "x", "--out", "y"]]
)
def test_bad_input_exits_before_torch_is_imported(arguments):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "senlight_cli", *arguments], capture_output=True, text=True
    )
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.splitlines()[-1].startswith("error: ")
    assert "torch" not in result.stderr
