"""The classes that a message is labelled with. Their order is part of a trained reader."""

FAMILIES = ("happy", "affectionate", "calm", "amused", "sad", "anxious", "angry", "wronged", "neutral")
MODES = ("empathy", "analysis", "boundary", "crisis", "task")
PLUTCHIK = ("joy", "trust", "fear", "surprise", "sadness", "disgust", "anger", "anticipation")
SUBTEXTS = (*PLUTCHIK, "passive_aggressive", "sarcastic", "none")
INTENTS = (
    "venting",
    "seeking_comfort",
    "seeking_validation",
    "advice",
    "sharing",
    "question",
    "request",
    "small_talk",
    "thanks",
    "apology",
    "disagreement",
    "guilt_trip",
    "pressure",
    "insult",
)
CLASSES = {"family": FAMILIES, "mode": MODES, "subtext": SUBTEXTS, "intent": INTENTS}
"""Heads that choose one class."""

NOULS = ("directed_at_me", "suppressed")
"""The protocol's name for its yes/no judgements."""
EKMAN = ("anger", "disgust", "fear", "joy", "sadness", "surprise", "neutral")
FLAGS = (*NOULS, *EKMAN)
"""Heads that answer yes or no. A message can have several Ekman emotions."""
