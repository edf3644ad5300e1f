"""Sets labelled with emotion categories, mapped to the classes of ours that each category may mean."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from senlight_affect.contract import HISTORY
from senlight_affect.labels import EKMAN
from senlight_affect.messages import Message
from senlight_corpora.examples import SPLITS, Example, Labels, Splits, empty_splits, one_of, split_of
from senlight_corpora.public import FILES

GOEMOTIONS_FAMILIES = {
    "admiration": "happy affectionate",
    "amusement": "amused",
    "anger": "angry",
    "annoyance": "angry wronged",
    "caring": "affectionate",
    "disappointment": "sad wronged",
    "disgust": "angry",
    "excitement": "happy",
    "fear": "anxious",
    "gratitude": "happy affectionate",
    "grief": "sad",
    "joy": "happy",
    "love": "affectionate happy",
    "nervousness": "anxious",
    "pride": "happy",
    "relief": "calm",
    "remorse": "sad anxious",
    "sadness": "sad",
}
XED_EMOTIONS = ("anger", "anticipation", "disgust", "fear", "joy", "sadness", "surprise", "trust", "none")
CPED_FAMILIES = {
    "happy": "happy",
    "grateful": "affectionate",
    "relaxed": "calm",
    "anger": "angry",
    "disgust": "angry",
    "sadness": "sad",
    "depress": "sad",
    "fear": "anxious",
    "worried": "anxious",
    "neutral": "neutral",
}
CPED_SENTIMENTS = {"negative": -1.0, "neutral": 0.0, "positive": 1.0}


def _family(emotions: Iterable[str], families: Mapping[str, str]) -> dict[str, frozenset[str]]:
    """No label unless every one of the emotions has a family."""
    meanings = [families.get(emotion, "").split() for emotion in emotions]
    return {"family": frozenset().union(*meanings)} if all(meanings) else {}


def _goemotions(split: str) -> Iterator[tuple[str, list[str], set[str]]]:
    names = FILES["goemotions/labels.txt"].text().split()
    groups = json.loads(FILES["goemotions/ekman_mapping.json"].text())
    ekman = {name: group for group, members in groups.items() for name in members}
    for text, numbers, _ in csv.reader(io.StringIO(FILES[f"goemotions/{split}.tsv"].text()), delimiter="\t"):
        emotions = [names[int(number)] for number in numbers.split(",")]
        yield text, emotions, {ekman.get(emotion, emotion) for emotion in emotions}


def goemotions_train() -> list[tuple[str, set[str]]]:
    """Each comment with its Ekman emotions, none if it is neutral."""
    return [(text, ekman - {"neutral"}) for text, _, ekman in _goemotions("train")]


def goemotions() -> Splits:
    splits = empty_splits()
    for split in SPLITS:
        for text, emotions, ekman in _goemotions(split):
            flags = {name: float(name in ekman) for name in EKMAN}
            splits[split].append(Example(text, Labels(classes=_family(emotions, GOEMOTIONS_FAMILIES), flags=flags)))
    return splits


def xed() -> Splits:
    emotional = [line.split("\t") for line in FILES["xed/en-annotated.tsv"].text().splitlines()]
    neutral = [line.split("\t")[1::-1] for line in FILES["xed/neu_en.txt"].text().splitlines()]
    splits = empty_splits()
    for spaced, numbers in dict(row[:2] for row in emotional + neutral if len(row) > 1).items():
        # Only the emotional lines have a space before punctuation, which would give the label away.
        text = re.sub(r" ([.,!?])", r"\1", spaced).strip()
        if len(text.split()) > 2:
            subtext = one_of(*(XED_EMOTIONS[int(number) - 1] for number in numbers.split(",")))
            splits[split_of(text)].append(Example(text, Labels(classes={"subtext": subtext})))
    return splits


def cped() -> Splits:
    """For evaluation. The target's speaker is the user, and everybody else the assistant."""
    splits = empty_splits()
    for split, name in (("dev", "valid"), ("test", "test")):
        for _, dialogue in groupby(FILES[f"cped/{name}_split.csv"].rows(), lambda row: row["Dialogue_ID"]):
            rows = [row for row in dialogue if row["Utterance"].strip()]
            for index, row in enumerate(rows):
                history = tuple(
                    Message(
                        role="user" if turn["Speaker"] == row["Speaker"] else "assistant", message=turn["Utterance"]
                    )
                    for turn in rows[max(0, index - HISTORY) : index]
                )
                labels = Labels(
                    classes=_family([row["Emotion"]], CPED_FAMILIES), sentiment=CPED_SENTIMENTS[row["Sentiment"]]
                )
                splits[split].append(Example(row["Utterance"], labels, history, row["Dialogue_ID"]))
    return splits
