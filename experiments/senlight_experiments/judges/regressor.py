"""A valence, arousal, dominance regressor: a ridge head on a frozen encoder, fitted to EmoBank."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from senlight_affect.vad import AXES
from senlight_configs.files import read_versioned_json, replacing, write_json
from senlight_corpora.sets.emobank import RatedText
from senlight_experiments.judges.encoder import SentenceEncoder

FORMAT = 1
SHIPPED = Path(__file__).parent / "weights"
RIDGE_PENALTIES = np.logspace(2, 5.5, 8)


@dataclass(frozen=True)
class Backbone:
    name: str
    prefix: str = ""


# Different encoders, so that tuning against one judge does not fit the other's quirks.
BACKBONES = {
    "report": Backbone("intfloat/e5-small-v2", "query: "),
    "dev": Backbone("sentence-transformers/all-MiniLM-L6-v2"),
}


class Regressor:
    def __init__(self, name: str) -> None:
        """`name` is a shipped judge ("report" or "dev") or a folder written by `fit_regressor`."""
        folder = SHIPPED / name if name in BACKBONES else Path(name)
        self.card = read_versioned_json(folder / "card.json", FORMAT)
        self.head = load_file(folder / "head.safetensors")
        self.encoder = SentenceEncoder(self.card["backbone"], self.card["prefix"])

    def __call__(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each text's judged state [text, 3] and its unit-length sentence embedding."""
        pooled = self.encoder(texts)
        judged = pooled.reshape(len(texts), -1) @ self.head["weight"] + self.head["bias"]
        return judged, pooled[:, -1] / np.linalg.norm(pooled[:, -1], axis=1, keepdims=True)


def fit_regressor(backbone: Backbone, splits: dict[str, list[RatedText]], folder: Path) -> dict[str, float]:
    """Fits on train, picks each axis's penalty on dev, and returns Pearson's r on test."""
    encoder = SentenceEncoder(backbone.name, backbone.prefix)
    x = {name: encoder([row.text for row in rows]).reshape(len(rows), -1) for name, rows in splits.items()}
    y = {name: np.array([row.vad for row in rows], dtype=np.float32) for name, rows in splits.items()}
    centre, spread = x["train"].mean(0), x["train"].std(0) + 1e-6
    features = (x["train"] - centre) / spread
    eigenvalues, basis = np.linalg.eigh(features.T @ features)
    projected = basis.T @ (features.T @ (y["train"] - y["train"].mean(0)))
    heads = [basis @ (projected / (eigenvalues + penalty)[:, None]) / spread[:, None] for penalty in RIDGE_PENALTIES]

    def accuracy(head: np.ndarray, split: str) -> np.ndarray:
        return np.corrcoef((x[split] @ head).T, y[split].T).diagonal(len(AXES))

    best = np.argmax([accuracy(head, "dev") for head in heads], axis=0)
    weight = np.stack([heads[index][:, axis] for axis, index in enumerate(best)], axis=1).astype(np.float32)
    test_r = dict(zip(AXES, accuracy(weight, "test").round(3).tolist(), strict=True))
    with replacing(folder / "head.safetensors") as scratch:
        save_file({"weight": weight, "bias": y["train"].mean(0) - centre @ weight}, scratch)
    card = {"format": FORMAT, "backbone": backbone.name, "prefix": backbone.prefix, "emobank_test_r": test_r}
    write_json(folder / "card.json", card)
    return test_r
