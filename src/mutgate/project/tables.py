"""Typed access to a table of a configuration file, with errors that name the key."""

import configparser
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeVar

from mutgate.errors import CannotCheck, suggest
from mutgate.files import read_text

Choice = TypeVar("Choice", bound=StrEnum)


@dataclass(frozen=True)
class Table:
    name: str
    values: dict[str, Any]

    def allow(self, keys: Collection[str]) -> None:
        for key in self.values:
            if key not in keys:
                remedy = suggest(key, keys, f"The keys are {', '.join(sorted(keys))}.")
                raise CannotCheck(f"Unknown key {key!r} in [{self.name}].", remedy)

    def wrong(self, key: str, expected: str) -> CannotCheck:
        return CannotCheck(f"{key} in [{self.name}] is {self.values[key]!r}.", f"It must be {expected}.")

    def table(self, *keys: str) -> "Table":
        table = self
        for key in keys:
            value = table.values.get(key, {})
            if not isinstance(value, dict):
                raise table.wrong(key, "a table")
            shown = f'"{key}"' if "." in key or "/" in key else key
            table = Table(f"{table.name}.{shown}".lstrip("."), value)
        return table

    def text(self, key: str) -> str | None:
        value = self.values.get(key)
        if value is not None and not (isinstance(value, str) and value.strip()):
            raise self.wrong(key, "a string that is not empty")
        return value

    def texts(self, key: str) -> tuple[str, ...] | None:
        value = self.values.get(key)
        if value is None:
            return None
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise self.wrong(key, "a list of strings")
        return tuple(value)

    def flag(self, key: str, *, default: bool) -> bool:
        if not isinstance(value := self.values.get(key, default), bool):
            raise self.wrong(key, "true or false")
        return value

    def count(self, key: str) -> int | None:
        value = self.values.get(key)
        if value is not None and not (type(value) is int and value > 0):
            raise self.wrong(key, "a whole number above zero")
        return value

    def choice(self, key: str, kind: type[Choice]) -> Choice | None:
        value = self.text(key)
        if value is not None and value not in list(kind):
            raise self.wrong(key, f"one of {', '.join(kind)}")
        return None if value is None else kind(value)


def read_toml(path: Path) -> Table:
    """The file's top table, empty if there is no such file."""
    remedy = "Mend the file."
    try:
        return Table("", tomllib.loads(read_text(path, remedy)) if path.is_file() else {})
    except tomllib.TOMLDecodeError as error:
        raise CannotCheck(f"{path} is not valid TOML: {error}.", remedy) from error


def read_ini(path: Path, section: str) -> dict[str, str] | None:
    if not path.is_file():
        return None
    remedy = "Mend the file."
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(read_text(path, remedy), str(path))
    except configparser.Error as error:
        raise CannotCheck(f"{path} is not a valid INI file.", remedy, str(error)) from error
    return dict(parser[section]) if parser.has_section(section) else None
