"""Fits the teacher's word weights: a bag-of-words ridge regression in which similar words share evidence."""

import re
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr
from transformers import AutoModel, PreTrainedTokenizerBase

from senlight_affect.vad import Vad
from senlight_configs.hub import load_pretrained
from senlight_corpora.sets.emobank import RatedText

OWN_EVIDENCE = 0.4
"""How far a word may depart from what its embedding predicts."""
RIDGE = 1.0
FEWEST_USES = 3
LARGEST_WORD_WEIGHT = 3.0
"""Keeps a few words, such as "sorry", from becoming the whole of a mood. Punctuation is not capped."""
POLARITY = {"joy": 0.3, "anger": -0.3, "disgust": -0.3, "fear": -0.3, "sadness": -0.3, "surprise": 0.0}
"""On the scale of EmoBank, whose ratings seldom go further."""
NEVER_PROMOTED = re.compile(
    r"fuck|shit|bitch|cunt|asshole|bastard|whore|slut|retard|damn|piss|nigg|faggot|suicid|murder|terroris"
    r"|^(ass|dick|cock|balls|rap(e|ed|es|ist)|sex\w*|kill\w*|die[ds]?|dying|dead|death|idiot\w*|moron\w*|stupid|dumb)$"
)
"""Swearing, insults and violence do carry affect, but no state should make a model reach for them."""


def fit_lexicon(backbone: str, rated: Sequence[RatedText], comments: Sequence[tuple[str, set[str]]]) -> dict[str, Vad]:
    """`comments` inform valence only. Weights are in standard deviations over running text."""
    model, tokenizer = load_pretrained(AutoModel, backbone)
    embeddings = model.get_input_embeddings().weight.detach().numpy()
    embeddings = (embeddings - embeddings.mean(0)) / (embeddings.std() * embeddings.shape[1] ** 0.5)
    bags = _bags(tokenizer, [row.text for row in rated] + [text for text, _ in comments], len(embeddings))
    ratings = np.array([row.vad for row in rated])
    polarity = [np.mean([POLARITY[emotion] for emotion in emotions] or 0.0) for _, emotions in comments]
    weights = np.stack(
        [
            _regress(bags, np.concatenate([ratings[:, 0], polarity]), embeddings),
            *(_regress(bags[: len(rated)], ratings[:, axis], embeddings) for axis in (1, 2)),
        ],
        axis=1,
    )
    uses = (bags > 0).sum(0)
    weights = _decorrelated(weights, uses / uses.sum())
    common = np.flatnonzero(uses >= FEWEST_USES)
    words = zip(tokenizer.convert_ids_to_tokens(common.tolist()), weights[common], strict=True)
    return {
        word: Vad(*(row.clip(-LARGEST_WORD_WEIGHT, LARGEST_WORD_WEIGHT) if word.isalnum() else row).tolist())
        for word, row in words
        if word.isascii() and not word.startswith(("##", "[")) and not NEVER_PROMOTED.search(word)
    }


def _bags(tokenizer: PreTrainedTokenizerBase, texts: list[str], vocabulary: int) -> sparse.csr_array:
    rows = tokenizer(texts, add_special_tokens=False, truncation=True)["input_ids"]
    entries = [((len(ids) + 2) ** -0.5, row, token) for row, ids in enumerate(rows) for token in ids]
    values, row_numbers, tokens = zip(*entries, strict=True)
    return sparse.csr_array((values, (row_numbers, tokens)), shape=(len(texts), vocabulary))


def _regress(bags: sparse.csr_array, targets: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
    shared, own = bags @ embeddings, OWN_EVIDENCE * bags
    features = sparse.hstack([sparse.csr_array(shared), own, np.ones((len(targets), 1))], format="csr")
    solution = lsqr(features, targets - targets.mean(), damp=RIDGE, atol=1e-5)[0]
    return embeddings @ solution[: shared.shape[1]] + OWN_EVIDENCE * solution[shared.shape[1] : -1]


def _decorrelated(weights: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """Arousal loses what it shares with valence, and dominance what it shares with both."""
    centred = weights - frequency @ weights
    covariance = centred.T @ (frequency[:, None] * centred)
    return centred @ np.linalg.inv(np.linalg.cholesky(covariance)).T
