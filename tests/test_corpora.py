import gzip
import hashlib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from senlight_affect.errors import InputError
from senlight_configs.schema import PromptSource
from senlight_corpora.lexicon import read_lexicon
from senlight_corpora.prompt_sets import OURS, pooled_prompts, read_prompts
from senlight_corpora.public import PublicFile
from senlight_corpora.questions import read_questions
from senlight_corpora.seen import fingerprint

CHECKSUM = hashlib.sha256(b"rows").hexdigest()


def test_our_splits_share_no_prompt():
    prompts = [fingerprint(prompt) for path in OURS.glob("*.txt") for prompt in read_prompts(path.stem)]
    assert len(set(prompts)) == len(prompts) > 700


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_prompt_file_is_read_as_people_save_it(tmp_path, newline):
    (tmp_path / "p.txt").write_bytes(newline.join(["\ufeffNone", "", "  café\u2028au lait ", "# 1", ""]).encode())
    assert read_prompts(str(tmp_path / "p.txt")) == ["None", "café\u2028au lait", "# 1"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_other_encodings_are_refused_not_garbled(tmp_path, encoding):
    (tmp_path / "p.txt").write_bytes("café au lait".encode(encoding))
    with pytest.raises(InputError, match="save the file as UTF-8"):
        read_prompts(str(tmp_path / "p.txt"))


def test_pooling_keeps_the_mix_in_a_leading_slice():
    pooled = pooled_prompts([PromptSource(source="chat-test"), PromptSource(source="tasks-test")])
    assert len(set(pooled[:9]) & set(read_prompts("tasks-test"))) == 3


def test_a_bad_question_names_its_line(tmp_path):
    (tmp_path / "q.jsonl").write_text('\n{"query": "?", "choices": ["a", "b"], "gold": 2}')
    with pytest.raises(InputError, match="line 2: gold counts from 0"):
        read_questions(str(tmp_path / "q.jsonl"))


def test_the_lexicon_has_the_right_signs_and_no_swearing():
    lexicon = read_lexicon()
    assert lexicon["awful"].valence < 0 < lexicon["lovely"].valence
    assert lexicon["usually"].arousal < 0 < lexicon["!"].arousal
    assert not {"fuck", "suicide", "idiot"} & set(lexicon)


def test_a_data_folder_is_checksummed(tmp_path, monkeypatch):
    monkeypatch.setenv("SENLIGHT_DATA_DIR", str(tmp_path))
    (tmp_path / "set.csv.gz").write_bytes(gzip.compress(b"rows"))
    assert PublicFile("set.csv", "", CHECKSUM).text() == "rows"
    with pytest.raises(InputError, match="differs from the pinned"):
        PublicFile("set.csv", "", "0" * 64).text()
    with pytest.raises(InputError, match="has no other"):
        PublicFile("other.csv", "", CHECKSUM).text()


def test_a_download_is_checksummed(tmp_path, monkeypatch):
    monkeypatch.delenv("SENLIGHT_DATA_DIR", raising=False)
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path / "cache")
    (tmp_path / "set.csv").write_bytes(b"rows")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/set.csv"
        assert PublicFile("a/set.csv", url, CHECKSUM).text() == "rows"
        with pytest.raises(InputError, match="cannot download"):
            PublicFile("b/set.csv", url, "0" * 64).text()
        server.shutdown()
