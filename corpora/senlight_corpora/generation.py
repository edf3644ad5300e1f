"""Synthesis and labelling as resumable jobs: each answer is kept as it comes, and the output appears only whole."""

import json
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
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
from senlight_corpora.prompt_sets import digest

Record = dict[str, Any]


def synthesise(endpoint: Endpoint, scenarios: Sequence[str], count: int, turns: int, language: str, out: Path) -> None:
    """`count` conversations for each scenario, one message a row, ready for `label`."""
    jobs = {
        f"scenario {place}, conversation {number}": partial(_conversation, endpoint, scenario, turns, language, number)
        for place, scenario in enumerate(dict.fromkeys(scenarios), 1)
        for number in range(1, count + 1)
    }
    _run(jobs, endpoint, out, "writing")


def label(endpoint: Endpoint, source: Path, column: str | None, out: Path) -> None:
    """Every row of `source`, with the teacher's labels on the scale 1 to 9 in place of any that it had."""
    histories: dict[str, list[Message]] = defaultdict(list)
    jobs = {}
    for turn in read_turns(source, column):
        history = histories[turn.conversation] if turn.conversation else []
        history.append(turn.message)
        kept = {name: cell for name, cell in turn.original.items() if name.strip().lower() not in LABEL_COLUMNS}
        jobs[turn.where] = partial(_labelled, endpoint, history[-HISTORY - 1 :], kept)
    _run(jobs, endpoint, out, "labelling")


def _conversation(endpoint: Endpoint, scenario: str, turns: int, language: str, number: int) -> list[Record]:
    exchanges = teacher.write_conversation(endpoint, scenario, turns, language, number)
    # Named by its content, so that the files of several runs can be joined.
    name = f"{digest([scenario, repr(exchanges)])}-{number}"
    shared = {"scenario": scenario, "conversation": name, "written_by": endpoint.model}
    return [shared | {"role": role, "text": text} for exchange in exchanges for role, text in exchange]


def _labelled(endpoint: Endpoint, messages: list[Message], cells: Record) -> list[Record]:
    return [cells | teacher.rate(endpoint, messages) | {"labelled_by": endpoint.model}]


def _run(jobs: Mapping[str, partial[list[Record]]], endpoint: Endpoint, out: Path, verb: str) -> None:
    if out.exists():
        raise InputError(f"{out} exists; choose another --out")
    if out.suffix != ".jsonl":
        raise InputError(f"the output is JSON Lines, so name it {out.with_suffix('.jsonl').name}")
    if not jobs:
        raise InputError("the input has no rows")
    kept = out.with_name(f"{out.name}.parts")
    # Named by what was asked, so that after a change to the input no old answer is taken for a new question.
    parts = {name: kept / digest([endpoint.model, ascii(job.args[1:])]) for name, job in jobs.items()}
    missing = {part: name for name, part in parts.items() if not part.exists()}

    def attempt(part: Path, name: str) -> str | None:
        try:
            write_json(part, jobs[name]())
        except BadAnswer as error:
            return f"{name}: {error}"
        return None

    pool = ThreadPoolExecutor(endpoint.workers)
    try:
        outcomes = pool.map(attempt, missing, missing.values())
        failures = list(filter(None, tqdm(outcomes, verb, len(jobs), initial=len(jobs) - len(missing))))
    finally:
        pool.shutdown(cancel_futures=True)
    if failures:
        raise InputError(
            f"{len(failures)} of {len(jobs)} failed, first {failures[0]}. "
            "The other answers are kept: run again, or first change or remove what failed"
        )
    records = (record for part in parts.values() for record in json.loads(read_text(part)))
    write_text(out, "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))
    shutil.rmtree(kept)
