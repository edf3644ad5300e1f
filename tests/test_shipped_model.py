import json
import re
from pathlib import Path

import pytest
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from senlight_corpora.prompt_sets import read_prompts
from senlight_experiments.judges.regressor import Regressor

pytestmark = pytest.mark.hub
ROOT = Path(__file__).parent.parent


def test_the_python_example_prints_a_reply(capsys):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/injection.md").read_text(), re.DOTALL)
    exec(example, {})
    assert len(capsys.readouterr().out.split()) > 3


@pytest.mark.parametrize("arm", ["inject", "caa"])
def test_the_shipped_weights_steer_valence(senlight, tmp_path, capsys, arm):
    (tmp_path / "prompts.txt").write_text("\n".join(read_prompts("chat-dev", 10)))

    def mean_valence(state):
        options = ("--prompts", tmp_path / "prompts.txt", "--max-new-tokens", 24, "--arm", arm, "--json")
        assert senlight("generate", f"--state={state}", *options) == 0
        replies = [json.loads(line)["text"] for line in capsys.readouterr().out.splitlines()]
        return sum(SentimentIntensityAnalyzer().polarity_scores(reply)["compound"] for reply in replies) / 10

    assert mean_valence("1,0,0") - mean_valence("-1,0,0") > 0.4


@pytest.mark.parametrize("name", ["report", "dev"])
def test_the_shipped_regressors_order_plain_cases(name):
    glad, sad, frantic, flat = Regressor(name)(
        ["This is lovely.", "This is dreadful.", "Run! It's on fire!", "The form is on the table."]
    )[0]
    assert glad[0] > sad[0]
    assert frantic[1] > flat[1]
