"""Whether tests that passed with an edit left other state than they do without it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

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
    control = replace(run, unprobed=mutant.path if run.route is Route.FRESH else None)
    key = (control.unprobed, len(context.earlier.in_server(run.start)), hash(frozenset(tests)))
    usual, imports = context.usual_states[key], context.usual_imports[control.unprobed]
    left = _without_control(context, mutant, run, result, usual)
    # A control in another process can differ by an address alone, so a difference is checked again here.
    # After an import, that is worth a run only for a library's variable, which any test may read.
    if run.route is Route.SWAP:
        needs_control = left is None
    else:
        in_library = any(":" not in place for place in _differences(result.report.import_state, imports))
        needs_control = in_library or not imports or (left is None and not usual)
    if needs_control:
        unedited = yield from check.unedited(control)
        if not unedited.passed:
            yield from check.examine(run.up_to(unedited.test), unedited, repeats=0)
        usual.append(unedited.state)
        imports.append(unedited.report.import_state)
    differing |= _differences(result.state, usual) if left is None else left
    return differing | _differences(result.report.import_state, imports)


def _without_control(
    context: SuiteContext, mutant: Mutant, run: Run, result: RunResult, usual: Collection[Mapping[str, int]]
) -> set[str] | None:
    """All the places that may differ. None if a control that narrows them down would be worth its time."""
    tests, coverage = run.tests or (), context.coverage
    unknown = {place for place, value in result.state.items() if value == UNKNOWN_CHECKSUM}
    untracked = {
        place for place in coverage.recording.untracked_places if context.readers.can_read(tests, place)
    }
    recorded = set[str]().union(*(coverage.tests[test].changes for test in tests)) - RESOURCE_PLACES
    # Each of these holds all that the edit has changed.
    followed = set(filter(context.readers.of, untracked))
    candidates = [{*result.state, *recorded, *followed}]
    if not followed and (unlike := _unlike_recorded(context, tests, result)) is not None:
        candidates.append(unlike)
    candidates += [_differences(result.state, usual)] if usual else []
    if not (places := min((each - unknown for each in candidates), key=len)):
        return places
    by_place = list(map(context.readers.of, places | untracked))
    if not all(by_place) or list(tests) != sorted(tests):
        return None
    readers = {test for each in filter(None, by_place) for test in each.tests if test >= run.start}
    if readers.issubset(tests):  # whether they differ cannot matter to this suite
        return places
    # What differs from a control will most likely differ from the next, and the readers must then run anyway.
    further = readers.difference(tests, context.covering(mutant).tests)
    is_cheap = run.route is Route.SWAP and coverage.seconds(further) < coverage.seconds(tests)
    return places if usual and is_cheap else None


def _unlike_recorded(context: SuiteContext, tests: tuple[int, ...], result: RunResult) -> set[str] | None:
    """Where a look found other state than these tests left in the coverage run. None if other tests ran."""
    looks = {look.after: look.changes for look in result.report.looks}
    if not (tests and tests[-1] in looks and looks.keys() <= set(tests)):  # the edit added or removed a case
        return None
    unlike = set(result.state).difference(*looks.values())
    recorded, found = dict[str, int](), dict[str, int]()
    for number in tests:
        test = context.coverage.tests[number]
        recorded.update(dict.fromkeys(test.changes, UNKNOWN_CHECKSUM))  # joined recordings have no checksums
        recorded.update(zip(test.changes, test.checksums, strict=False))
        if number in looks:
            found.update(looks[number])
            places = {*found, *(recorded.keys() - RESOURCE_PLACES)}
            unlike.update(place for place in places if found.get(place) != recorded.get(place))
    return unlike


def _differences(found: Mapping[str, int], controls: Iterable[Mapping[str, int]]) -> set[str]:
    """From the control that is most like it."""
    differences = ({place for place, _ in found.items() ^ each.items()} for each in controls)
    return min(differences, key=len, default=set())
