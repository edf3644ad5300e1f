"""YAML files and `--set` overrides to typed settings."""

import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from senlight_affect.errors import InputError, first_line
from senlight_configs.files import read_text

PRESETS = Path(__file__).parent / "presets"
S = TypeVar("S", bound=BaseModel)


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        # PyYAML would silently keep the last of two equal keys.
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in names[:index]:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is set twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def suggestion(name: str, known: Sequence[str]) -> str:
    nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.5)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"


def load_config(schema: type[S], name: str | Path, overrides: Sequence[str] = ()) -> S:
    return validated(schema, config_values(name, overrides), str(name))


def config_values(name: str | Path, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """`name` is a YAML file or a preset. Each override reads `dotted.key=value`."""
    values = _read(name, Path(), ())
    for override in overrides:
        path, equals, text = override.partition("=")
        if not equals:
            raise InputError(f"--set takes key=value; got {override!r}")
        value = _parse(text, f"--set {path}")
        for key in reversed(path.split(".")):
            value = {key: value}
        values = _merged(values, value)
    return values


def validated(schema: type[S], values: Any, origin: str) -> S:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        # A misspelt key also makes the right one "missing"; the misspelling is the cause.
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    where = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        *parents, key = problem["loc"]
        raise InputError(f"{origin}: unknown key {where!r}; {suggestion(str(key), _keys_at(schema, parents))}")
    raise InputError(": ".join(filter(None, [origin, where, problem["msg"].removeprefix("Value error, ")])))


def _keys_at(annotation: Any, path: Sequence[str | int]) -> list[str]:
    """The field names of the settings class that `path` leads to, looking through lists, dicts and unions."""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return [key for inner in get_args(annotation) for key in _keys_at(inner, path)]
    for index, step in enumerate(path):
        if step in annotation.model_fields:
            return _keys_at(annotation.model_fields[str(step)].annotation, path[index + 1 :])
    return list(annotation.model_fields)


def _read(name: str | Path, folder: Path, extended_by: tuple[Path, ...]) -> dict[str, Any]:
    presets = {preset.stem: preset for preset in sorted(PRESETS.glob("*.yaml"))}
    path = folder / name if (folder / name).is_file() else presets.get(str(name))
    if path is None:
        raise InputError(f"{str(name)!r} is neither a file nor a preset; {suggestion(str(name), list(presets))}")
    if path.resolve() in extended_by:
        raise InputError(f"{path} extends itself")
    values = _parse(read_text(path), str(path))
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold `key: value` lines")
    if "extends" in values:
        return _merged(_read(str(values.pop("extends")), path.parent, (*extended_by, path.resolve())), values)
    return values


def _parse(text: str, origin: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{origin}, line {line}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{origin}: {first_line(error)}") from None


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}
