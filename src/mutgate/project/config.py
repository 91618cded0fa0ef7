"""`[tool.mutgate]`, and the parts of mutmut's configuration that mutgate honours."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from mutgate.errors import CannotCheck, suggest
from mutgate.files import read_json
from mutgate.project.tables import Table, read_ini, read_toml

_KEYS = (
    *("source", "tests", "copy", "writable", "mutants", "skip", "loggers", "memory-limit", "timeout"),
    *("gpu-marker", "workers-per-device", "scopes", "guards", "audit", "blocking"),
)
BASELINE = "baselines/survivors.json"
_IGNORED = ("mutate_only_covered_lines", "type_check_command", "max_stack_depth", "runner")
_OF_MUTMUT_RUNNER = ("timeout_multiplier", "timeout_constant", "process_isolation")
_UNITS = {"K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40}


class Lane(StrEnum):
    CPU = "cpu"
    GPU = "gpu"


class Runner(StrEnum):
    FORK = "fork"
    PLAIN = "plain"
    MUTMUT = "mutmut"


class MutantSet(StrEnum):
    EXTENDED = "extended"
    ALL = "all"
    STOCK = "stock"


class NoiseKind(StrEnum):
    MESSAGES = "messages"
    LOGGING = "logging"
    TYPING = "typing"
    EXPORTS = "exports"
    VERSION_CHECKS = "version-checks"
    GENERATED = "generated"
    EQUIVALENT = "equivalent"


@dataclass(frozen=True)
class ScopeSettings:
    tests: tuple[str, ...] | None = None
    lane: Lane | None = None
    runner: Runner | None = None
    python: str | None = None
    jobs: int | None = None
    exclude: str | None = None


@dataclass(frozen=True)
class Filters:
    """The settings that decide which mutants a file has. The first two are mutmut's."""

    patterns: tuple[str, ...] = ()
    disabled_types: tuple[str, ...] = ()
    skip: tuple[NoiseKind, ...] = ()
    loggers: tuple[str, ...] = ()
    read_elsewhere: tuple[str, ...] = ()  # a module's aliases whose values another module may read

    def skipped_in(self, mutants: MutantSet) -> tuple[NoiseKind, ...]:
        return () if mutants is MutantSet.STOCK else self.skip


@dataclass(frozen=True)
class Config:
    source: tuple[str, ...]
    tests: tuple[str, ...]
    pytest_options: tuple[str, ...]  # mutmut's pytest_add_cli_args, which apply to every scope
    copy: tuple[str, ...]
    writable: tuple[str, ...]
    mutants: MutantSet
    mutants_of_change: MutantSet  # for `diff`, which no baseline concerns
    memory_limit: int | None
    timeout: int | None
    gpu_marker: str | None
    workers_per_device: int
    scopes: Mapping[str, ScopeSettings]
    only_mutate: tuple[str, ...]
    do_not_mutate: tuple[str, ...]
    filters: Filters
    guards: Table
    audit: Table
    blocking: bool  # whether a failure fails `check`
    of_mutmut_runner: Mapping[str, object]  # mutmut's settings that matter only when it runs itself
    ignored: tuple[str, ...] = ()  # mutmut's settings that would change its verdicts, and do nothing here


