"""Settings by dotted name, as YAML files, the command line and ROS parameters spell them."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from l2r_planner.core.config import PRESETS, Config
from l2r_planner.core.errors import ConfigError

MAX_FILE_BYTES = 1_000_000
ModelT = TypeVar("ModelT", bound=BaseModel)
_BOUNDS = {
    "minimum": "from",
    "exclusiveMinimum": "above",
    "maximum": "up to",
    "exclusiveMaximum": "below",
    "multipleOf": "a multiple of",
}


def preset(name: str) -> Config:
    if name not in PRESETS:
        raise ConfigError(f"there is no preset {name!r}; choose from {', '.join(PRESETS)}")
    return PRESETS[name]


def flatten(model: BaseModel) -> dict[str, Any]:
    """{"planner.cruise_kph": 36.0, ...}"""
    flat: dict[str, Any] = {}
    for name, value in model:
        if isinstance(value, BaseModel):
            flat |= {f"{name}.{key}": inner for key, inner in flatten(value).items()}
        else:
            flat[name] = value
    return flat


class Setting(NamedTuple):
    name: str
    value: Any
    meaning: str
    allowed: str


def describe(model: BaseModel, prefix: str = "") -> Iterator[Setting]:
    """Each setting with its value, its meaning and its range in words."""
    schemas = model.model_json_schema()["properties"]
    for name, value in model:
        if isinstance(value, BaseModel):
            yield from describe(value, f"{prefix}{name}.")
            continue
        schema = schemas[name]
        bounds = [f"{words} {schema[key]:,}" for key, words in _BOUNDS.items() if key in schema]
        allowed = " or ".join(map(str, schema.get("enum", ()))) or ", ".join(bounds)
        yield Setting(prefix + name, value, schema["description"], allowed)


def override(base: ModelT, settings: Mapping[str, Any]) -> ModelT:
    """`base` with dotted `settings` applied, or a `ConfigError` that names each bad one."""
    known, document = flatten(base), base.model_dump()
    for name, value in settings.items():
        if value is None and isinstance(document.get(name), dict):
            continue  # A section whose lines are all commented out.
        if name not in known:
            close = [key for key in known if key.endswith(f".{name}")] or get_close_matches(
                name, known
            )
            hint = f"did you mean {close[0]}?" if close else "docs/configuration.md lists them"
            raise ConfigError(f"there is no setting {name!r}; {hint}")
        if isinstance(value, bool) and not isinstance(known[name], bool):
            raise ConfigError(f"{name} is {value}; it is not a switch, and now is {known[name]!r}")
        if value is None and isinstance(known[name], str):
            value = ""  # YAML reads nothing as null.
        section, _, key = name.rpartition(".")
        (document[section] if section else document)[key] = value
    return validated(type(base), document)


def validated(model: type[ModelT], document: Mapping[str, Any]) -> ModelT:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise ConfigError("; ".join(map(_told, error.errors()[:5]))) from error


def _told(problem: Mapping[str, Any]) -> str:
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    value = problem["input"]
    shown = f"a {type(value).__name__}" if isinstance(value, list | dict) and value else repr(value)
    return f"{'.'.join(map(str, problem['loc']))} is {shown}: {problem['msg']}"


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """From `name=value` strings; a value is read as YAML."""
    settings = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise ConfigError(f"{assignment!r} is not NAME=VALUE, such as planner.cruise_kph=30")
        settings[name.strip().lower()] = _parse_yaml(value, assignment)
    return settings


def read_settings(path: Path) -> dict[str, Any]:
    """From a YAML file of sections, bare or as a ROS parameter file under `/**`."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ConfigError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB")
        document = _parse_yaml(path.read_bytes(), str(path))
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from error
    for wrapper in ("/**", "ros__parameters"):
        if isinstance(document, dict) and list(document) == [wrapper]:
            document = document[wrapper]
    if not isinstance(document, dict | None):
        raise ConfigError(f"{path} must hold sections of settings, like config/paper.yaml")
    settings: dict[str, Any] = {}
    for section, body in (document or {}).items():
        if body is None and str(section).lower() in Config.model_fields:
            continue
        inner = body if isinstance(body, dict) else {"": body}
        for key, value in inner.items():
            name = f"{section}.{key}".removesuffix(".").lower()
            if name in settings:
                raise ConfigError(f"{path}: {name} is given twice")
            settings[name] = value
    return settings


class _Loader(yaml.SafeLoader):
    """Refuses a key that is given twice, where PyYAML would drop the first without a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            name = key.value.lower() if isinstance(key, yaml.ScalarNode) else None
            if name in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"{name} is given twice", problem_mark=key.start_mark
                )
            seen.add(name)
        return super().construct_mapping(node, deep)


def _parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise ConfigError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from error
