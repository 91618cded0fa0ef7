"""Which modules a command is about, and how they are to be measured."""

import os
from dataclasses import dataclass, replace

from mutgate.errors import CannotCheck
from mutgate.files import digest
from mutgate.mutants.model import Source
from mutgate.project.config import Config, Lane, MutantSet, Runner
from mutgate.project.layout import is_within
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


@dataclass(frozen=True)
class Chosen:
    modules: tuple[Module, ...]
    left_out: dict[str, str]  # the reason, by path
    notes: tuple[str, ...] = ()

    def without(self, reasons: dict[str, str]) -> "Chosen":
        """`reasons` are by path."""
        modules = tuple(module for module in self.modules if module.path not in reasons)
        return replace(self, modules=modules, left_out={**self.left_out, **reasons})


def no_mutants() -> CannotCheck:
    return CannotCheck("The selection has no mutants.", "`mutgate scopes` shows the modules that have some.")


def choose(snapshot: Snapshot, selection: Selection) -> Chosen:
    project = snapshot.project
    scopes = project.scope_paths(selection.scopes)
    modules, left_out = [], {}
    for module in project.modules:
        if module.excluded:
            left_out[module.path] = f"excluded: {module.excluded}"
        elif scopes and not any(is_within(module.path, scope) for scope in scopes):
            left_out[module.path] = "outside --scope"
        elif selection.lane not in (None, module.suite.lane):
            left_out[module.path] = f"in the {module.suite.lane} lane"
        else:
            modules.append(_with_options(module, selection))
    for scope in scopes:
        inside = [module for module in project.modules if is_within(module.path, scope)]
        if all(module.excluded for module in inside):
            raise CannotCheck(
                f"{scope} is {left_out[inside[0].path]}.", "Name another scope, or stop excluding it."
            )
    if selection.since:
        return _since(snapshot, selection, selection.since, Chosen(tuple(modules), left_out))
    if not modules:
        raise CannotCheck(
            "The selection holds no module.", "`mutgate scopes` lists the modules and their lanes."
        )
    return Chosen(tuple(modules), left_out)


def _since(snapshot: Snapshot, selection: Selection, ref: str, whole: Chosen) -> Chosen:
    from mutgate.measuring.companions import companions
    from mutgate.measuring.since import affected_since

    affected = affected_since(snapshot, ref)
    added = companions(snapshot, selection, whole.modules, affected)
    others = {module.path for module in whole.modules} - {*affected.modules, *added}
    return Chosen(
        tuple(module for module in whole.modules if module.path not in others),
        dict(sorted({**whole.left_out, **dict.fromkeys(others, f"not affected since {ref}")}.items())),
        (*affected.notes, *(f"--since includes {path}: {why}." for path, why in added.items())),
    )


def _with_options(module: Module, selection: Selection) -> Module:
    suite = module.suite
    runner = selection.runner or suite.runner
    if runner is Runner.MUTMUT and selection.mutants is MutantSet.ALL:
        raise CannotCheck("The mutmut runner makes only the stock mutants.", "Leave out --mutants all.")
    if runner is Runner.FORK and not hasattr(os, "fork"):
        runner = Runner.PLAIN
    # A scope's own interpreter and cap on workers are needs of that scope, which no option overrides.
    jobs = min(filter(None, (suite.jobs, selection.jobs)), default=None)
    return replace(
        module, suite=replace(suite, runner=runner, python=suite.python or selection.python, jobs=jobs)
    )


def read_source(snapshot: Snapshot, path: str) -> Source:
    """`path` is from the project root."""
    return Source.decode(path, snapshot.read(snapshot.prefix + path))


def mutant_set(module: Module, selection: Selection, config: Config) -> MutantSet:
    return MutantSet.STOCK if module.suite.runner is Runner.MUTMUT else selection.mutants or config.mutants


def stamp(module: Module, selection: Selection, config: Config) -> str:
    filters = (sorted(config.filters.patterns), sorted(config.filters.disabled_types))
    parts = (
        OPERATORS,
        f"{mutant_set(module, selection, config)} mutants",
        f"filters {digest(filters)[:8]}" if any(filters) else "no filters",
        "mutmut runner" if module.suite.runner is Runner.MUTMUT else f"rules {RULES_VERSION}",
    )
    return ", ".join(parts)
