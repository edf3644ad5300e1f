"""The last stage, on dev data only: temperatures, decision points and confidence."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from senlight_affect.errors import InputError
from senlight_affect.labels import CLASSES, FLAGS, MODES
from senlight_configs.reader import ReaderCalibration
from senlight_corpora.examples import Example
from senlight_reader.network import Network, confidence_features, pad_moments, probabilities
from senlight_reader.outputs import SPANS
from senlight_reader.training.histories import Histories
from senlight_reader.training.loss import Targets, head_losses

CUTS = torch.linspace(-4, 2, 61)


@torch.no_grad()
def calibrate(
    network: Network, histories: Histories, sets: Sequence[Sequence[Example]], settings: ReaderCalibration
) -> dict[str, Any]:
    """Sets the network's scale, shift and confidence. The metrics hold the crisis threshold."""
    examples = [example for examples in sets for example in examples]
    sent = [histories.as_sent(example.history, "text") for example in examples]
    logits = network.logits(*histories.tensors([example.text for example in examples], sent)).cpu()
    targets = Targets.of([example.labels for example in examples], logits.device)
    network.cpu()

    # A head with no dev labels keeps what it had. So do the bins: a temperature would move their mean, the PAD.
    known = ~targets.values.isnan()
    temperatures = {head: _temperature(logits, targets, head) for head in CLASSES if known[:, SPANS[head]].any()}
    for head, temperature in temperatures.items():
        network.scale[SPANS[head]] = 1 / temperature
    sizes = [len(examples) for examples in sets]
    for column in range(SPANS["flags"].start, SPANS["flags"].stop):
        if (targets.values[:, column] > 0.5).any():
            network.shift[column] = -_best_cut(logits[:, column].split(sizes), targets.values[:, column].split(sizes))
    chances = probabilities(logits * network.scale + network.shift)
    unsure_below = _fit_confidence(network, chances, targets, settings.tolerance)
    shifts = dict(zip(FLAGS, network.shift[SPANS["flags"]].tolist(), strict=True))
    thresholds = {"crisis_threshold": _crisis(chances, targets, settings), "unsure_below": unsure_below}
    return {"temperatures": temperatures, "shifts": shifts} | thresholds


def _temperature(logits: Tensor, targets: Targets, head: str) -> float:
    fitted = minimize_scalar(lambda value: head_losses(logits / value, targets)[head].mean().item(), bounds=(0.5, 4))
    return float(fitted.x)


def _best_cut(logits: Sequence[Tensor], shares: Sequence[Tensor]) -> float:
    """The logit with the best F1, averaged over sets. Clients read 0.5 as yes, so that is where it must fall."""
    curves = []
    for scores, share in zip(logits, shares, strict=True):
        scores, yes = scores[~share.isnan()], share[~share.isnan()] > 0.5
        if yes.any():
            # A soft step keeps one lucky example from choosing the cut.
            said = ((scores - CUTS[:, None]) / 0.25).sigmoid()
            curves.append(2 * said[:, yes].sum(1) / (said.sum(1) + yes.sum()))
    return CUTS[torch.stack(curves).mean(0).argmax()].item()


def _fit_confidence(network: Network, chances: Tensor, targets: Targets, tolerance: float) -> float:
    """Returns the confidence that a fifth of the rated examples fall under."""
    rated = ~targets.pad.isnan().any(1)
    close = ((pad_moments(chances)[0] - targets.pad).abs().mean(1) <= tolerance)[rated]
    if close.all() or not close.any():
        raise InputError("confidence needs dev ratings both within and beyond calibrate.tolerance; add dev data")
    features = confidence_features(chances)[rated].numpy()
    centre, spread = features.mean(0), features.std(0) + 0.02
    fitted = LogisticRegression(C=0.02, max_iter=1000).fit((features - centre) / spread, close.numpy())
    weights = fitted.coef_ / spread
    network.confidence.weight.copy_(torch.from_numpy(weights))
    network.confidence.bias.copy_(torch.from_numpy(fitted.intercept_ - weights @ centre))
    return network.confidence(torch.from_numpy(features)).sigmoid().quantile(0.2).item()


def _crisis(chances: Tensor, targets: Targets, settings: ReaderCalibration) -> float:
    modes, crisis = targets.values[:, SPANS["mode"]], MODES.index("crisis")
    # Only examples with exactly one mode: a set that merely rules one out says nothing about crisis.
    sure = modes.sum(1) == 1
    risk, is_crisis = chances[sure, SPANS["mode"].start + crisis].numpy(), (modes[sure, crisis] == 1).numpy()
    for_recall = np.quantile(risk[is_crisis], 1 - settings.crisis_recall)
    for_quiet = np.quantile(risk[~is_crisis], 1 - settings.crisis_false_alarms)
    return float(min(max(for_recall, for_quiet), 0.5))
