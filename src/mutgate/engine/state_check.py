"""Whether tests that passed with an edit left other state than they do without it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import repeat

from mutgate.engine.context import SuiteContext
from mutgate.engine.kill_check import KillCheck
from mutgate.engine.runs import Run, Steps, TakeSlowerRoute
from mutgate.execution.requests import RunResult
from mutgate.mutants.model import Mutant
from mutgate.results.causes import Cause
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST
from mutgate.worker.protocol import RESOURCE_PLACES, UNKNOWN_CHECKSUM


def differing_places(
    context: SuiteContext, check: KillCheck, mutant: Mutant, run: Run, result: RunResult
) -> Steps[set[str]]:
    """A place whose state is unknown counts as different, as does one that differs in every run."""
    tests = run.tests or ()
    for skip in result.report.skipped:
        if skip.test != NO_TEST and not context.coverage.tests[skip.test].skipped:
            raise TakeSlowerRoute(Cause.SKIPPED, skip.name, needs_whole_suite=True)
    unknown = {place for place, value in result.state.items() if value == UNKNOWN_CHECKSUM}
    differing = {place for place in unknown if context.readers.can_read(tests, place)}
    differing.update(
        place for place, value in result.report.import_state.items() if value == UNKNOWN_CHECKSUM
    )
    is_as_recorded = _is_as_recorded(context, tests, result, unknown)
    if run.route is Route.SWAP and is_as_recorded:
        return differing
    changed = set(result.state).union(*(context.coverage.tests[test].changes for test in tests))
    if run.route is Route.SWAP and _has_all_readers(context, tests, changed):
        return changed  # whether they differ cannot matter to this suite, so no control is spent on it
    control = replace(run, unprobed=mutant.path if run.route is Route.FRESH else None)
    key = (control.unprobed, len(context.earlier.in_server(run.start)), hash(frozenset(tests)))
    usual, imports = context.usual_states[key], context.usual_imports[control.unprobed]
    # A control in another process can differ by an address alone, so a difference is checked again here.
    # After an import, that is worth a run only for a library's variable, which any test may read.
    is_doubtful = (
        result.state not in usual
        if run.route is Route.SWAP
        else any(":" not in place for place in _differences(result.report.import_state, imports))
    )
    if is_doubtful or not (imports if is_as_recorded else usual):
        unedited = yield from check.unedited(control)
        if not unedited.passed:
            yield from check.examine(run.up_to(unedited.test), unedited, repeats=0)
        usual.append(unedited.state)
        imports.append(unedited.report.import_state)
    differing |= _differences(result.report.import_state, imports)
    return differing if is_as_recorded else differing | _differences(result.state, usual)


def _is_as_recorded(
    context: SuiteContext, tests: tuple[int, ...], result: RunResult, unknown: set[str]
) -> bool:
    """Whether each look found what these tests left in the coverage run, which then serves as the control."""
    looks = {look.after: look.changes for look in result.report.looks}
    if not looks.keys() <= set(tests) or result.state.keys() - set[str]().union(*looks.values()):
        return False
    untracked = filter(None, map(context.readers.of, context.coverage.recording.untracked_places))
    if not all(readers.tests.isdisjoint(tests) for readers in untracked):
        return False
    recorded, found = dict[str, int](), dict[str, int]()
    for number in tests:
        test = context.coverage.tests[number]
        recorded.update(zip(test.changes, test.checksums or repeat(UNKNOWN_CHECKSUM), strict=False))
        if number in looks:
            found.update(looks[number])
            places = {*found, *(recorded.keys() - RESOURCE_PLACES)} - unknown
            if any(found.get(place) != recorded.get(place) for place in places):
                return False
    return not tests or tests[-1] in looks


def _has_all_readers(context: SuiteContext, tests: tuple[int, ...], places: set[str]) -> bool:
    """Whether every later test that can read these places has run, in order."""
    if not tests or list(tests) != sorted(tests):
        return False
    for readers in map(context.readers.of, places.union(context.coverage.recording.untracked_places)):
        if not readers or any(test > tests[0] for test in readers.tests.difference(tests)):
            return False
    return True


def _differences(found: Mapping[str, int], controls: Iterable[Mapping[str, int]]) -> set[str]:
    """From the control that is most like it."""
    differences = ({place for place, _ in found.items() ^ each.items()} for each in controls)
    return min(differences, key=len, default=set())
