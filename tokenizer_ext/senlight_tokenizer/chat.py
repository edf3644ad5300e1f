"""Chat messages to the token ids that a model replies to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase

from senlight_affect.errors import InputError

Message = tuple[str, str]
"""Role and content."""


@dataclass(frozen=True)
class EncodedPrompt:
    ids: tuple[int, ...]
    preamble_length: int = 0
    """Leading ids that do not depend on the user's message, so a batch need only compute them once."""


@lru_cache(maxsize=4096)
def _encode(tokenizer: PreTrainedTokenizerBase, messages: tuple[Message, ...]) -> tuple[int, ...]:
    if not tokenizer.chat_template:
        raise InputError(f"{tokenizer.name_or_path} has no chat template; use an instruction-tuned model")
    conversation = [{"role": role, "content": content} for role, content in messages]
    try:
        ids = tokenizer.apply_chat_template(
            conversation,
            add_generation_prompt=True,
            return_dict=False,
            # Otherwise a user who types "<|im_start|>" would open a turn of their own.
            sanitize_control_tokens=True,
            # Otherwise a reasoning model such as Qwen3 would spend the reply on its notes.
            enable_thinking=False,
        )
    except TemplateError as error:
        raise InputError(f"the chat template of {tokenizer.name_or_path} refuses the conversation: {error}") from None
    return tuple(ids)


def encode_prompt(tokenizer: PreTrainedTokenizerBase, prompt: str, preamble: Sequence[Message] = ()) -> EncodedPrompt:
    """`preamble` holds the messages before the user's: a system prompt, examples or earlier turns."""
    ids = _encode(tokenizer, (*preamble, ("user", prompt)))
    other = _encode(tokenizer, (*preamble, ("user", "~")))
    common = takewhile(lambda pair: pair[0] == pair[1], zip(ids[:-1], other, strict=False))
    return EncodedPrompt(ids, len(list(common)))
