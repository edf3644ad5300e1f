"""The reader's speed through Python, the command line and HTTP."""

import http.client
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import count, cycle
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel

from senlight.server.guards import KEY_VARIABLES
from senlight_configs.hub import load_pretrained
from senlight_corpora.prompt_sets import read_prompts
from senlight_experiments.benchmarks.timing import race
from senlight_reader.reader import Reader

COMMAND = [sys.executable, "-m", "senlight_cli"]
MESSAGES = "messages/s"


def reader_benchmarks(folder: Path) -> Iterator[dict[str, Any]]:
    reader = Reader(folder)
    spec, texts = reader.manifest.reader, read_prompts("chat-train")
    backbone, tokenizer = load_pretrained(AutoModel, spec.backbone, revision=spec.revision)

    @torch.inference_mode()
    def bare_backbone(batch: list[str]) -> None:
        backbone(**tokenizer([spec.prefix + text for text in batch], padding=True, return_tensors="pt"))

    def each(read: Callable[[str], Any]) -> Callable[[], Any]:
        """Ten messages a call, the same for both sides: after fewer, one side's idle threads would slow the other."""
        upcoming = cycle(texts)
        return lambda: [read(next(upcoming)) for _ in range(10)]

    def whole(text: str) -> str:
        return json.dumps(reader.read(text).response())

    name = "one chat message, text to JSON, against the bare backbone in PyTorch"
    yield race(name, 10, each(whole), each(lambda text: bare_backbone([text])), 9, MESSAGES)
    yield race(
        f"{len(texts)} messages, against the bare backbone in batches of 32",
        len(texts),
        lambda: [json.dumps(reading.response()) for reading in reader.read_many(texts)],
        lambda: [bare_backbone(texts[start : start + 32]) for start in range(0, len(texts), 32)],
        1,
        MESSAGES,
    )
    name = "a turn after 200 messages, against one after 2"
    yield race(name, 10, each(_talker(reader, texts[:200])), each(_talker(reader, texts[:2])), 9, MESSAGES)
    with _served(folder) as post:
        yield race("one chat message over HTTP, against Python", 10, each(post), each(whole), 9, MESSAGES)

    start = partial(subprocess.run, check=True, capture_output=True)
    loads_backbone = (
        "import sys, transformers; transformers.AutoModel.from_pretrained(sys.argv[1], revision=sys.argv[2])"
    )
    ours = partial(start, [*COMMAND, "read", "--model", str(folder), texts[0]])
    row = race(
        "", 1, ours, partial(start, [sys.executable, "-c", loads_backbone, spec.backbone, spec.revision or "main"]), 3
    )
    name = "`senlight read` from start to finish, against loading the backbone in PyTorch"
    yield {"name": name, "unit": "s"} | {key: 1 / row[key] for key in ("ours", "baseline", "ratio")}


def _talker(reader: Reader, earlier: list[str]) -> Callable[[str], Any]:
    """Each turn brings one reply that the reader has not seen."""
    history, turns = [{"role": "user", "message": text} for text in earlier], count()

    def turn(text: str) -> None:
        reply = {"role": "assistant", "message": f"Tell me more about part {next(turns)} of {len(earlier)}."}
        reader.read([*history, reply, {"role": "user", "message": text}])

    return turn


@contextmanager
def _served(folder: Path) -> Iterator[Callable[[str], Any]]:
    keyless = {name: value for name, value in os.environ.items() if name not in KEY_VARIABLES}
    command = [*COMMAND, "serve", "--port", "0", "--reader", str(folder)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=keyless) as server:
        try:
            address = next(line for line in server.stderr or () if line.startswith("Serving")).split("//")[1].strip()
            with closing(http.client.HTTPConnection(address)) as connection:

                def post(text: str) -> Any:
                    body = json.dumps({"messages": [{"role": "user", "message": text}]}).encode()
                    connection.request("POST", "/v1/affect/score", body, {"Content-Type": "application/json"})
                    return json.loads(connection.getresponse().read())["pad"]

                yield post
        finally:
            server.terminate()
