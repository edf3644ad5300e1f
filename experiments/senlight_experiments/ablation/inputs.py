"""Reads and checks what an ablation names. It needs no torch, so bad input is refused at once."""

from dataclasses import dataclass

from senlight_affect.errors import InputError
from senlight_configs.ablation import AblationConfig
from senlight_configs.model_folders import model_folder, weights_digest
from senlight_corpora.prompt_sets import digest, pooled_prompts, read_prompts
from senlight_corpora.questions import Question, read_questions
from senlight_corpora.seen import fingerprint, read_seen

FEWEST_PROMPTS = 3


@dataclass(frozen=True)
class Inputs:
    prompts: list[str]
    left_out: list[str]
    """Prompts that the model was trained or tuned on."""
    by_source: dict[str, list[str]]
    questions: list[Question]
    digests: dict[str, str]


def read_inputs(config: AblationConfig) -> Inputs:
    folders = [model_folder(name) for name in (config.model, *config.variants.values())]
    seen, asked = set().union(*map(read_seen, folders)), pooled_prompts(config.prompts)
    prompts = [prompt for prompt in asked if fingerprint(prompt) not in seen]
    if len(prompts) < FEWEST_PROMPTS:
        raise InputError(
            f"an ablation needs at least {FEWEST_PROMPTS} different prompts that the model was not trained or "
            f"tuned on; {', '.join(source.source for source in config.prompts)} gives {len(prompts)}"
        )
    questions = read_questions(config.questions.source, config.questions.limit)
    digests = {
        "prompts": digest(prompts),
        "questions": digest(question.model_dump_json() for question in questions),
        "weights": digest(map(weights_digest, folders)),
    }
    by_source = {source.source: read_prompts(source.source, source.limit) for source in config.prompts}
    return Inputs(prompts, [prompt for prompt in asked if fingerprint(prompt) in seen], by_source, questions, digests)
