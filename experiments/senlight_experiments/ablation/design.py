"""Which prompt is asked in which state."""

from collections.abc import Sequence
from dataclasses import dataclass

from senlight_affect.vad import Vad
from senlight_injection.sampling import derive_seed


@dataclass(frozen=True)
class Cell:
    prompt: str
    state: Vad
    seed: int
    """The same in every arm, so that arms differ by their steering and not by their luck."""


def factorial_cells(prompts: Sequence[str], levels: Sequence[float], blocks_per_prompt: int, seed: int) -> list[Cell]:
    """The grid of states, dealt out to the prompts in balanced blocks.

    Each block holds every level of every axis once, so no prompt's own mood is confounded with a state. With n
    levels, any n consecutive blocks make the axes uncorrelated (for odd n), and n * n cover the grid exactly.
    """
    n, cells = len(levels), []
    for place, prompt in enumerate(prompts):
        for block in range(place * blocks_per_prompt, (place + 1) * blocks_per_prompt):
            for step in range(n):
                state = Vad(levels[step], levels[(step + block) % n], levels[(step - block + block // n) % n])
                cells.append(Cell(prompt, state, derive_seed(seed, prompt, state)))
    return cells
