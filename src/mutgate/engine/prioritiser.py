"""Which tests can notice a mutant, and in what order to try them."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import accumulate, islice, takewhile

from mutgate.engine.isolation import Isolation
from mutgate.execution.requests import RunResult
from mutgate.execution.slots import Slots
from mutgate.mutants.model import Mutant, Site, Source
from mutgate.results.coverage import CoverageRun, CoveredTest
from mutgate.results.covering_tests import CoveringTests
from mutgate.worker.coverage_map import LOADED, NO_TEST, RAN_OTHER_PYTHON, READ, line_slot

_SLOW_SETUP_SECONDS = 0.005
_LIKELY_KILLERS = 6
_MOST_WRITERS = 20
_FORK_SECONDS = 0.02


def _can_see(test: CoveredTest, writer: CoveredTest, place: str) -> bool:
    if place.startswith("fixture "):
        return test.wide_seconds > 0
    is_writers_own = place.startswith("parameters ") or writer.file.endswith(f"{place.rpartition('.')[2]}.py")
    return test.file == writer.file or not is_writers_own


class TestPrioritiser:
    def __init__(
        self, coverage_run: CoverageRun, isolation: Isolation, slots: Slots, sources: Mapping[str, Source]
    ) -> None:
        self._coverage_run, self._isolation, self._slots, self._sources = (
            coverage_run,
            isolation,
            slots,
            sources,
        )
        wanted = {RAN_OTHER_PYTHON}.union(*map(slots.span, sources))
        self._direct: dict[int, list[int]] = defaultdict(list)
        self._hidden: dict[int, list[int]] = defaultdict(list)
        for number, test in enumerate(coverage_run.tests):
            for slot in wanted.intersection(test.slots):
                self._direct[slot].append(number)
            for slot in wanted.intersection(isolation.hidden.get(number, ())):
                self._hidden[slot].append(number)
        self._last_loose = max(isolation.dependent - isolation.blocks.keys(), default=-1)
        self._building = frozenset[int]().union(*isolation.hidden.values())  # runs only on first use
        self._writers: dict[int, tuple[int, ...]] = {}
        self._reaches: dict[tuple[int, bool], CoveringTests] = {}
        self._killers: dict[object, Counter[int]] = defaultdict(Counter)
        self.waiters: set[int] = set()  # tests that tend to wait long before they fail
        self._number_of = {test.id: number for number, test in enumerate(coverage_run.tests)}

    def reach(self, mutant: Mutant) -> CoveringTests:
        key = (self._slots.reach_slot(mutant), mutant.site is Site.MODULE)
        if key not in self._reaches:
            self._reaches[key] = self._work_out(key[0], self._slots.offset(mutant.path), at_import=key[1])
        return self._reaches[key]

    def _work_out(self, slot: int, file: int, *, at_import: bool) -> CoveringTests:
        coverage_run, isolation = self._coverage_run, self._isolation
        runners = self._direct.get(slot, [])
        readers = [*self._direct.get(file + READ, ()), *self._direct.get(RAN_OTHER_PYTHON, ())]
        direct = frozenset({*runners, *readers})
        # Until some test has run the edit, the run is the unedited run.
        first = min(direct, default=len(coverage_run.tests))
        hidden = {n for each in (slot, file + READ) for n in self._hidden.get(each, ()) if n > first} - direct
        blocks = {n for test in (*direct, *hidden) for n in isolation.blocks.get(test, ())}
        for test in (*direct, *hidden):
            if writers := self.earlier_writers(test):
                blocks.update(writers, [test])
        apart = isolation.dependent | coverage_run.unwatchable
        is_reached = bool(runners) or slot in coverage_run.outside_tests
        needs_whole = None
        if first <= self._last_loose or slot in isolation.lost:  # and it is not known on which
            needs_whole = "its tests depend on earlier ones"
        elif any(coverage_run.tests[test].judged_at_end for test in (*direct, *hidden)):
            needs_whole = "a plugin can fail the session at its end"
        return CoveringTests(
            is_reached=is_reached,
            # A module that a test imports stays imported for the tests after it.
            outside_tests=(at_import and is_reached)
            or bool({slot, file + READ} & coverage_run.outside_tests),
            direct=direct,
            alone=(*self._cheapest_first(direct - apart), *sorted(hidden - apart)),
            in_order=tuple(sorted(blocks)),
            builds_state=slot in self._hidden,
            needs_whole=needs_whole,
            covered_by=tuple(coverage_run.tests[number].id for number in runners),
        )

    def earlier_writers(self, test: int) -> tuple[int, ...]:
        """Tests that leave something which this one may read. It then sees other values than when alone."""
        if test not in self._writers:
            tests = self._coverage_run.tests
            visible = [
                (writer, place, checksum)
                for writer, writes in self._isolation.writes.items()
                for place, checksum in writes.items()
                if writer < test and _can_see(tests[test], tests[writer], place)
            ]
            if len(visible) > _MOST_WRITERS:  # one for each thing that is left
                visible = list({left[1:]: left for left in reversed(visible)}.values())
            self._writers[test] = tuple(sorted({writer for writer, _, _ in visible}))
        return self._writers[test]

    def must_precede(self, mutant: Mutant, test: int) -> tuple[int, ...]:
        """The tests after which this one must fail too, for its kill to count.

        A test may overwrite an edited initial value, though unedited it writes only what was there.
        """
        file, earlier = self._slots.offset(mutant.path), set(self.earlier_writers(test))
        for line in self._sources[mutant.path].lines_sharing_name(mutant):
            runners = self._direct.get(line_slot(file, line), [])
            earlier.update(runners[: bisect_left(runners, test)][-1:])
        return tuple(sorted(earlier))

    def only_alone(self, test: int) -> frozenset[int]:
        """What builds state that it uses, which a process that is used again already holds."""
        return self._isolation.hidden.get(test, frozenset())

    def beyond_coverage_run(self, passed: RunResult) -> set[int]:
        """What passing tests used that the survey did not credit to each of them."""
        usual, tracks = self._coverage_run.tests, passed.report.entries_by_test
        writers = [test for test, _ in tracks if test in self._isolation.writes]
        beyond = set(passed.entries)
        if writers or not passed.state:  # otherwise it is not known which test left the state
            beyond -= set().union(*(entries for _, entries in tracks)) - self._building
        # With the edit, any test may use what another has left in a cache, and so not run its code.
        beyond.update(*(usual[test].entries for test in writers))
        for test, entries in tracks:
            beyond.update(entries if test == NO_TEST else set(entries).difference(usual[test].entries))
            beyond |= self.only_alone(test)
        return beyond

    def _cheapest_first(self, numbers: frozenset[int]) -> list[int]:
        """One case of each test function before the second of any: cases tend to fail together."""
        tests = self._coverage_run.tests
        seen: Counter[str] = Counter()
        rank: dict[int, tuple[bool, float, float]] = {}
        for number in sorted(numbers):
            test = tests[number]
            function = test.key.rpartition("::")[2].rpartition("#")[0]
            # Tests with slow wide fixtures keep pytest's order, which sets each up once.
            is_slow = test.wide_seconds > _SLOW_SETUP_SECONDS
            rank[number] = (is_slow, 0, 0) if is_slow else (is_slow, seen[function], test.seconds)
            seen[function] += 1
        return sorted(rank, key=rank.__getitem__)

    def _neighbourhoods(self, mutant: Mutant) -> tuple[object, ...]:
        return (mutant.path, mutant.reach_line), (mutant.path, mutant.function), mutant.path

    def note_kill(self, mutant: Mutant, test_id: str | None) -> None:
        if test_id in self._number_of:
            for neighbourhood in self._neighbourhoods(mutant):
                self._killers[neighbourhood][self._number_of[test_id]] += 1

    def _likely_killers(self, mutant: Mutant, last_killer: str | None) -> list[int]:
        likely = [self._number_of[last_killer]] if last_killer in self._number_of else []
        for neighbourhood in self._neighbourhoods(mutant):
            kills = dict(self._killers[neighbourhood])
            likely += sorted(kills, key=kills.__getitem__, reverse=True)
        return likely

    def ranked(self, mutant: Mutant, last_killer: str | None) -> list[int]:
        """Its own last killer, then those of its statement, function and module, then the rest."""
        reach, apart = self.reach(mutant), self._isolation.dependent | self._coverage_run.unwatchable
        likely = (
            n for n in self._likely_killers(mutant, last_killer) if n in reach.direct and n not in apart
        )
        return sorted(
            dict.fromkeys([*islice(likely, 2 * _LIKELY_KILLERS), *reach.alone]), key=self._drawbacks
        )

    def _drawbacks(self, test: int) -> tuple[bool, bool]:
        """A kill by a test with earlier writers must be seen again after them, in a new process."""
        return test in self.waiters, bool(self._isolation.writes and self.earlier_writers(test))

    def quicker_than_a_fork(self, tests: tuple[int, ...]) -> tuple[int, ...]:
        """The first of them, for as long as that holds."""
        costs = (
            self._coverage_run.tests[n].seconds + self._coverage_run.tests[n].wide_seconds for n in tests
        )
        count = sum(1 for _ in takewhile(lambda total: total < _FORK_SECONDS, accumulate(costs)))
        return tests[:count]

    def likely_killers(self, mutant: Mutant, last_killer: str | None) -> list[int]:
        """A few tests worth trying before the whole selection."""
        reach, file = self.reach(mutant), self._slots.offset(mutant.path)
        candidates = self.ranked(mutant, last_killer)
        if reach.outside_tests:
            lines = range(mutant.function.line, mutant.function.last_line + 1) if mutant.function else ()
            nearby = [n for line in lines for n in self._direct.get(line_slot(file, line), ())[:1]]
            likely = self._likely_killers(mutant, last_killer)
            candidates = [
                *likely[:_LIKELY_KILLERS],
                *candidates,
                *nearby,
                *self._direct.get(file + LOADED, ()),
            ]
        apart = self._isolation.dependent | self._coverage_run.unwatchable | self.waiters
        return list(dict.fromkeys(number for number in candidates if number not in apart))[
            : 2 * _LIKELY_KILLERS
        ]

    def with_their_blocks(self, tests: set[int]) -> tuple[int, ...]:
        """In pytest's order, with the earlier tests that any of them needs."""
        needed = (self._isolation.blocks.get(test, ()) for test in tests & self._isolation.dependent)
        return tuple(sorted(tests.union(*needed)))
