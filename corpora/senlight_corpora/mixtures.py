"""Several sources as one seeded stream of training examples."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from senlight_affect.errors import InputError
from senlight_configs.reader import DataSource, TrainingSource
from senlight_corpora.catalogue import load_source
from senlight_corpora.examples import Example


def split_of_source(source: DataSource, split: str) -> list[Example]:
    if not (examples := load_source(source)[split]):
        raise InputError(f"{source.source} has no {split} examples; add rows, or a `split` column that names some")
    return examples


def mixture(sources: Sequence[TrainingSource], seed: int) -> list[tuple[Example, float]]:
    """Training examples with their weights. Each source's passes are spread evenly over the whole stream."""
    rng = np.random.default_rng(seed)
    placed: list[tuple[float, Example, float]] = []
    for source in sources:
        examples = split_of_source(source, "train")
        whole, part = divmod(max(1, round(source.passes * len(examples))), len(examples))
        chances = _rarity(examples) ** source.favour_rare
        passes = [rng.permutation(len(examples)) for _ in range(whole)]
        passes.append(rng.permutation(rng.choice(len(examples), part, replace=False, p=chances / chances.sum())))
        order = np.concatenate(passes)
        placed += [((place + 0.5) / len(order), examples[index], source.weight) for place, index in enumerate(order)]
    return [(example, weight) for _, example, weight in sorted(placed, key=lambda entry: entry[0])]


def _rarity(examples: Sequence[Example]) -> np.ndarray:
    """One over the count of each example's rarest label."""
    marks: list[list[object]] = [
        [*(flag for flag, share in example.labels.flags.items() if share > 0.5)] or [*example.labels.classes.items()]
        for example in examples
    ]
    counts = Counter(mark for group in marks for mark in group)
    return 1 / np.array([min((counts[mark] for mark in group), default=len(examples)) for group in marks])


def examples_digest(examples: Iterable[Example]) -> str:
    """Changes when any text, class, flag or mean rating does."""
    digest = hashlib.sha256()
    for example in examples:
        labels = example.labels
        classes = {head: sorted(names) for head, names in labels.classes.items()}
        history = [(message.role, message.message, message.pad) for message in example.history]
        digest.update(repr((example.text, history, labels.pad, classes, dict(labels.flags))).encode())
    return digest.hexdigest()[:16]
