import pytest

from senlight_affect.errors import InputError
from senlight_configs.ablation import AblationConfig
from senlight_configs.files import replacing
from senlight_configs.loading import PRESETS, load_config
from senlight_configs.reader import ReaderConfig, ReaderEvaluation
from senlight_configs.runs import open_run
from senlight_configs.training import TrainConfig


@pytest.mark.parametrize("preset", sorted(path.stem for path in PRESETS.glob("*.yaml")))
def test_every_preset_is_valid(preset):
    schemas = {"smollm2": TrainConfig, "vibrato": ReaderConfig, "eval": ReaderEvaluation}
    schema = schemas.get(preset.split("-")[0], AblationConfig)
    assert load_config(schema, preset).seed == 0


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("sede=1", "unknown key 'sede'; did you mean 'seed'"),
        ("calibrate.learning_rte=1", "'calibrate.learning_rte'; did you mean 'learning_rate'"),
        ("tune.prompts=[{sorce: x}]", "did you mean 'source'"),
        ("teacher.moods.valence=[{high: a, lo: b}]", "did you mean 'low'"),
        ("calibrate.rounds=0", "calibrate.rounds: Input should be greater than 0"),
        ("calibrate.learning_rate=.nan", "calibrate.learning_rate"),
        ("injection.layers=[4, 2]", "second number must be larger"),
        ("tune.judge=report", "takes no part in tuning"),
        ("stages=[tune]", "`init` must name"),
        ("seed", "key=value"),
    ],
)
def test_a_bad_setting_is_named(override, message):
    with pytest.raises(InputError, match=message):
        load_config(TrainConfig, "smollm2-135m", [override])


def test_a_file_extends_a_preset_and_overrides_win(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_bytes(b"\xef\xbb\xbfextends: smollm2-135m\r\nseed: 3\r\ncalibrate:\r\n  learning_rate: 1e-3\r\n")
    config = load_config(TrainConfig, path, ["seed=4"])
    assert (config.seed, config.calibrate.learning_rate) == (4, 0.001)
    assert config.calibrate.rounds == load_config(TrainConfig, "smollm2-135m").calibrate.rounds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nseed: 2", "line 2: 'seed' is set twice"),
        ("a: [", "line 1"),
        ("", "key: value"),
        ("extends: c.yaml", "extends itself"),
    ],
)
def test_a_broken_file_is_explained(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_config(TrainConfig, tmp_path / "c.yaml")


def test_a_run_refuses_strangers_changed_inputs_and_a_second_writer(tmp_path):
    config = load_config(AblationConfig, "quickstart")
    with open_run(tmp_path / "run", config, {"prompts": "a"}):
        refusals = [
            (tmp_path / "run", "a", "another command"),
            (tmp_path / "run", "b", "different prompts"),
            (tmp_path, "a", "not empty"),
        ]
        for folder, prompts, message in refusals:
            with pytest.raises(InputError, match=message), open_run(folder, config, {"prompts": prompts}):
                pass


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "file") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"file": "old"}
