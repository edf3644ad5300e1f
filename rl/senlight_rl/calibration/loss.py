"""The divergence between the guided teacher and the injected model, which sees no mood prompt."""

from collections.abc import Sequence

import torch
from torch import nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from senlight_configs.training import TrainConfig
from senlight_injection.decoder import to_logits
from senlight_injection.guidance import repeating_tokens, token_weights, with_word_bias
from senlight_rl.calibration.examples import Example


class Distillation(nn.Module):
    """A module, so that distributed training can wrap it while the output head runs on reply tokens only."""

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, config: TrainConfig) -> None:
        super().__init__()
        self.model = model
        self.reverse_share = config.calibrate.reverse_kl_share
        self.repeat_penalty = config.teacher.repeat_penalty
        self.mood_gain = torch.tensor(config.teacher.mood_gain)
        self.word_bias = torch.tensor(config.teacher.word_gain).to(model.device)[:, None] * token_weights(
            model, tokenizer
        )

    def forward(self, examples: Sequence[Example]) -> torch.Tensor:
        """The KL divergence, summed over reply tokens."""
        device = self.model.device
        rows = [torch.cat([example.prompt, example.reply[:-1]]) for example in examples]
        # Padding is on the right, where a causal model never looks, so no mask is needed.
        hidden = self.model.base_model(
            input_ids=nn.utils.rnn.pad_sequence(rows, batch_first=True).to(device),
            affect=torch.stack([example.state for example in examples]),
            use_cache=False,
        ).last_hidden_state
        on_replies = [hidden[i, len(example.prompt) - 1 : len(rows[i])] for i, example in enumerate(examples)]
        student = to_logits(self.model, torch.cat(on_replies)).log_softmax(-1)
        teacher, reverse = self._teacher(examples), self.reverse_share
        return (((1 - reverse) * teacher.exp() - reverse * student.exp()) * (teacher - student)).sum()

    @torch.no_grad()
    def _teacher(self, examples: Sequence[Example]) -> torch.Tensor:
        """Log-probabilities at each reply token, from the cached hidden states."""
        device = self.model.device
        guided = [e.plain + torch.einsum("a,atw->tw", self.mood_gain * e.state, e.directions) for e in examples]
        states = torch.cat([e.state.expand(len(e.reply), -1) for e in examples]).to(device)
        previous = torch.cat([part for e in examples for part in (e.prompt[-1:], e.reply[:-1])]).to(device)
        logits = with_word_bias(to_logits(self.model, torch.cat(guided).to(device)), states @ self.word_bias, previous)
        histories = (e.reply[:length].tolist() for e in examples for length in range(len(e.reply)))
        for row, history, level in zip(logits, histories, states.abs().amax(1), strict=True):
            row[repeating_tokens(history)] -= self.repeat_penalty * level
        return logits.log_softmax(-1)
