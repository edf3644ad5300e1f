import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from senlight import InputError, Reader
from senlight_affect.scale import expected_pad
from senlight_corpora.catalogue import named_set
from senlight_reader.decoding import CRISIS, decode
from senlight_reader.outputs import LOGITS, SPANS

TEXTS = [example.text for example in named_set("own")["dev"][::12]]


def user(text=None, **state):
    return {"role": "user", "message": text, **state}


def test_the_graph_agrees_with_pytorch_with_and_without_history(reader):
    inputs = [*TEXTS, *([user(text, pad=[-1, 1, 0], pressure=50), user("Fine.")] for text in TEXTS)]
    pads = [[r.pad for r in one.read_many(inputs)] for one in (reader, Reader(reader.folder, engine="torch"))]
    assert np.abs(np.subtract(*pads)).mean() < 0.05 * np.std(pads[1], 0).mean()


def test_a_reading_does_not_depend_on_its_neighbours_or_on_threads(reader):
    with ThreadPoolExecutor(4) as pool:
        alone = [reading.pad for reading in pool.map(reader.read, TEXTS)]
    np.testing.assert_allclose([reading.pad for reading in reader.read_many(TEXTS)], alone, atol=1e-4)


def test_pad_is_the_expectation_of_its_bins(reader):
    reading = reader.read(TEXTS[0])
    np.testing.assert_allclose(np.sum(reading.pad_bins, 1), 1, atol=1e-3)
    np.testing.assert_allclose(expected_pad(reading.pad_bins), reading.pad, atol=1e-4)


def test_each_message_is_encoded_once(reader_folder):
    reader, rows = Reader(reader_folder), []
    engine = reader._engine
    reader._engine = lambda ids, *rest: (rows.append(len(ids)), engine(ids, *rest))[1]
    messages = []
    for turn in range(12):
        messages += [{"role": "assistant", "message": f"reply {turn}"}, user(f"turn {turn}")]
        warm = reader.read(messages)
    assert sum(rows) == 24
    assert Reader(reader_folder).read(messages) == warm


def test_history_pad_and_pressure_are_read_and_vitality_is_not(reader):
    def pad(*history):
        return reader.read([*history, user("ok")]).pad

    earlier = user("my cat died")
    variants = [[], [earlier], [earlier | {"pad": [-1, 1, 1]}], [earlier | {"pressure": 90}]]
    assert len({pad(*history) for history in variants}) == 4
    assert pad(earlier | {"vitality": 3}) == pad(earlier)
    assert pad(user(vitality=3)) == pad()


def test_the_echo_and_pressure_reach_past_the_window(reader):
    recent = [{"role": "assistant", "message": "hm"}] * 8 + [user("ok")]
    reading = reader.read([user("x", pad=[2, 0, 0]), *recent])
    valence, arousal, dominance = reading.pad
    assert reading.history == 6
    assert reading.d_pressure_raw == pytest.approx(2 - valence + 0.8 * arousal - 0.6 * dominance)
    assert reading.pad != reader.read(recent).pad


def test_a_long_message_is_read_to_both_ends(reader):
    filler = "The bus leaves at ten. " * 100
    readings = list(reader.read_many([filler, "I hate it! " + filler, filler + "I hate it!"]))
    assert readings[0].windows > 5
    assert len({reading.pad for reading in readings}) == 3


def test_one_window_in_crisis_is_not_averaged_away(reader):
    windows = np.zeros((50, LOGITS + 1), np.float32)
    windows[:, SPANS["mode"].stop - 1] = 1
    windows[17, SPANS["mode"].stop - 1], windows[17, CRISIS] = 0.1, 0.9
    assert decode(windows, np.full(50, 0.02), [], reader.manifest).mode == "crisis"


@pytest.mark.parametrize("text", ["\u200b", "\ud83d", "\0", "🙂", "[SEP]"])
def test_odd_text_is_read(reader, text):
    assert np.isfinite(reader.read(text).pad).all()


@pytest.mark.parametrize(
    ("messages", "message"),
    [(" ", "blank"), ([], "at least one"), ([user("a", pad=[0, 0, 0])], "cannot have pad"), (None, "messages")],
)
def test_bad_input_is_an_input_error(reader, messages, message):
    with pytest.raises(InputError, match=message):
        reader.read(messages)


def test_reading_does_not_import_torch(reader):
    program = (
        "import sys; from senlight import Reader; from senlight_cli.main import app; Reader(sys.argv[1]).read('a');"
        "app(['read', 'hello', '--model', sys.argv[1]], standalone_mode=False);"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, reader.folder], check=True)


def test_an_export_stands_alone_and_refuses_another_manifest(senlight, reader, tmp_path):
    out = tmp_path / "export"
    assert senlight("export", "onnx", "--model", reader.folder, "--out", out) == 0
    assert sorted(path.name for path in out.iterdir()) == ["reader.json", "reader.onnx", "tokenizer.json"]
    assert b"site-packages" not in (out / "reader.onnx").read_bytes()
    assert Reader(out).read("hello there") == reader.read("hello there")
    manifest = json.loads((out / "reader.json").read_text())
    (out / "reader.json").write_text(json.dumps(manifest | {"weights_sha256": "0"}))
    with pytest.raises(InputError, match="does not belong with"):
        Reader(out)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest["digests"].update(labels="0"), r"another contract \(labels\)"),
        (lambda manifest: manifest.pop("digests"), "another contract"),
        (lambda manifest: manifest.update(weights_sha256="0"), "is not the file"),
        (lambda manifest: manifest.update(format=2), "has format 2"),
    ],
)
def test_mismatched_artefacts_refuse_to_load(reader_folder, tmp_path, change, message):
    folder = shutil.copytree(reader_folder, tmp_path / "copy")
    manifest = json.loads((folder / "reader.json").read_text())
    change(manifest)
    (folder / "reader.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=message):
        Reader(folder)


def test_the_command_answers_every_row_in_order(senlight, reader, tmp_path, capsys):
    (tmp_path / "rows.csv").write_text("id,Post\n1,None\n2,\n3,I am so happy\n")
    assert (
        senlight("read", "--file", tmp_path / "rows.csv", "--column", "post", "--model", reader.folder, "--json") == 0
    )
    assert list(map(json.loads, capsys.readouterr().out.splitlines())) == [
        reader.read("None").response() | {"line": 2},
        {"error": "the text is blank", "line": 3},
        reader.read("I am so happy").response() | {"line": 4},
    ]
