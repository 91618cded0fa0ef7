"""What chosen tests catch, where a trial asks what any test does."""

from collections.abc import Iterable
from dataclasses import replace

from mutgate.engine.blame import Blame
from mutgate.engine.context import SuiteContext
from mutgate.engine.runs import Run, Steps
from mutgate.execution.requests import RunResult
from mutgate.mutants.model import Mutant, Site
from mutgate.results.catches import Checks, Search
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST


def search_for_a_catch(
    suite: SuiteContext, cases: tuple[int, ...], edits: Iterable[Mutant], seconds: float
) -> Steps[Search]:
    """Edits the code until a check of the test's own catches that. `cases` are those of one test function."""
    tried = 0
    for edit in edits:
        run, result = yield from try_edit(suite, edit, cases, cases[0])
        tried, seconds = tried + 1, seconds - result.seconds
        if any(each.test != NO_TEST and each.origin.is_check for each in result.report.failed):
            unedited = yield from Blame(suite, ()).edited(replace(run.up_to(result.test), quick=False))
            return Search(Checks.CAN_FAIL if unedited.passed else Checks.NEEDS_OTHER_TESTS, tried)
        if seconds < 0:
            break
    return Search(Checks.CAUGHT_NOTHING, tried)


def can_swap(suite: SuiteContext, edit: Mutant) -> bool:
    """If it also runs at import, a swap shows only part of its effect, which is enough for a lead."""
    return edit.site is not Site.MODULE and not suite.covering(edit).fixtures


def try_edit(
    suite: SuiteContext, edit: Mutant, tests: tuple[int, ...], place: int
) -> Steps[tuple[Run, RunResult]]:
    """A failure is only a lead. The swap server stands at the test `place`, so that it need not go back."""
    for route in Route if can_swap(suite, edit) else (Route.FRESH, Route.PLAIN):
        run = suite.order.forked_at(edit, place) if route is Route.SWAP else Run(route)
        run = replace(run, tests=tests, quick=True, repeat=NO_TEST)
        if not (result := (yield from Blame(suite, (edit,)).edited(run))).is_refused:
            break
    return run, result
