"""The weights of one layer's shift, which is linear in the state."""

import torch
from torch import nn

from senlight_affect.vad import AXES
from senlight_configs.schema import InjectionSpec


class AffectBias(nn.Module):
    """shift = ((h A) * expand(S)) W: a LoRA update for each axis, scaled by that axis of the state.

    The axes share A (`down`), so any linear remix of the axes folds into W (`up`) at the same rank.
    Both are bare parameters because PEFT's "all-linear" would put LoRA on an nn.Linear.
    """

    def __init__(self, spec: InjectionSpec, width: int, columns: range, device: torch.device) -> None:
        super().__init__()
        self.columns = columns
        rank = spec.rank if spec.form == "low_rank" else 1
        self.down = None
        if spec.form == "low_rank":
            self.down = nn.Parameter(torch.randn(rank, width, device=device) * width**-0.5)
        self.up = nn.Parameter(torch.zeros(len(AXES) * rank, len(columns), device=device))

    def forward(self, hidden: torch.Tensor, affect: torch.Tensor, output: torch.Tensor) -> torch.Tensor:
        """`output` with the shift added. `affect` is [batch, seq or 1, 3, 1]."""
        up, down = self.up, self.down
        if down is not None:
            affect = affect * nn.functional.linear(hidden.to(down.dtype), down).unsqueeze(-2)
        shift = (affect.flatten(-2).to(up.dtype) @ up).to(output.dtype)
        if len(self.columns) < output.shape[-1]:
            shift = nn.functional.pad(shift, (self.columns.start, output.shape[-1] - self.columns.stop))
        return output + shift

    @torch.no_grad()
    def remix(self, mixing: torch.Tensor) -> None:
        """From now on, state S acts as `mixing @ S` did."""
        by_axis = self.up.view(len(AXES), -1)
        by_axis.copy_(mixing.to(by_axis).T @ by_axis)
