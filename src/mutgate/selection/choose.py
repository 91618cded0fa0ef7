"""Applies --scope, --lane and --since to the project's modules."""

from dataclasses import replace

from mutgate.errors import CannotCheck
from mutgate.project.config import MutantSet, Runner
from mutgate.project.layout import is_within
from mutgate.project.model import Module
from mutgate.selection.change import Change
from mutgate.selection.options import SelectedModules, Selection
from mutgate.workspace.snapshot import Snapshot


def choose(snapshot: Snapshot, selection: Selection) -> SelectedModules:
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
    ignored = ", ".join(project.config.ignored) if selection.runner is not Runner.MUTMUT else ""
    notes = (f"mutgate ignores these settings of mutmut: {ignored}.",) if ignored else ()
    if selection.since:
        return _since(snapshot, selection.since, SelectedModules(tuple(modules), left_out, notes))
    if not modules:
        raise CannotCheck(
            "The selection holds no module.", "`mutgate scopes` lists the modules and their lanes."
        )
    return SelectedModules(tuple(modules), left_out, notes)


def _since(snapshot: Snapshot, ref: str, whole: SelectedModules) -> SelectedModules:
    """Only the tests can show what a change affects, so the cache leaves out the rest, mutant by mutant."""
    change = Change.since(snapshot, ref)
    if not change.files:
        return whole.without({module.path: f"not affected since {ref}" for module in whole.modules})
    return replace(whole, changed=frozenset(change.own_files))


def _with_options(module: Module, selection: Selection) -> Module:
    suite = module.suite
    runner = selection.runner or suite.runner
    if runner is Runner.MUTMUT and selection.mutants not in (None, MutantSet.STOCK):
        raise CannotCheck(
            "The mutmut runner makes only the stock mutants.", f"Leave out --mutants {selection.mutants}."
        )
    # A scope's own interpreter and cap on workers are needs of that scope, which no option overrides.
    jobs = min(filter(None, (suite.jobs, selection.jobs)), default=None)
    tests, python = (*suite.tests, *selection.arguments), suite.python or selection.python
    return replace(module, suite=replace(suite, tests=tests, runner=runner, python=python, jobs=jobs))
