"""Run folders: a config, its provenance and its metrics, resumable and never overwritten by accident."""

import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout
from pydantic import BaseModel

from senlight_affect.errors import InputError
from senlight_configs.files import read_versioned_json, write_json, write_text

FORMAT = 1
LIBRARIES = (
    "senlight",
    "torch",
    "transformers",
    "tokenizers",
    "accelerate",
    "pytorch-optimizer",
    "numpy",
    "peft",
    "onnxruntime",
)
RECORD = "run.json"
LOCK = ".lock"


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def check_run_folder(folder: Path, config: BaseModel, inputs: Mapping[str, str]) -> None:
    """Refuses a folder that holds anything but this very run. `inputs` are digests of what the config names."""
    if (folder / RECORD).is_file():
        record = read_versioned_json(folder / RECORD, FORMAT)
        changed = _changed(record["config"], config.model_dump(mode="json")) + _changed(record["inputs"], inputs)
        if changed:
            raise InputError(f"{folder} holds a run with a different {', '.join(changed[:3])}; choose another --out")
    elif folder.is_file() or any(path.name != LOCK for path in folder.glob("*")):
        raise InputError(f"{folder} is not empty and is not a Senlight run; choose another --out")


@contextmanager
def open_run(folder: Path, config: BaseModel, inputs: Mapping[str, str]) -> Iterator[None]:
    """Starts or resumes the run, and keeps other commands out of its folder meanwhile."""
    check_run_folder(folder, config, inputs)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(f"another command is writing to {folder}; wait for it, or choose another --out") from None
    with lock:
        if not (folder / RECORD).exists():
            values = config.model_dump(mode="json")
            record = {"format": FORMAT, "seed": values["seed"], "versions": library_versions()}
            write_json(folder / RECORD, record | {"inputs": dict(inputs), "config": values, "metrics": {}})
            write_text(folder / "config.yaml", yaml.safe_dump(values, sort_keys=False, allow_unicode=True))
        yield


def finished_stages(folder: Path) -> dict[str, Any]:
    """Metrics by stage."""
    return read_versioned_json(folder / RECORD, FORMAT)["metrics"] if (folder / RECORD).exists() else {}


def finish_stage(folder: Path, stage: str, metrics: Mapping[str, Any]) -> None:
    record = read_versioned_json(folder / RECORD, FORMAT)
    record["metrics"][stage] = dict(metrics)
    write_json(folder / RECORD, record)


def _changed(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[str]:
    paths = []
    for key in {**stored, **wanted}:
        old, new = stored.get(key), wanted.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            paths += [f"{key}.{path}" for path in _changed(old, new)]
        elif old != new:
            paths.append(key)
    return paths
