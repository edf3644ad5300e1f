import sys

import pytest
import tiny
import yaml
from servers import chat_server
from transformers import BertConfig, BertForSequenceClassification

from senlight import Reader, Vad
from senlight_cli.main import main
from senlight_corpora.prompt_sets import read_prompts
from senlight_corpora.sets.emobank import RatedText
from senlight_experiments.judges.regressor import Backbone, fit_regressor


@pytest.fixture(params=list(tiny.FAMILIES))
def family(request):
    return request.param


@pytest.fixture(scope="session")
def tokenizer():
    return tiny.tokenizer()


@pytest.fixture(scope="session")
def base_folder(tmp_path_factory, tokenizer):
    folder = tmp_path_factory.mktemp("base")
    tiny.base_model().save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def judges(tmp_path_factory, tokenizer):
    """A random classifier, and a regressor on it whose arousal is the presence of a question mark."""
    folder = tmp_path_factory.mktemp("judges")
    config = BertConfig(vocab_size=tiny.VOCABULARY, hidden_size=32, num_hidden_layers=1, num_attention_heads=2)
    BertForSequenceClassification(config).save_pretrained(folder / "encoder")
    tokenizer.save_pretrained(folder / "encoder")
    rows = [RatedText(text, Vad(len(text) / 200, "?" in text, "I " in text)) for text in read_prompts("chat-train")]
    splits = {"train": rows[:300], "dev": rows[300:360], "test": rows[360:]}
    fit_regressor(Backbone(str(folder / "encoder")), splits, folder / "regressor")
    return {"sst2": str(folder / "encoder"), "regressor": str(folder / "regressor")}


@pytest.fixture(scope="session")
def train_config(tmp_path_factory, base_folder, judges):
    path = tmp_path_factory.mktemp("configs") / "tiny.yaml"
    sizes = dict.fromkeys(["screening_prompts", "fitting_prompts", "teacher_prompts", "caa_prompts"], 3)
    settings = {
        "extends": "smollm2-135m",
        "base_model": str(base_folder),
        "sampling": {"max_new_tokens": 6},
        "calibrate": {
            "rounds": 2,
            "replies_per_round": 6,
            "reply_tokens": 6,
            "steps_per_round": 5,
            "checkpoint_every": 2,
        },
        "polish": {"rounds": 1, "replies_per_round": 6, "steps_per_round": 3},
        "tune": {"judge": judges["regressor"], "caa_depths": [[0, 0], [0, 0.5]], **sizes},
    }
    path.write_text(yaml.safe_dump(settings))
    return path


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Keeps the graphs that tests build out of the developer's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENLIGHT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def reader_config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader-config")
    tiny.save_encoder(folder / "encoder")
    own = [{"source": "own", "passes": 1}]
    settings = {
        "extends": "vibrato",
        "reader": {"backbone": str(folder / "encoder"), "revision": None, "lora_rank": 4, "message_width": 32},
        "adapt": {"data": own, "checkpoint_every": 20},
        "context": {"data": [{"source": "own_conversations"}, {"source": "own", "passes": 0.05}]},
        "calibrate": {"data": [{"source": "own"}], "tolerance": 0.3},
    }
    (folder / "tiny-reader.yaml").write_text(yaml.safe_dump(settings))
    return folder / "tiny-reader.yaml"


@pytest.fixture(scope="session")
def reader_folder(tmp_path_factory, senlight, reader_config):
    folder = tmp_path_factory.mktemp("reader")
    assert senlight("train", reader_config, "--out", folder) == 0
    return folder


@pytest.fixture(scope="session")
def reader(reader_folder):
    return Reader(reader_folder)


@pytest.fixture
def teacher():
    with chat_server() as server:
        yield server


@pytest.fixture(scope="session")
def senlight():
    """Runs the command in this process, and returns its exit status or error message."""

    def run(*arguments):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
            patch.setattr(sys, "argv", ["senlight", *map(str, arguments)])
            main()
        return stop.value.code

    return run


@pytest.fixture(scope="session")
def trained(tmp_path_factory, senlight, train_config):
    folder = tmp_path_factory.mktemp("trained")
    assert senlight("train", train_config, "--out", folder) == 0
    return folder
