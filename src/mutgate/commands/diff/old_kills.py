"""Tries the suspect tests of the merge base on the mutants that are likeliest to need them."""

import time
from collections import ChainMap, defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain
from statistics import median

from mutgate.cache.verdicts import killer_on_record
from mutgate.commands.diff.module_mutants import ModuleMutants
from mutgate.commands.diff.reach import Line, line_of
from mutgate.commands.diff.suspects import Suspects
from mutgate.commands.measuring import narrowed
from mutgate.engine.catching import can_swap, try_edit
from mutgate.engine.red_suite import failed_tests
from mutgate.engine.runs import Run, Steps
from mutgate.engine.scheduler import unobserved
from mutgate.engine.trial import Trial
from mutgate.execution.pool import WorkerPool
from mutgate.gates.accepted import Reasons
from mutgate.gates.naming import some
from mutgate.gates.weakened import OldKill
from mutgate.mutants.model import REACH, UNDO, Mutant
from mutgate.project.layout import is_within
from mutgate.project.model import Suite
from mutgate.results.coverage import CoverageRun
from mutgate.results.verdict import Route
from mutgate.selection.change import Change
from mutgate.selection.exposed_tests import Exposure
from mutgate.selection.history import written_with
from mutgate.session.resources import Session
from mutgate.session.suite import prepare_engine
from mutgate.session.task import Task, mutant_requests
from mutgate.wording import counted
from mutgate.worker.coverage_map import NO_TEST
from mutgate.worker.node_id import NodeId
from mutgate.worker.protocol import Failure

# The search's time. The change's tests then need about as long again for what it finds.
_LEAST_SECONDS, _SHARE_OF_SUITE = 1, 1 / 3
_LONGER_IF_GONE = 3  # to delete or skip a test is rarer than to edit one, and likelier to lose a kill
_SHARE_FOR_SWAPS = 0.8
# It may run over to make this many tries, so that the machine's speed makes no difference to a small project.
_LEAST_TRIES, _MOST_EXTRA_SECONDS = 40, 4
_MOST_LINES_BY_WORD, _FIRST_BY_WORD = 5, 2
_FIRST_OF_A_STATEMENT = 6  # mutants; its others wait until every statement has had a turn


@dataclass(frozen=True)
class Request:
    change: Change
    exposure: Exposure
    task: Task  # of all the change's modules
    mutants: ModuleMutants
    taken: Collection[str]  # ids that are the change's own mutants
    reasons: Reasons
    still_running: Callable[[], Collection[str] | None]  # the keys of the change's tests; it may wait
    worker: int
    seconds: float | None  # for the search, in place of its usual time


@dataclass(frozen=True)
class Lead:
    old: Mutant
    killer: str
    kill: OldKill


