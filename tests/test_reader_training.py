import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from senlight import Reader, Vad
from senlight_affect.scale import tent
from senlight_corpora.catalogue import named_set
from senlight_corpora.examples import Labels, one_of
from senlight_corpora.labelled import read_labelled
from senlight_experiments.reader.conditions import requests_for
from senlight_reader.inputs import Windower
from senlight_reader.outputs import LOGITS, SPANS
from senlight_reader.storage import load_network
from senlight_reader.training import adapt
from senlight_reader.training.encoding import encode, message_vectors
from senlight_reader.training.histories import Histories, texts_of
from senlight_reader.training.loss import Targets, example_losses

QUICK = ["--set", "adapt.data=[{source: own, passes: 0.02}]", "--set", "context=null"]


def weights(folder):
    return load_file(folder / "reader.safetensors")


def test_training_lowers_the_loss_and_the_run_is_recorded(reader_folder):
    metrics = json.loads((reader_folder / "run.json").read_text())["metrics"]
    assert list(metrics) == ["adapt", "context", "calibrate"]
    assert metrics["adapt"]["loss_by_tenth"][-1] < 0.95 * metrics["adapt"]["loss_by_tenth"][0]
    assert not [name for name in weights(reader_folder) if ".backbone." in name and "lora_" not in name]


def test_a_missing_label_gives_no_gradient():
    logits = torch.randn(2, LOGITS, requires_grad=True)
    labels = [Labels(classes={"mode": one_of("task", "analysis")}), Labels(flags={"suppressed": 1})]
    example_losses(logits, Targets.of(labels, logits.device), 10).sum().backward()
    touched = [row.nonzero().flatten().tolist() for row in logits.grad.abs() > 1e-7]
    assert touched == [list(range(LOGITS))[SPANS["mode"]], [SPANS["flags"].start + 1]]


def test_padding_does_not_change_a_vector(reader_folder):
    network, _ = load_network(reader_folder)
    short = [2, 40, 41, 3]
    padded = encode(network.encoder, [short, list(range(5, 30))])[0]
    torch.testing.assert_close(padded, network.encoder(torch.tensor([short]))[0])


def test_no_label_of_a_user_turn_reaches_the_training_input(reader, tmp_path):
    network, tokenizer = load_network(reader.folder)

    def inputs(score, mode):
        labels = f"{score},{score},{score},{mode}"
        rows = f"1,train,user,I lost it,{labels}\n1,train,assistant,Oh?,5,5,5,\n1,train,user,Fine.,{labels}\n"
        after = f"1,train,assistant,I see,{score},5,5,\n"
        (tmp_path / "c.csv").write_text("conversation,split,role,text,v,a,d,mode\n" + rows + after)
        target = read_labelled(tmp_path / "c.csv", (1, 9))["train"][-1]
        vectors = message_vectors(network.encoder, Windower(tokenizer, reader.manifest.reader), texts_of([target]))
        histories = Histories(network, vectors)
        return histories.tensors([target.text], [histories.as_sent(target.history, "text and all state")])

    first, second = inputs(1, "crisis"), inputs(9, "task")
    assert first[2][0, -1].any(), "the echo is there"
    torch.testing.assert_close(first, second, atol=0, rtol=0)


def test_no_label_reaches_the_evaluations_input_and_the_echo_is_the_previous_turn(reader):
    examples = [example for example in named_set("own_conversations")["dev"] if len(example.history) == 2][:5]
    relabelled = [replace(example, labels=Labels(Vad(1, 1, 1), tent([9, 9, 9]))) for example in examples]
    requests = requests_for(reader, examples, "with context and state")
    assert requests == requests_for(reader, relabelled, "with context and state")
    for first, reply, target in requests:
        np.testing.assert_allclose(first.pad, reader.read(first.message).pad, atol=1e-4)
        assert not reply.has_state and not target.has_state


def test_a_killed_run_resumes_to_the_same_weights(senlight, reader_config, reader_folder, tmp_path, monkeypatch):
    share, steps = adapt.learning_rate_share, []

    def dying(step, total):
        steps.append(step)
        if step == 30 and steps.count(30) == 1:
            raise KeyboardInterrupt
        return share(step, total)

    monkeypatch.setattr(adapt, "learning_rate_share", dying)
    assert senlight("train", reader_config, "--out", tmp_path) != 0
    assert "cut short" in senlight("read", "a", "--model", tmp_path)
    assert senlight("train", reader_config, "--out", tmp_path) == 0
    assert steps[steps.index(30) + 1] == 20
    torch.testing.assert_close(weights(tmp_path), weights(reader_folder), atol=0, rtol=0)


def test_two_processes_train_a_reader(reader_config, tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    command = [
        *launch,
        "--nproc-per-node",
        "2",
        "-m",
        "senlight_cli",
        "train",
        reader_config,
        *QUICK,
        "--out",
        tmp_path,
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ACCELERATE_USE_CPU", "true")
        subprocess.run(command, check=True, capture_output=True)
    assert all(value.any() for name, value in weights(tmp_path).items() if "lora_B" in name)


def test_a_frozen_encoder_stores_no_adapter(senlight, reader_config, tmp_path):
    assert senlight("train", reader_config, *QUICK, "--set", "reader.lora_rank=0", "--out", tmp_path) == 0
    assert not [name for name in weights(tmp_path) if ".backbone." in name]
    frozen = Reader(tmp_path, engine="torch")
    assert frozen.read("good").pad != frozen.read("bad").pad


def test_a_users_file_with_some_labels_needs_a_trained_start(senlight, reader_config, reader, tmp_path):
    (tmp_path / "mine.csv").write_text("text,v,a,d,split\n" + "plum pudding,5,3,3,train\n" * 16)
    data = [{"source": str(tmp_path / "mine.csv"), "scale": [1, 5], "passes": 40}]
    command = ["train", reader_config, "--set", f"adapt.data={json.dumps(data)}", "--set", "context=null"]
    assert "nothing in adapt.data has labels for family, mode" in senlight(*command, "--out", tmp_path / "run")
    assert senlight(*command, "--set", f"init={reader.folder}", "--out", tmp_path / "run") == 0
    taught = Reader(tmp_path / "run", engine="torch").read("plum pudding")
    assert taught.pad.valence > reader.read("plum pudding").pad.valence + 0.3