def load_config(root: Path) -> Config:
    tools = read_toml(root / "pyproject.toml").table("tool")
    own = tools.table("mutgate")
    own.allow(_KEYS)
    mutmut = _mutmut_table(root, tools)

    def listed(*keys: str) -> tuple[str, ...]:
        return tuple(item for key in keys for item in mutmut.texts(key) or ())

    tests, baseline = own.texts("tests"), _baseline(root)
    scopes = own.table("scopes")
    return Config(
        source=own.texts("source") or listed("source_paths") or listed("paths_to_mutate"),
        tests=listed("pytest_add_cli_args_test_selection", "tests_dir") if tests is None else tests,
        pytest_options=listed("pytest_add_cli_args"),
        copy=own.texts("copy") or (),
        writable=own.texts("writable") or (),
        mutants=own.choice("mutants", MutantSet) or _recorded_set(baseline),
        mutants_of_change=own.choice("mutants", MutantSet) or MutantSet.EXTENDED,
        memory_limit=_size(own, "memory-limit"),
        timeout=own.count("timeout"),
        gpu_marker=own.text("gpu-marker"),
        workers_per_device=own.count("workers-per-device") or 1,
        scopes={name: _scope(scopes.table(name)) for name in scopes.values},
        only_mutate=listed("only_mutate"),
        do_not_mutate=listed("do_not_mutate"),
        filters=Filters(
            _patterns(listed("do_not_mutate_patterns")),
            listed("disable_mutation_types"),
            _kinds_in_force(own, baseline),
            own.texts("loggers") or (),
        ),
        guards=own.table("guards"),
        audit=own.table("audit"),
        blocking=own.flag("blocking", default=True),
        of_mutmut_runner={
            key: _single(mutmut.values[key]) for key in _OF_MUTMUT_RUNNER if key in mutmut.values
        },
        ignored=tuple(key for key in _IGNORED if mutmut.values.get(key)),
    )


def _single(value: Any) -> object:
    """setup.cfg gives every value as a list of lines."""
    text = value[0] if isinstance(value, list) and value else value
    return float(text) if isinstance(text, str) and re.fullmatch(r"\d+(\.\d+)?", text) else text


def _baseline(root: Path) -> dict[str, Any] | None:
    with contextlib.suppress(CannotCheck):  # the commands that need the baseline report its damage
        return read_json(root / BASELINE, "")
    return {} if (root / BASELINE).exists() else None


def _recorded_set(baseline: dict[str, Any] | None) -> MutantSet:
    """That of most of its modules, so that an upgrade changes no gate. mutmut's runner has no choice."""
    named = re.findall(r", (all|stock|extended) mutants, [^,]+, rules ", str(baseline))
    default = MutantSet.EXTENDED if baseline is None else MutantSet.ALL
    return MutantSet(max(sorted(named), key=named.count, default=default))


def _kinds_in_force(own: Table, baseline: dict[str, Any] | None) -> tuple[NoiseKind, ...]:
    """Without the key they are the baseline's, so that an upgrade changes no gate."""
    named = own.texts("skip")
    if unknown := set(named or ()) - set(NoiseKind):
        remedy = suggest(min(unknown), list(NoiseKind), f"The kinds are {', '.join(NoiseKind)}.")
        raise CannotCheck(f"skip in [{own.name}] names the unknown kind {min(unknown)!r}.", remedy)
    if named is None and baseline is None:
        return tuple(NoiseKind)
    if named is None:
        with contextlib.suppress(CannotCheck):  # the commands that need the baseline report its damage
            named = Table("", baseline or {}).texts("skip")
    return tuple(kind for kind in NoiseKind if kind in (named or ()))


def _mutmut_table(root: Path, tools: Table) -> Table:
    if "mutmut" in tools.values:
        return tools.table("mutmut")
    section = read_ini(root / "setup.cfg", "mutmut") or {}
    return Table("mutmut", {key: list(filter(None, value.splitlines())) for key, value in section.items()})


def _scope(table: Table) -> ScopeSettings:
    table.allow(("tests", "lane", "runner", "python", "jobs", "exclude"))
    return ScopeSettings(
        tests=table.texts("tests"),
        lane=table.choice("lane", Lane),
        runner=table.choice("runner", Runner),
        python=table.text("python"),
        jobs=table.count("jobs"),
        exclude=table.text("exclude"),
    )


def _size(table: Table, key: str) -> int | None:
    if key not in table.values:
        return None
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([KMGT])(?:I?B)?", str(table.values[key]).strip().upper())
    if not match or not float(match[1]):
        raise table.wrong(key, 'a size such as "512MB" or "4GB"')
    return int(float(match[1]) * _UNITS[match[2]])


def _patterns(patterns: tuple[str, ...]) -> tuple[str, ...]:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            cause = f"do_not_mutate_patterns holds {pattern!r}, which is not a regular expression: {error}."
            raise CannotCheck(cause, "Mend it in mutmut's configuration.") from error
    return patterns