class OldKills:
    def __init__(
        self,
        session: Session,
        request: Request,
        pool: WorkerPool,
        coverage: CoverageRun,
        mutants: ModuleMutants,
    ) -> None:
        """`session` is the change's. The others are the merge base's, for the modules of one suite."""
        self._session, self._request, self._coverage, self._mutants = session, request, coverage, mutants
        self._only, self._paths = pool.config.only, mutants.paths & request.mutants.paths
        self._context, self._workers = prepare_engine(
            pool, coverage, ChainMap(mutants.sources, request.mutants.sources)
        )
        self._context.reliability.broken |= failed_tests(coverage.recording)
        self._suspects = Suspects(
            coverage, pool.config, request.exposure, request.still_running(), request.reasons
        )
        self._lines = self._suspects.lines(self._paths)  # whose mutants are still to be listed
        self._untried: dict[Mutant, tuple[int, ...]] = {}  # each with the tests to try
        self._tried: set[str] = set()
        self._untouched = cache(self._list_untouched)
        self._twins: dict[Mutant, Mutant] = {}  # the change's for each old one, in a file that it edits
        self.leads: dict[Mutant, Lead] = {}  # by the change's mutant

    def search(self, suite: Suite) -> list[str]:
        """Returns what there was no time for."""
        if self._suspects.tests:
            self._workers.carry_out(self._context, [(Run(Route.SWAP), self._steps(suite), unobserved)])
        left = dict.fromkeys((*map(line_of, self._untried), *self._lines))
        paths = some(list(dict.fromkeys(path for path, _ in left)))
        what = f"{counted(len(left), 'statement')} that the old tests ran, in {paths}"
        return (
            [f"there was no time for {what}. `mutgate diff --search SECONDS` searches longer"] if left else []
        )

    def _seconds(self, suite: Suite) -> float:
        if self._request.seconds:
            return self._request.seconds
        seconds = _LEAST_SECONDS + self._suite_seconds(suite) * _SHARE_OF_SUITE
        return seconds * (_LONGER_IF_GONE if self._suspects.is_one_gone else 1)

    def _suite_seconds(self, suite: Suite) -> float:
        """A guess from the files that have run. The median leaves out what is set up only once."""
        change, coverage = self._request.change, self._coverage
        every, named = change.snapshot.project.layout.tests, [NodeId.of(each).file for each in suite.tests]
        selected = [
            path for path in every if any(is_within(path, each.rstrip("/")) for each in named)
        ] or every
        sizes = {path: len(change.after(path) or b"") for path in selected}
        share = sum(sizes.get(path, 0) for path in self._only) / max(sum(sizes.values()), 1) or 1
        usual = median(each.seconds for each in coverage.tests) * len(coverage.tests)
        return coverage.startup_seconds + coverage.total_seconds + usual * (1 / share - 1)

    def _steps(self, suite: Suite) -> Steps[None]:
        """Swaps go together, since a fresh import costs the swap server its place."""
        started, seconds, tests = time.monotonic(), self._seconds(suite), self._coverage.tests
        place = min(self._suspects.tests, key=lambda each: (not tests[each].fixtures, each))
        pinned = [*self._written_with_the_tests(suite), *self._saying_lost_words()]
        turns = (
            (False, pinned, _SHARE_FOR_SWAPS),
            (True, chain(pinned, self._by_rank(suite)), _SHARE_FOR_SWAPS),
            (False, self._still_untried(), 1),
            (True, self._still_untried(), 1),
        )

        def has_time(share: float) -> bool:
            extra = _MOST_EXTRA_SECONDS if len(self._tried) < _LEAST_TRIES else 0
            return time.monotonic() - started <= (seconds + extra) * share

        for is_swap, listed, share in turns:
            edits = iter(listed)  # to take the next may mean making a module's mutants
            while has_time(share) and (edit := next(edits, None)):
                if edit in self._untried and can_swap(self._context, edit) is is_swap:
                    _, result = yield from try_edit(self._context, edit, self._untried.pop(edit), place)
                    self._tried.add(edit.id)
                    for failure in result.report.failed[:1]:
                        self._note(edit, failure)

    def _still_untried(self) -> Iterator[Mutant]:
        yield from list(self._untried)

    def _written_with_the_tests(self, suite: Suite) -> list[Mutant]:
        """The undos of the commits that wrote the tests, and then the mutants of those commits' code."""
        from mutgate.selection.edits_of_change import find_edits  # libcst is slow to load

        request, task, parse = self._request, self._request.task, self._session.parser(suite)
        redone = written_with(request.change, request.exposure.functions, self._paths, parse)
        requests = mutant_requests(self._session, narrowed(task, set(redone.own_files)))
        request.mutants.sources |= {path: each.source for path, each in requests.items()}
        made = chain.from_iterable(find_edits(redone, requests, parse).mutants.values())
        wanted = (each for each in made if task.wants(each) and each.operator != REACH)
        for mutant in {(m.path, m.start, m.end, m.replacement): m for m in wanted}.values():
            covering = self._context.covering(mutant)
            if tests := self._suspects.among(self._suspects.tests if covering.at_import else covering.tests):
                self._untried[mutant] = tests
        return sorted(self._untried, key=lambda each: each.operator != UNDO)

    def _saying_lost_words(self) -> Iterator[Mutant]:
        """Where many tests run the same lines, only its own words show what one of them was for."""
        words, paths = self._request.exposure.lost_words, {path for path, _ in self._lines}
        for path, number in self._suspects.reach.rarely_saying(words, paths)[:_MOST_LINES_BY_WORD]:
            reached = (each for line, each in self._untouched(path).items() if line in self._lines)
            edits = [each for each in chain.from_iterable(reached) if each.line == number]
            for edit in edits[:_FIRST_BY_WORD]:
                self._untried[edit] = self._lines[line_of(edit)]
                yield edit

    def _by_rank(self, suite: Suite) -> Iterator[Mutant]:
        """It moves each line's mutants to `_untried`. One with another killer in the cache comes last."""
        kept, later = self._session.cache(suite), list[Mutant]()
        killers = {None, *(self._coverage.tests[each].id for each in self._suspects.tests)}
        for line in list(self._lines):
            edits = [each for each in self._untouched(line[0]).get(line, ()) if each.id not in self._tried]
            self._untried |= dict.fromkeys(edits, self._lines.pop(line))
            first = [each for each in edits if killer_on_record(kept, each) in killers][
                :_FIRST_OF_A_STATEMENT
            ]
            later += (each for each in edits if each not in first)
            yield from first
        yield from later

    def _list_untouched(self, path: str) -> dict[Line, list[Mutant]]:
        """The module's old mutants that the change's code has too."""
        request, found = self._request, defaultdict(list)
        new = {each.id: each for each in request.mutants.of(path) if request.task.wants(each)}
        olds = self._mutants.of(path) if path in request.change.own_files else new.values()
        for old in sorted(olds, key=lambda each: each.role):
            if old.id in new and old.id not in request.taken and old.replacement == new[old.id].replacement:
                found[line_of(old)].append(old)
                self._twins[old] = new[old.id]
        return found

    def _note(self, old: Mutant, failure: Failure) -> None:
        test = failure.test if failure.test != NO_TEST else min(self._suspects.tests)
        killer = self._coverage.tests[test].id
        kill = OldKill(NodeId.of(killer).function, self._suspects.version(test), *self._lost_check(failure))
        self.leads[self._twins.get(old, old)] = Lead(old, killer, kill)

    def _lost_check(self, failure: Failure) -> tuple[str, ...]:
        """Of the failure's lines of test code, the innermost one that is gone, or else the test's own."""
        reach, quotes = self._suspects.reach, []
        for file, number in failure.origin.lines:
            if (path := reach.test_code_named(file)) and (text := reach.text_of((path, number)).strip()):
                is_gone = text not in (self._request.change.after(path) or b"")
                quotes.append((is_gone, text.decode(errors="replace"), f"{path}:{number}"))
        return [*quotes[:1], *(each for each in quotes if each[0])][-1][1:] if quotes else ()

    def take(self, lost: Collection[Mutant]) -> dict[Mutant, Lead]:
        return {each: self.leads.pop(each) for each in lost if each in self.leads}

    def prove(self, taken: dict[Mutant, Lead]) -> None:
        """Puts back each lead that is a kill in its true place."""

        def steps(new: Mutant, trial: Trial) -> Steps[None]:
            if (yield from trial.run()):
                self.leads[new] = taken[new]

        context = self._context
        trials = {new: Trial(context, each.old, each.killer) for new, each in taken.items()}
        self._workers.carry_out(
            context,
            (
                (context.order.first_run(each.mutant, each.route), steps(new, each), unobserved)
                for new, each in trials.items()
            ),
        )
