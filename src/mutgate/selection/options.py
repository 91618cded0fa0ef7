"""The selection options that commands share, and the stamp that they give a module."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from mutgate.errors import CannotCheck
from mutgate.files import digest
from mutgate.mutants.model import Source, path_part
from mutgate.project.config import Config, Lane, MutantSet, NoiseKind, Runner
from mutgate.project.model import Module
from mutgate.results.verdict import RULES_VERSION
from mutgate.workspace.snapshot import Snapshot

OPERATORS = "mutmut 3.10"


@dataclass(frozen=True)
class Selection:
    scopes: tuple[str, ...] = ()
    since: str | None = None
    lane: Lane | None = None  # None: both
    jobs: int | None = None
    python: str | None = None
    runner: Runner | None = None
    mutants: MutantSet | None = None
    no_cache: bool = False
    scheduler: str | None = None
    arguments: tuple[str, ...] = ()  # for pytest, from after `--`


@dataclass(frozen=True)
class SelectedModules:
    modules: tuple[Module, ...]
    left_out: dict[str, str]  # the reason, by path
    notes: tuple[str, ...] = ()
    changed: frozenset[str] = frozenset()  # files, if --since says

    def without(self, reasons: dict[str, str]) -> "SelectedModules":
        """`reasons` are by path."""
        modules = tuple(module for module in self.modules if module.path not in reasons)
        return replace(self, modules=modules, left_out={**self.left_out, **reasons})


def no_mutants(unreadable: Mapping[str, str]) -> CannotCheck:
    if unreadable:
        return CannotCheck("The selection has no mutants that can be made.", " ".join(unreadable.values()))
    return CannotCheck("The selection has no mutants.", "`mutgate scopes` shows the modules that have some.")


def read_source(snapshot: Snapshot, path: str) -> Source:
    """`path` is from the project root."""
    return Source.decode(path, snapshot.read(snapshot.prefix + path))


def namesakes(snapshot: Snapshot, modules: Iterable[Module]) -> dict[str, tuple[Source, ...]]:
    """By path: the earlier modules whose paths have the same digest, and whose ids may therefore collide."""
    by_digest: dict[str, list[str]] = defaultdict(list)
    for path in sorted(module.path for module in snapshot.project.modules if not module.excluded):
        by_digest[path_part(path)].append(path)
    return {
        module.path: tuple(
            read_source(snapshot, path) for path in by_digest[path_part(module.path)] if path < module.path
        )
        for module in modules
    }


def aliases_read_elsewhere(snapshot: Snapshot, source: Source) -> tuple[str, ...]:
    """Its aliases of Literal that another module hands to a function, or gives to a field."""
    aliases = re.findall(r"(?m)^(\w+)\b[^=\n]*= *[\w.]*Literal\[", source.text)
    others = (each.path for each in snapshot.project.modules if each.path != source.path)
    texts = (
        [snapshot.read(snapshot.prefix + path).decode(errors="replace") for path in others] if aliases else []
    )
    use = r"(?m)\w\(([\w.]+\.)?{0}\b|\b{0}\.__args__|^[ \t]+\w+: [^\n]*\b{0}\b[^\n,]*$"
    return tuple(
        name for name in aliases if any(name in text and re.search(use.format(name), text) for text in texts)
    )


def mutant_set(module: Module, selection: Selection, config: Config) -> MutantSet:
    return MutantSet.STOCK if module.suite.runner is Runner.MUTMUT else selection.mutants or config.mutants


def stamp(module: Module, selection: Selection, config: Config) -> str:
    filters = (sorted(config.filters.patterns), sorted(config.filters.disabled_types))
    mutants = mutant_set(module, selection, config)
    skipped, loggers = config.filters.skipped_in(mutants), config.filters.loggers
    parts = (
        OPERATORS,
        f"{mutants} mutants",
        f"filters {digest(filters)[:8]}" if any(filters) else "no filters",
        "mutmut runner" if module.suite.runner is Runner.MUTMUT else f"rules {RULES_VERSION}",
        *([f"skips {'+'.join(skipped)}"] if skipped else []),
        *([f"loggers {digest(sorted(loggers))[:8]}"] if loggers and NoiseKind.LOGGING in skipped else []),
    )
    return ", ".join(parts)
