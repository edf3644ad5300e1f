import json

import pytest
from servers import USER_RATING

from senlight import Endpoint, Escalation, Reader
from senlight_corpora.labelled import read_labelled


def ask(senlight, teacher, command, source, out, *options):
    return senlight("data", command, source, "--endpoint", teacher.url, "--model", "m", "--out", out, *options)


def test_written_and_labelled_conversations_can_be_trained_on(senlight, teacher, tmp_path):
    (tmp_path / "scenarios.txt").write_text("a lost dog\na rude client\n")
    assert ask(senlight, teacher, "synthesise", tmp_path / "scenarios.txt", tmp_path / "a.jsonl", "--turns", 2) == 0
    teacher.requests.clear()
    assert ask(senlight, teacher, "label", tmp_path / "a.jsonl", tmp_path / "b.jsonl") == 0
    # No turn is rated with a later one, or another conversation, in view.
    assert sorted(map(len, teacher.requests)) == [1, 1, 2, 2, 3, 3, 4, 4]
    examples = [example for split in read_labelled(tmp_path / "b.jsonl", (1, 9)).values() for example in split]
    assert len(examples) == 4
    assert examples[1].labels.pad == (-0.75, 0.75, 0.5)
    assert [message.pad for message in examples[1].history] == [None, (-0.25, 0.25, 0.5)]


@pytest.mark.parametrize(("fault", "message"), [(401, "answered 401"), ("not JSON", "no answer of the right shape")])
def test_labelling_resumes_after_a_failure(senlight, teacher, tmp_path, fault, message):
    (tmp_path / "in.txt").write_text("one\ntwo\nsecret\n")
    teacher.fault = lambda prompt: fault if prompt[-1]["text"] == "secret" else None
    error = ask(senlight, teacher, "label", tmp_path / "in.txt", tmp_path / "out.jsonl", "--workers", 1)
    assert message in error and "secret" not in error
    assert not (tmp_path / "out.jsonl").exists()

    teacher.fault = lambda prompt: None
    teacher.requests.clear()
    assert ask(senlight, teacher, "label", tmp_path / "in.txt", tmp_path / "out.jsonl") == 0
    assert len(teacher.requests) == 1
    rows = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert [row["text"] for row in rows] == ["one", "two", "secret"]
    assert "exists" in ask(senlight, teacher, "label", tmp_path / "in.txt", tmp_path / "out.jsonl")


def test_only_unsure_readings_are_escalated_and_the_mode_stays(reader, teacher, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-service")
    texts = sorted(["I hate this so much!!!", "What time is it?"], key=lambda text: reader.read(text).confidence)
    own = list(reader.read_many(texts))
    escalating = Reader(reader.folder, escalation=Escalation(Endpoint(teacher.url, "m"), own[1].confidence))
    unsure, sure = escalating.read_many(texts)
    assert (unsure.source, unsure.pad, unsure.mode) == ("escalated", (-0.75, 0.75, 0.5), own[0].mode)
    assert sure == own[1]
    assert teacher.requests == [[{"role": "user", "text": texts[0]}]]
    assert teacher.keys == ["Bearer none"]


def test_a_failed_escalation_keeps_the_reading_and_logs_no_text(reader, teacher, caplog):
    teacher.fault = lambda prompt: 403
    escalating = Reader(reader.folder, escalation=Escalation(Endpoint(teacher.url, "m"), 1.0))
    assert escalating.read("my secret") == reader.read("my secret")
    assert "escalation failed" in caplog.text and "secret" not in caplog.text


def test_labelling_keeps_the_files_other_columns_as_they_were(senlight, teacher, tmp_path):
    row = {"ID": 7, "a": {"b": None}, "Text": "half an emoji \ud83d"}
    (tmp_path / "in.jsonl").write_text(json.dumps(row | {"Mode": "task"}))
    assert ask(senlight, teacher, "label", tmp_path / "in.jsonl", tmp_path / "out.jsonl") == 0
    assert json.loads((tmp_path / "out.jsonl").read_text()) == row | USER_RATING | {"labelled_by": "m"}


def test_a_mistyped_address_is_refused_at_once(senlight):
    assert "is not an address" in senlight(
        "read", "a", "--escalate-to", "http://127.0.0.1:80v1", "--escalate-model", "m"
    )
