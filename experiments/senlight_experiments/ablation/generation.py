"""`senlight generate`: one arm, one state, any number of prompts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

from senlight_affect.vad import Vad
from senlight_configs.schema import Sampling
from senlight_experiments.ablation.design import Cell
from senlight_experiments.ablation.rivals import TunedArms
from senlight_experiments.ablation.trials import Bench
from senlight_injection.sampling import derive_seed
from senlight_injection.storage import load_base_of


def generate_replies(
    prompts: Sequence[str], state: Vad, arm_name: str, folder: Path, base: str | None, sampling: Sampling, seed: int
) -> Iterator[tuple[str, str]]:
    """Each prompt with its reply, in order. A reply does not depend on the other prompts; a repeat gets a new one."""
    bench = Bench(*load_base_of(folder, base), sampling)
    arm = TunedArms(bench, folder)[arm_name]
    repeats: Counter[str] = Counter()
    cells = []
    for prompt in prompts:
        cells.append(Cell(prompt, state, derive_seed(seed, prompt, repeats[prompt])))
        repeats[prompt] += 1
    bench.check_fits(arm, cells)
    with tqdm(total=len(cells), unit="reply", delay=5, leave=False) as progress:
        for start in range(0, len(cells), 2 * sampling.batch_size):
            chunk = cells[start : start + 2 * sampling.batch_size]
            yield from zip((cell.prompt for cell in chunk), bench.texts(bench.replies(arm, chunk)), strict=True)
            progress.update(len(chunk))
