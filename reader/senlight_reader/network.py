"""The reader's network. A message is encoded alone; history and state then add a correction to its logits."""

import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor, nn
from transformers import PreTrainedModel

from senlight_affect.contract import HISTORY
from senlight_affect.labels import FLAGS
from senlight_affect.scale import COORDINATES
from senlight_configs.reader import ReaderSpec
from senlight_reader.inputs import HAS_TEXT, SLOT_WIDTH
from senlight_reader.outputs import BINS, DISTRIBUTIONS, LOGITS, SPANS

CONFIDENCE_FEATURES = 9 + SPANS["flags"].start - BINS.stop + len(FLAGS)


def probabilities(logits: Tensor) -> Tensor:
    distributions = [logits[..., SPANS[head]].softmax(-1) for head in DISTRIBUTIONS]
    return torch.cat([*distributions, logits[..., SPANS["flags"]].sigmoid()], -1)


def pad_moments(chances: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and variance of each axis's bins, [..., 3]."""
    bins, coordinates = chances[..., BINS].unflatten(-1, (3, -1)), chances.new_tensor(COORDINATES.tolist())
    mean = (bins * coordinates).sum(-1)
    return mean, (bins * (coordinates - mean[..., None]).square()).sum(-1)


def confidence_features(chances: Tensor) -> Tensor:
    mean, variance = pad_moments(chances)
    return torch.cat([mean, mean.abs(), variance.sqrt(), chances[..., BINS.stop :]], -1)


class MessageEncoder(nn.Module):
    def __init__(self, backbone: PreTrainedModel, spec: ReaderSpec) -> None:
        super().__init__()
        self.backbone = backbone.requires_grad_(False)
        # The pooler is never read, and an adapter without a gradient would stall training on several processes.
        if getattr(backbone, "pooler", None) is not None:
            backbone.pooler = None
        if spec.lora_rank:
            linear = [name for name, module in backbone.named_modules() if isinstance(module, nn.Linear)]
            inject_adapter_in_model(
                LoraConfig(r=spec.lora_rank, lora_alpha=spec.lora_rank, target_modules=linear), backbone
            )
        width = backbone.config.hidden_size
        self.mean_norm, self.peak_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.project = nn.Sequential(nn.Dropout(0.1), nn.Linear(2 * width, spec.message_width), nn.GELU())

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Tensor:
        """[batch, tokens] to [batch, message_width]. The peak keeps one telling phrase from being averaged away."""
        hidden = self.backbone(input_ids=ids, attention_mask=mask).last_hidden_state
        if mask is None:
            mean, peak = hidden.mean(1), hidden.amax(1)
        else:
            mean = (hidden * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
            peak = hidden.masked_fill(mask[..., None] == 0, -torch.inf).amax(1)
        return self.project(torch.cat([self.mean_norm(mean), self.peak_norm(peak)], -1))


class Heads(nn.Module):
    """Every head at once, all zero to begin with."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, LOGITS + 3)
        nn.init.zeros_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)

    def forward(self, vectors: Tensor) -> Tensor:
        raw = self.linear(vectors)
        # One number an axis tilts all its bins, so the order of the bins need not be learnt.
        tilt = raw[..., LOGITS:, None] * raw.new_tensor((4 * COORDINATES).tolist())
        return torch.cat([raw[..., BINS] + tilt.flatten(-2), raw[..., BINS.stop : LOGITS]], -1)


class Context(nn.Module):
    """The target attends to its history. Each slot is a message's vector, its own reading and its state."""

    def __init__(self, spec: ReaderSpec) -> None:
        super().__init__()
        width = spec.context_width
        self.vector = nn.Sequential(nn.Dropout(0.2), nn.Linear(spec.message_width, width))
        self.reading = nn.Linear(LOGITS, width)
        self.state = nn.Linear(SLOT_WIDTH, width)
        self.position = nn.Parameter(torch.randn(HISTORY + 1, width) * 0.3)
        self.slot = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Dropout(0.1))
        self.query, self.key = nn.Linear(width, width), nn.Linear(width, width)
        self.mix = nn.Sequential(nn.Linear(2 * width, 2 * width), nn.GELU(), nn.Dropout(0.1))
        self.gate = nn.Sequential(nn.GELU(), nn.Linear(width, 1))
        self.heads = Heads(2 * width)

    def forward(self, vectors: Tensor, readings: Tensor, state: Tensor) -> Tensor:
        """Each input is [batch, HISTORY + 1, ...], with the target last."""
        has_text = torch.cat([state[:, :-1, HAS_TEXT], torch.ones_like(state[:, -1:, 0])], 1)[..., None]
        content = has_text * (self.vector(vectors) + self.reading(readings))
        slots = self.slot(content + self.state(state) + self.position)
        filled = state.abs().sum(-1) > 0
        target, earlier = slots[:, -1], slots[:, :-1]
        keys, values = (part.unflatten(-1, (4, -1)) for part in (self.key(earlier), earlier))
        scores = (self.query(target).unflatten(-1, (4, -1))[:, None] * keys).sum(-1) / keys.shape[-1] ** 0.5
        weights = scores.masked_fill(~filled[:, :-1, None], -1e4).softmax(1)
        heard = (weights[..., None] * values).sum(1).flatten(1)
        # The gate sees only the target's text: a message that is plain stays so, however long the quarrel before.
        gate = self.gate(content[:, -1]).sigmoid() * filled[:, :-1].any(1, keepdim=True)
        return gate * self.heads(self.mix(torch.cat([target, heard], -1)))


class Network(nn.Module):
    scale: Tensor
    shift: Tensor

    def __init__(self, backbone: PreTrainedModel, spec: ReaderSpec) -> None:
        super().__init__()
        self.encoder = MessageEncoder(backbone, spec)
        self.heads = Heads(spec.message_width)
        self.context = Context(spec)
        self.confidence = nn.Linear(CONFIDENCE_FEATURES, 1)
        self.register_buffer("scale", torch.ones(LOGITS))
        self.register_buffer("shift", torch.zeros(LOGITS))

    def logits(self, vector: Tensor, history: Tensor, state: Tensor) -> Tensor:
        """Before calibration. With no history they are exactly the message's own."""
        vectors = torch.cat([history, vector[:, None]], 1)
        alone = self.heads(vectors)
        return alone[:, -1] + self.context(vectors, probabilities(alone), state)

    def forward(self, ids: Tensor, history: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Unpadded ids to each message's vector, for the cache, and its probabilities followed by confidence."""
        vector = self.encoder(ids)
        chances = probabilities(self.logits(vector, history, state) * self.scale + self.shift)
        return vector, torch.cat([chances, self.confidence(confidence_features(chances)).sigmoid()], -1)
