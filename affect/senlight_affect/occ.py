"""The protocol's 22 OCC emotions, ranked by distance from a PAD.

The centroids are those of Vibrato 0.1.1 (MIT): means of one LLM's ratings of messages it wrote, not human norms.
"""

import math
from collections.abc import Sequence
from typing import Any

CENTROIDS = (
    ("admiration", "钦佩", (0.757, 0.565, -0.267)),
    ("disappointment", "失望", (-0.649, 0.095, -0.353)),
    ("disliking", "轻度反感", (-0.382, 0.230, -0.082)),
    ("distress", "苦恼", (-0.565, 0.110, -0.454)),
    ("fear", "担忧", (-0.589, 0.590, -0.609)),
    ("fears_confirmed", "应验", (-0.670, 0.183, -0.461)),
    ("gloating", "幸灾乐祸", (0.770, 0.557, 0.422)),
    ("gratification", "欣慰", (0.790, 0.345, 0.442)),
    ("happy_for", "为你高兴", (0.816, 0.602, 0.235)),
    ("hate", "厌恶", (-0.686, 0.453, -0.024)),
    ("hope", "期待", (0.695, 0.580, 0.089)),
    ("joy", "喜悦", (0.854, 0.657, 0.449)),
    ("liking", "好感", (0.723, 0.405, 0.104)),
    ("love", "喜爱", (0.732, 0.454, -0.161)),
    ("pity", "心疼", (-0.513, 0.246, -0.276)),
    ("pride", "骄傲", (0.805, 0.610, 0.656)),
    ("relief", "释然", (0.738, 0.085, 0.261)),
    ("remorse", "懊悔", (-0.675, 0.296, -0.526)),
    ("reproach", "责备", (-0.633, 0.478, 0.215)),
    ("resentment", "怨恨", (-0.681, 0.523, -0.403)),
    ("satisfaction", "满意", (0.749, 0.298, 0.381)),
    ("shame", "羞愧", (-0.688, 0.554, -0.718)),
)


def ranked_occ(pad: Sequence[float]) -> list[dict[str, Any]]:
    """Nearest first. The protocol sorts by the rounded distance, and ties keep the table's order."""
    distances = [(round(4 * math.dist(pad, centroid), 3), name, chinese) for name, chinese, centroid in CENTROIDS]
    distances.sort(key=lambda entry: entry[0])
    return [{"id": name, "zh": chinese, "d": d, "rank": rank} for rank, (d, name, chinese) in enumerate(distances, 1)]
