"""Verdicts of earlier runs, reused only while everything that they rested on is unchanged."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mutgate.cache.footprints import Footprints
from mutgate.cache.inputs import EVERYTHING
from mutgate.cache.suite import SuiteCache
from mutgate.execution.slots import Slots
from mutgate.files import digest
from mutgate.mutants.model import Mutant
from mutgate.results.coverage import CoverageRun, CoveredTest
from mutgate.results.covering_tests import CoveringTests
from mutgate.results.rows import judgement_from, judgement_row
from mutgate.results.verdict import DETECTED, UNKNOWN, Judgement, Route, Verdict
from mutgate.worker.coverage_map import NO_TEST


@dataclass(frozen=True)
class Decision:
    judgement: Judgement
    entries: frozenset[int]  # what ran with the edit in place, which can be more than runs without it
    rests_on: tuple[int, ...] | None  # tests; None is all of them
    believed: int | None = None  # the test whose failure was taken at its word
    passed: frozenset[int] = frozenset()  # further tests, each of which can be run again without the others


@dataclass(frozen=True)
class Hints:
    """What is left of a verdict that cannot be reused."""

    last_killer: str | None = None
    passed: frozenset[int] = frozenset()  # tests that passed with the edit and have not changed since


class VerdictCache:
    """The cache in the light of a new survey, which shows what each test runs now."""

    def __init__(self, suite_cache: SuiteCache, coverage_run: CoverageRun, slots: Slots) -> None:
        self._suite_cache, self._coverage_run, self._inputs = suite_cache, coverage_run, suite_cache.inputs
        self._footprints = footprints = Footprints(slots, self._inputs)
        used = footprints.of(
            {slot for test in coverage_run.tests for slot in test.entries} | coverage_run.outside_entries
        )
        beyond_tree = {
            *filter(None, map(self._inputs.library_name, coverage_run.libraries.values())),
            *coverage_run.asked,
            # Some are read only when a mutant leads there.
            *(name.replace("import", "variables-named-in", 1) for name in used if name.startswith("import:")),
        }
        startup = self._inputs.seal({*beyond_tree, *footprints.of(coverage_run.outside_entries)})
        self._base = digest(suite_cache.epoch, self._inputs.surroundings, startup)
        self._tree_footprint = tuple(
            sorted({*beyond_tree, *(name for name in used if name.startswith("file:"))})
        )
        self._tree = suite_cache.tree_seal(self._tree_footprint)
        self._test_functions = self._inputs.test_functions(used)
        self._all_test_functions = self._inputs.seal(self._test_functions)
        self._marks = [self._mark(test) for test in coverage_run.tests]
        self._all_marks = digest(self._marks)
        self._number_of = {test.key: number for number, test in enumerate(coverage_run.tests)}
        self._seals: dict[str, str | None] = {}
        self._stored_footprints: dict[frozenset[int], str] = {}
        self._earlier_footprints: dict[str, str] = {}  # of survivors that only some tests will try again

    def _mark(self, test: CoveredTest) -> str:
        """It changes when anything that the test runs does."""
        footprint = self._footprints.of(test.entries)
        # One that enters no test function may be made of one's decorator or docstring.
        unentered = self._test_functions.isdisjoint(footprint) and self._all_test_functions
        return digest(test.key, test.skipped, self._inputs.seal(footprint), unentered)

    def begin(self) -> None:
        self._suite_cache.set_state(open=True)

    def finish(self, notes: list[str]) -> None:
        footprint = self._suite_cache.keep_list(self._tree_footprint)
        self._suite_cache.set_state(open=False, tree=self._tree, footprint=footprint, notes=notes)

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

    def keep_isolation(
        self,
        test: int,
        entries: Iterable[int],
        is_dependent: bool,
        differing: frozenset[int],
        writes: Mapping[str, int],
    ) -> None:
        footprint = self._keep_footprint(frozenset(entries))
        addresses = [self._footprints.address(slot) for slot in differing]
        seal = self._seal(footprint, self._marks[test])
        self._suite_cache.put(
            f"alone:{self._coverage_run.tests[test].key}", [footprint, seal, is_dependent, addresses, writes]
        )

    def isolation(self, test: int) -> tuple[bool, frozenset[int], Mapping[str, int]] | None:
        if record := self._suite_cache.get(f"alone:{self._coverage_run.tests[test].key}"):
            footprint, seal, is_dependent, addresses, writes = record
            if seal == self._seal(footprint, self._marks[test]):
                return is_dependent, frozenset(self._footprints.at(*address) for address in addresses), writes
        return None

    def _verdict_seal(
        self, record: dict[str, Any], mutant: Mutant, tests: Iterable[int] | None
    ) -> str | None:
        marks = self._all_marks if tests is None else sorted({self._marks[test] for test in tests})
        return self._seal(record["footprint"], marks, self._footprints.own_code(mutant), mutant.replacement)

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
                tuple(sorted(self._marks[test] for test in decision.passed))
            ),
            "whole": rests_on is None,
            "witness": [
                self._coverage_run.tests[test].key for test in rests_on or () if judgement.verdict in DETECTED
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
        self, mutant: Mutant, reach: CoveringTests, can_stand: Callable[[list[int]], bool]
    ) -> Judgement | Hints:
        """Its verdict, if that still holds."""
        record = self._suite_cache.get(mutant.id)
        if not record:
            return Hints()
        judgement = replace(judgement_from(record["judgement"], ()), covered_by=reach.covered_by)
        tests: Sequence[int] | None = reach.in_order
        singly = {*reach.direct, *reach.alone}.difference(reach.in_order)
        if record["whole"]:
            tests, singly = None, set()
        elif judgement.verdict in DETECTED:
            tests, singly = [self._number_of.get(key, NO_TEST) for key in record["witness"]], set()
            if NO_TEST in tests or not can_stand(tests):
                return Hints(judgement.test)
        elif reach.outside_tests or reach.needs_whole or self._coverage_run.unwatchable:
            return Hints()
        if record["seal"] != self._verdict_seal(record, mutant, tests):
            return Hints(judgement.test)
        marks = set(self._suite_cache.list_named(record["passed"]) or ())
        passed = frozenset(test for test in singly if self._marks[test] in marks)
        is_as_reached = judgement.verdict in DETECTED or reach.is_reached == (
            judgement.verdict is Verdict.SURVIVED
        )
        if passed != singly or not is_as_reached:
            self._earlier_footprints[mutant.id] = record["footprint"]
            return Hints(passed=passed)
        if record["tree"] != self._tree:
            self._put(mutant, record, judgement)
        return judgement
