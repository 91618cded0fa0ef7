"""`baselines/survivors.json`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeVar

from mutgate.errors import CannotCheck
from mutgate.files import parse_json, read_text, require_format, write_baseline
from mutgate.project.config import BASELINE, Lane, NoiseKind
from mutgate.project.layout import is_within
from mutgate.project.tables import Choice

FORMAT = 1
PATH = BASELINE
_REMEDY = f"Restore it from git (`git checkout -- {PATH}`), or delete it and run `mutgate ratchet --update`."
Value = TypeVar("Value")


class Kind(StrEnum):
    """What a recorded mutant was."""

    SURVIVED = "survived"
    UNREACHED = "unreached"
    SUPPRESSED = "suppressed"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Counts:
    survivors: int = 0  # survived and unreached
    unreached: int = 0
    suppressed: int = 0

    @classmethod
    def of(cls, mutants: Mapping[str, Kind]) -> "Counts":
        count = list(mutants.values()).count
        return cls(
            count(Kind.SURVIVED) + count(Kind.UNREACHED), count(Kind.UNREACHED), count(Kind.SUPPRESSED)
        )

    def plus(self, other: "Counts", times: int = 1) -> "Counts":
        return Counts(
            **{name: max(count + times * vars(other)[name], 0) for name, count in vars(self).items()}
        )

    def over(self, ceilings: "Counts") -> list[str]:
        return [name for name, count in vars(self).items() if count > vars(ceilings)[name]]

    def change_from(self, old: "Counts") -> str:
        changed = [
            (name, vars(old)[name], count) for name, count in vars(self).items() if count != vars(old)[name]
        ]
        return ", ".join(f"{name} {before} -> {after}" for name, before, after in changed) or "no change"


@dataclass(frozen=True)
class Increase:
    """The latest loosening of an entry. It names what was allowed, so that it excuses nothing else."""

    reason: str
    before: Counts
    after: Counts
    lane: Lane
    stamp: str


@dataclass(frozen=True)
class Entry:
    lane: Lane
    stamp: str
    platform: str
    ceilings: Counts = field(default_factory=Counts)
    mutants: Mapping[str, Kind] = field(default_factory=dict)
    increase: Increase | None = None


@dataclass(frozen=True)
class Baseline:
    scopes: tuple[str, ...] = ()
    modules: Mapping[str, Entry] = field(default_factory=dict)
    retired: Mapping[str, str] = field(default_factory=dict)  # why a module that still exists left the gate
    skip: tuple[NoiseKind, ...] = ()  # in force wherever the configuration names none

    def gates(self, path: str) -> bool:
        return path in self.modules or any(is_within(path, scope) for scope in self.scopes)

    @property
    def survivors(self) -> set[str]:
        """The ids of the recorded survivors."""
        return {
            identifier
            for entry in self.modules.values()
            for identifier, kind in entry.mutants.items()
            if kind is not Kind.INCONCLUSIVE
        }

    def has_recorded(self, lane: Lane) -> bool:
        return any(entry.lane is lane for entry in self.modules.values())


def load_baseline(root: Path) -> Baseline | None:
    return parse_baseline(read_text(root / PATH, _REMEDY), PATH) if (root / PATH).exists() else None


def save_baseline(root: Path, baseline: Baseline) -> None:
    modules = {
        path: asdict(entry, dict_factory=_without_empty) | {"listed": _listed(entry.mutants)}
        for path, entry in baseline.modules.items()
    }
    optional = {key: value for key in ("retired", "skip") if (value := getattr(baseline, key))}
    write_baseline(
        root / PATH, {"format": FORMAT, "scopes": sorted(baseline.scopes), "modules": modules, **optional}
    )


def _without_empty(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in fields if value or value == 0}


def _listed(mutants: Mapping[str, Kind]) -> str:
    return " ".join(map(str, vars(Counts.of(mutants)).values()))


def parse_baseline(text: str, origin: str) -> Baseline:
    document = parse_json(text, origin, _REMEDY)
    require_format(document, FORMAT, origin, _REMEDY)
    modules, where = {}, ""
    try:
        _only(document, "format", "scopes", "modules", "retired", "skip")
        skip = tuple(_choice(kind, NoiseKind) for kind in _typed(document.get("skip", []), list))
        scopes = tuple(_text(scope) for scope in _typed(document["scopes"], list))
        retired = {path: _text(reason) for path, reason in _typed(document.get("retired", {}), dict).items()}
        for path, entry in _typed(document["modules"], dict).items():
            where = f", in the entry for {path}"
            modules[path] = _entry(entry)
    except KeyError as error:
        raise CannotCheck(f"{origin} is damaged: the key {error} is missing{where}.", _REMEDY) from error
    except (TypeError, ValueError) as error:
        raise CannotCheck(f"{origin} is damaged: {error}{where}.", _REMEDY) from error
    if not scopes:
        raise CannotCheck(f"{origin} gates no scope.", _REMEDY)
    return Baseline(scopes, modules, retired, skip)


def _entry(table: Any) -> Entry:
    # accepted.py reads the acceptances that earlier releases kept here.
    _only(table, "lane", "stamp", "platform", "ceilings", "listed", "mutants", "accepted", "increase")
    mutants = {key: _choice(kind, Kind) for key, kind in _typed(table.get("mutants", {}), dict).items()}
    # If two branches each drop one id, git merges both drops but takes their equal ceilings for one change.
    listed = Counts(*map(int, _text(table.get("listed", _listed(mutants))).split()))
    return Entry(
        lane=_choice(table["lane"], Lane),
        stamp=_text(table["stamp"]),
        platform=_text(table["platform"]),
        ceilings=_counts(table["ceilings"]).plus(Counts.of(mutants)).plus(listed, -1),
        mutants=mutants,
        increase=_increase(table["increase"]) if "increase" in table else None,
    )


def _increase(table: Any) -> Increase:
    before, after = _counts(table["before"]), _counts(table["after"])
    return Increase(
        _text(table["reason"]), before, after, _choice(table["lane"], Lane), _text(table["stamp"])
    )


def _counts(table: Any) -> Counts:
    _only(table, *vars(Counts()))
    counts = Counts(**{name: _typed(table[name], int) for name in vars(Counts())})
    if Counts().over(counts):
        raise ValueError(f"a count is below zero in {table}")
    return counts


def _only(table: Any, *keys: str) -> None:
    if unknown := _typed(table, dict).keys() - keys:
        raise ValueError(f"the key {min(unknown)!r} is unknown")


def _text(value: object) -> str:
    if not _typed(value, str).strip():
        raise ValueError("a reason, scope or stamp is empty")
    return str(value)


def _choice(value: Any, kind: type[Choice]) -> Choice:
    if value not in list(kind):
        raise ValueError(f"{value!r:.60} is not one of {', '.join(kind)}")
    return kind(value)


def _typed(value: object, kind: type[Value]) -> Value:
    if type(value) is not kind:
        raise TypeError(f"expected {kind.__name__}, found {value!r:.60}")
    return value
