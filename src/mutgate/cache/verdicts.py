"""Verdicts of earlier runs, reused only while everything that they rested on is unchanged."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from mutgate.cache.footprints import Footprints
from mutgate.cache.inputs import EVERYTHING
from mutgate.cache.suite import SuiteCache
from mutgate.execution.slots import Slots
from mutgate.files import digest
from mutgate.mutants.model import Mutant
from mutgate.results.coverage import CoverageRun
from mutgate.results.covering_tests import CoveringTests
from mutgate.results.rows import judgement_from, judgement_row
from mutgate.results.verdict import DETECTED, UNKNOWN, Judgement, Route, Verdict
from mutgate.worker.coverage_map import NO_TEST


@dataclass(frozen=True)
class Decision:
    """A judgement, and what it rests on."""

    judgement: Judgement
    entries: frozenset[int]  # code that ran with the edit and may not be among its tests' usual entries
    # Tests whose change voids the verdict. None is all of them, and () is only those in `passed`.
    rests_on: tuple[int, ...] | None
    killer: int = NO_TEST  # the test whose failure was taken at its word
    passed: frozenset[int] = frozenset()  # tests that can each be run again without the others


@dataclass(frozen=True)
class Hints:
    """What is left of a verdict that cannot be reused."""

    last_killer: str | None = None
    passed: frozenset[int] = frozenset()  # tests that passed with the edit and have not changed since


class VerdictCache:
    """Decides which cached verdicts still hold, given this run's coverage."""

    def __init__(
        self, suite_cache: SuiteCache, coverage: CoverageRun, slots: Slots, writers: Collection[int]
    ) -> None:
        """`writers` are the tests that leave state for later ones."""
        self._suite_cache, self._coverage, self._inputs = suite_cache, coverage, suite_cache.inputs
        self._footprints = Footprints(slots, self._inputs)
        entries = frozenset(coverage.recording.entries)
        used = self._footprints.of(entries)
        beyond_tree = {
            *filter(None, map(self._inputs.library_name, coverage.recording.libraries.values())),
            *coverage.lookups,
            # Some are read only when a mutant leads there.
            *(name.replace("import", "variables-named-in", 1) for name in used if name.startswith("import:")),
        }
        runs_outside_tests = self._footprints.of(entries & (coverage.import_slots | coverage.hook_slots))
        self._base = digest(self._inputs.surroundings, self._inputs.seal({*beyond_tree, *runs_outside_tests}))
        self._tree_footprint = tuple(
            sorted({*beyond_tree, *(name for name in used if name.startswith("file:"))})
        )
        self._tree = suite_cache.tree_seal(self._tree_footprint)
        self._test_digests = list(self._digests_of_tests(self._inputs.test_functions(used), writers))
        self._all_tests = digest(self._test_digests)
        self._number_of = {test.key: number for number, test in enumerate(coverage.tests)}
        self._seals: dict[str, str | None] = {}
        self._stored_footprints: dict[frozenset[int], str] = {}
        self._earlier_footprints: dict[str, str] = {}  # of survivors that only some tests will try again

    def _digests_of_tests(self, test_functions: set[str], writers: Collection[int]) -> Iterator[str]:
        """A test's digest changes with anything that it runs, or that an earlier writer runs."""
        all_test_functions = self._inputs.seal(test_functions)

        @cache
        def seal(entries: frozenset[int]) -> tuple[str, str | bool]:
            footprint = self._footprints.of(entries)
            # A test that enters no test function may be made of one's decorator or docstring.
            return self._inputs.seal(footprint), test_functions.isdisjoint(footprint) and all_test_functions

        earlier_state = ""
        for number, test in enumerate(self._coverage.tests):
            test_digest = digest(
                test.key, test.skipped, seal(self._coverage.entries_of(number)), earlier_state
            )
            yield test_digest
            earlier_state = test_digest if number in writers or test.imports else earlier_state

    def begin(self, measured: Collection[str] | None) -> None:
        """With the `measured` modules, the coverage run is kept too, until the run is finished."""
        self._suite_cache.keep_tree(self._tree_footprint, ())
        if measured is not None:
            self._suite_cache.keep_coverage_run(self._coverage, measured)

    def finish(self, notes: Sequence[str]) -> None:
        self._suite_cache.keep_tree(self._tree_footprint, notes)
        self._suite_cache.forget_unfinished_run()

    def _keep_footprint(self, entries: frozenset[int]) -> str:
        if entries not in self._stored_footprints:
            if len(self._stored_footprints) > 1000:
                self._stored_footprints.clear()
            self._stored_footprints[entries] = self._suite_cache.keep_list(
                tuple(sorted(self._footprints.of(entries)))
            )
        return self._stored_footprints[entries]

    def _seal(self, footprint: str, *more: object) -> str | None:
        if footprint not in self._seals:
            names = self._suite_cache.list_named(footprint)
            self._seals[footprint] = None if names is None else self._inputs.seal(names)
        return self._seals[footprint] and digest(self._base, self._seals[footprint], *more)

    def _verdict_seal(
        self, record: dict[str, Any], mutant: Mutant, tests: Iterable[int] | None
    ) -> str | None:
        test_digests = (
            self._all_tests if tests is None else sorted({self._test_digests[test] for test in tests})
        )
        return self._seal(
            record["footprint"], test_digests, self._footprints.own_code(mutant), mutant.replacement
        )

    def keep(self, mutant: Mutant, decision: Decision) -> None:
        judgement, rests_on = decision.judgement, decision.rests_on
        if judgement.verdict in UNKNOWN:
            self._suite_cache.forget([mutant])
            return
        footprint = self._keep_footprint(decision.entries)
        if judgement.route is Route.PLAIN:  # it has no probes
            footprint = self._suite_cache.keep_list((EVERYTHING,))
        elif earlier := self._earlier_footprints.pop(mutant.id, None):
            names = {
                name for each in (footprint, earlier) for name in self._suite_cache.list_named(each) or ()
            }
            footprint = self._suite_cache.keep_list(tuple(sorted(names)))
        record: dict[str, Any] = {
            "footprint": footprint,
            "passed": self._suite_cache.keep_list(
                tuple(sorted(self._test_digests[test] for test in decision.passed))
            ),
            "whole": rests_on is None,
            "witness": [
                self._coverage.tests[test].key for test in rests_on or () if judgement.verdict in DETECTED
            ],
        }
        record["seal"] = self._verdict_seal(record, mutant, rests_on)
        self._put(mutant, record, judgement)

    def _put(self, mutant: Mutant, record: dict[str, Any], judgement: Judgement) -> None:
        covered_by = self._suite_cache.keep_list(judgement.covered_by)
        self._suite_cache.put(
            mutant.id,
            record | {"judgement": judgement_row(judgement), "covered_by": covered_by, "tree": self._tree},
        )

    def recall(
        self, mutant: Mutant, covering: CoveringTests, can_stand: Callable[[list[int]], bool]
    ) -> Judgement | Hints:
        """Its verdict, if that still holds."""
        record = self._suite_cache.get(mutant.id)
        if not record:
            return Hints()
        judgement = replace(judgement_from(record["judgement"], ()), covered_by=covering.ids)
        tests: Sequence[int] | None = ()
        separate = set(covering.tests)
        if record["whole"]:
            tests, separate = None, set()
        elif judgement.verdict in DETECTED:
            tests, separate = [self._number_of.get(key, NO_TEST) for key in record["witness"]], set()
            if NO_TEST in tests or not can_stand(tests):
                return Hints(judgement.test)
        elif (
            covering.runs_outside_tests
            or covering.through_fixtures
            or self._coverage.fail_with_probes
            or any(self._coverage.tests[test].judged_at_end for test in separate)
        ):
            return Hints()
        if record["seal"] != self._verdict_seal(record, mutant, tests):
            return Hints(judgement.test)
        test_digests = set(self._suite_cache.list_named(record["passed"]) or ())
        passed = frozenset(test for test in separate if self._test_digests[test] in test_digests)
        is_as_reached = judgement.verdict in DETECTED or covering.is_reached == (
            judgement.verdict is Verdict.SURVIVED
        )
        if passed != separate or not is_as_reached:
            self._earlier_footprints[mutant.id] = record["footprint"]
            return Hints(passed=passed)
        if record["tree"] != self._tree:
            self._put(mutant, record, judgement)
        return judgement
