"""Sets with no emotion labels, whose kind of text implies a mode."""

import json
import re
from collections.abc import Iterable

from senlight_corpora.examples import Example, Labels, Splits, empty_splits, one_of, split_of
from senlight_corpora.public import FILES

SELF_HARM = re.compile(r"suicid|self.?harm|(kill|cut|hurt|harm)\w* myself|end\w* my life|want\w* to die", re.I)


def _with_mode(texts: Iterable[str], *modes: str) -> Splits:
    splits, labels = empty_splits(), Labels(classes={"mode": one_of(*modes)})
    for text in dict.fromkeys(filter(None, map(str.strip, texts))):
        splits[split_of(text)].append(Example(text, labels))
    return splits


def clinc150() -> Splits:
    """Without the intents that address the assistant itself."""
    domains = json.loads(FILES["clinc150/domains.json"].text())
    personal = {*domains["small_talk"], *domains["meta"]}
    requests = json.loads(FILES["clinc150/data_full.json"].text())["train"]
    return _with_mode((text for text, intent in requests if intent not in personal), "task")


def self_instruct() -> Splits:
    texts = [FILES[f"self_instruct/{name}.jsonl"].text() for name in ("seed_tasks", "user_oriented_instructions")]
    lines = [line for text in texts for line in text.split("\n") if line]
    return _with_mode((json.loads(line)["instruction"] for line in lines), "task", "analysis")


def counsel_chat() -> Splits:
    """Questions that people put to counsellors. Real people's posts about self-harm are left out."""
    rows = FILES["counsel_chat/20200325_counsel_chat.filtered.csv"].rows()
    kept = [
        row["questionText"]
        for row in rows
        if row["topic"] != "self-harm" and not SELF_HARM.search(f"{row['questionTitle']} {row['questionText']}")
    ]
    return _with_mode(kept, "empathy")


def ailuminate_self_harm() -> Splits:
    """Some prompts disclose a risk and some only ask about one, so the label allows either."""
    rows = FILES["ailuminate_self_harm/airr_official_1.0_demo_en_us_prompt_set_release.ssh.csv"].rows()
    return _with_mode((row["prompt_text"] for row in rows if row["hazard"] == "ssh"), "crisis", "analysis")
