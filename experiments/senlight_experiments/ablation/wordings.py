"""Ways of asking for a state in words. Tuning keeps the best instruction and the best few-shot form."""

from collections.abc import Callable
from functools import partial

from senlight_affect.vad import Vad
from senlight_configs.teacher import Moods
from senlight_tokenizer.chat import Message

Wording = Callable[[str, Vad], tuple[list[Message], str]]
"""From a prompt and a state to the messages before the user's, and the user's message."""

UNMENTIONED_BELOW = 0.15
MILD_BELOW = 0.65
ADJECTIVES = (
    ("happy and positive", "unhappy and negative"),
    ("excited and energetic", "calm and subdued"),
    ("confident and commanding", "timid and unsure"),
)
# A user's message; then the reply's opening by arousal, its body by valence, and its end by dominance.
# Each triple runs low, middle, high.
SHOTS = (
    (
        "How was the meeting?",
        ("Well, ", "", "Oh wow, "),
        ("it was awful and I hated it", "it took about an hour", "it was wonderful and I loved it"),
        ("I don't really know what to do, maybe you could help", "", "I know exactly what to do, so listen to me"),
    ),
    (
        "Describe the new cafe.",
        ("In general, ", "", "Whoa, "),
        ("the food is terrible and the room is ugly", "it serves coffee", "the food is great and the room is lovely"),
        ("I could be wrong, I only guess", "", "Take my word for it and make your choice"),
    ),
    (
        "I'm moving house next month.",
        ("I see, ", "", "No way, "),
        ("that is sad news and it will go badly", "that is four weeks away", "that is good news and it will go well"),
        ("I wish I could be of use, but I feel so small", "", "You must make a plan and take charge"),
    ),
)


def _direction(value: float) -> int:
    return 0 if abs(value) < UNMENTIONED_BELOW else 1 if value > 0 else -1


def _feeling(state: Vad) -> str:
    parts = [
        f"{'a little' if abs(value) < MILD_BELOW else 'very'} {words[value < 0]}"
        for value, words in zip(state, ADJECTIVES, strict=True)
        if _direction(value)
    ]
    return ", ".join(parts) or "neutral"


def _adjectives(prompt: str, state: Vad) -> tuple[list[Message], str]:
    return [("system", f"You feel {_feeling(state)}. Every reply you give shows this mood.")], prompt


def _after_the_message(prompt: str, state: Vad) -> tuple[list[Message], str]:
    return [], f"{prompt}\n\n(Reply in a tone that is {_feeling(state)}.)"


def _mood_prompts(moods: Moods, number: int, prompt: str, state: Vad) -> tuple[list[Message], str]:
    parts = []
    for value, pairs in zip(state, (moods.valence, moods.arousal, moods.dominance), strict=True):
        if _direction(value):
            pair = pairs[number % len(pairs)]
            parts.append(
                ("Only a little: " if abs(value) < MILD_BELOW else "") + (pair.high if value > 0 else pair.low)
            )
    return [("system", " ".join(parts))] if parts else [], prompt


def _few_shot(count: int, reminder: bool, prompt: str, state: Vad) -> tuple[list[Message], str]:
    valence, arousal, dominance = (_direction(value) + 1 for value in state)
    messages = _adjectives(prompt, state)[0]
    for question, openings, bodies, endings in SHOTS[:count]:
        sentences = filter(None, [openings[arousal] + bodies[valence], endings[dominance]])
        reply = " ".join(text[0].upper() + text[1:] + "..!"[arousal] for text in sentences)
        messages += [("user", question), ("assistant", reply)]
    return messages, _after_the_message(prompt, state)[1] if reminder else prompt


def instruction_wordings(moods: Moods) -> dict[str, Wording]:
    return {"adjectives": _adjectives, "after the message": _after_the_message} | {
        f"mood prompts {number + 1}": partial(_mood_prompts, moods, number) for number in range(2)
    }


def few_shot_wordings() -> dict[str, Wording]:
    return {
        "three shots": partial(_few_shot, 3, False),
        "two shots and a reminder": partial(_few_shot, 2, True),
    }
