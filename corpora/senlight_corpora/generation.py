"""Synthesis and labelling as resumable jobs: each answer is kept as it comes, and the output appears only whole."""

import hashlib
import json
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from senlight_affect.contract import HISTORY
from senlight_affect.errors import InputError
from senlight_affect.messages import Message
from senlight_configs.files import read_text, write_json, write_text
from senlight_corpora import teacher
from senlight_corpora.endpoint import BadAnswer, Endpoint
from senlight_corpora.labelled import LABEL_COLUMNS, read_turns

Record = dict[str, Any]


def synthesise(endpoint: Endpoint, scenarios: Sequence[str], count: int, turns: int, language: str, out: Path) -> None:
    """`count` conversations for each scenario, one message a row, ready for `label`."""
    briefs = [scenario for scenario in scenarios for _ in range(count)]
    jobs = [partial(_conversation, endpoint, brief, turns, language, number) for number, brief in enumerate(briefs, 1)]
    _run(jobs, endpoint, out, "writing")


def label(endpoint: Endpoint, source: Path, column: str | None, out: Path) -> None:
    """Every row of `source`, with the teacher's labels on the scale 1 to 9 in place of any that it had."""
    histories: dict[str, list[Message]] = defaultdict(list)
    jobs = []
    for turn in read_turns(source, column):
        history = histories[turn.conversation] if turn.conversation else []
        history.append(turn.message)
        kept = {name: cell for name, cell in turn.cells.items() if name and name not in LABEL_COLUMNS}
        jobs.append(partial(_labelled, endpoint, history[-HISTORY - 1 :], kept))
    _run(jobs, endpoint, out, "labelling")


def _conversation(endpoint: Endpoint, scenario: str, turns: int, language: str, number: int) -> list[Record]:
    shared = {"scenario": scenario, "conversation": number, "written_by": endpoint.model}
    exchanges = teacher.write_conversation(endpoint, scenario, turns, language, number)
    return [shared | {"role": role, "text": text} for exchange in exchanges for role, text in exchange]


def _labelled(endpoint: Endpoint, messages: list[Message], cells: Record) -> list[Record]:
    return [cells | teacher.rate(endpoint, messages) | {"labelled_by": endpoint.model}]


def _run(jobs: Sequence[partial[list[Record]]], endpoint: Endpoint, out: Path, verb: str) -> None:
    if out.exists():
        raise InputError(f"{out} exists; choose another --out")
    if out.suffix != ".jsonl":
        raise InputError(f"the output is JSON Lines, so name it {out.with_suffix('.jsonl').name}")
    if not jobs:
        raise InputError("the input has no rows")
    kept = out.with_name(f"{out.name}.parts")
    # Named by what was asked, so that after a change to the input no old answer is taken for a new question.
    parts = [kept / hashlib.sha256(repr((endpoint.model, job.args[1:])).encode()).hexdigest() for job in jobs]
    missing = {part: job for part, job in zip(parts, jobs, strict=True) if not part.exists()}
    pool = ThreadPoolExecutor(endpoint.workers)
    try:
        outcomes = pool.map(_attempt, missing.values(), missing)
        failures = list(filter(None, tqdm(outcomes, verb, len(jobs), initial=len(jobs) - len(missing))))
    finally:
        pool.shutdown(cancel_futures=True)
    if failures:
        first = min(number for number, part in enumerate(parts, 1) if not part.exists())
        raise InputError(
            f"{len(failures)} of {len(jobs)} failed, first number {first}: {failures[0]}. "
            "The rest are kept: run again, or change those inputs"
        )
    records = (record for part in parts for record in json.loads(read_text(part)))
    write_text(out, "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))
    shutil.rmtree(kept)


def _attempt(job: Callable[[], list[Record]], part: Path) -> str | None:
    try:
        write_json(part, job())
    except BadAnswer as error:
        return str(error)
    return None
