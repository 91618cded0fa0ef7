"""Verdicts of earlier runs, reused only while everything that they rested on is unchanged."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

from mutgate import log
from mutgate.cache.changes import Changes, ChangesEverything, Comparer
from mutgate.cache.footprints import Footprints
from mutgate.cache.inputs import EVERYTHING
from mutgate.cache.suite import SuiteCache
from mutgate.cache.tree_facts import TreeFacts, gather_facts
from mutgate.execution.slots import Slots
from mutgate.mutants.model import Mutant
from mutgate.project.layout import is_test_name
from mutgate.results.coverage import CoverageRun
from mutgate.results.covering_tests import CoveringTests
from mutgate.results.readers import PlaceReaders
from mutgate.results.rows import judgement_from, judgement_row
from mutgate.results.verdict import DETECTED, UNKNOWN, Judgement, Route, Verdict
from mutgate.worker.coverage_map import NO_TEST

_RECENT = 1000


@dataclass(frozen=True)
class Decision:
    """A judgement, and what it rests on."""

    judgement: Judgement
    entries: frozenset[int]  # code that ran with the edit and may not be among its tests' usual entries
    # Tests whose change voids the verdict. None is all of them, and () is only those in `passed`.
    rests_on: tuple[int, ...] | None
    killer: int = NO_TEST  # the test whose failure was taken at its word
    passed: frozenset[int] = frozenset()  # tests that can each be run again without the others
    places: frozenset[str] | None = None  # where a survivor's edit may leave state, which a new test may read


@dataclass(frozen=True)
class Hints:
    """What is left of a verdict that cannot be reused."""

    last_killer: str | None = None
    passed: frozenset[int] = frozenset()  # tests that passed with the edit and have not changed since
    was_judged: bool = False
    meets_edited_test: bool = False  # so a survivor may well be killed now


class VerdictCache:
    """Decides which cached verdicts still hold, given this run's coverage."""

    def __init__(
        self,
        suite_cache: SuiteCache,
        coverage: CoverageRun,
        slots: Slots,
        readers: PlaceReaders,
        writers: Mapping[str, Collection[int]],
    ) -> None:
        """`writers` are the tests that leave state for later ones, by place."""
        self._suite_cache, self._coverage, self._inputs = suite_cache, coverage, suite_cache.inputs
        self._footprints, self._readers, self._prefix = Footprints(slots, self._inputs), readers, slots.prefix
        self._facts = gather_facts(coverage, self._inputs, self._footprints, writers)
        self._tree_footprint = tuple(
            sorted({*self._facts.beyond, *(f"file:{path}" for path in self._facts.read)})
        )
        self._tree = suite_cache.tree_seal(self._tree_footprint)
        self._test_modules = list(filter(is_test_name, self._facts.loaded))
        self._comparer = Comparer(self._facts, self._inputs, readers)
        self._number_of = {test.key: number for number, test in enumerate(coverage.tests)}
        self._earlier_footprints: dict[str, str] = {}  # of survivors that only some tests will try again
        # Many verdicts share a tree, a footprint and a list of tests.
        self._changes_since, self._seal = cache(self._compare), cache(self._seal_of)
        self._is_touched, self._numbers = cache(self._touches), lru_cache(_RECENT)(self._numbers_of)
        self._keep_tests = lru_cache(_RECENT)(self._keep_keys)

    def begin(self, measured: Collection[str] | None) -> None:
        """With the `measured` modules, the coverage run is kept too, until the run is finished."""
        self._suite_cache.put(f"facts:{self._tree}", vars(self._facts))
        self._suite_cache.keep_tree(self._tree_footprint, ())
        if measured is not None:
            self._suite_cache.keep_coverage_run(self._coverage, measured)

    def finish(self, notes: Sequence[str]) -> None:
        self._suite_cache.keep_tree(self._tree_footprint, notes)
        self._suite_cache.forget_unfinished_run()

    def keep(self, mutant: Mutant, decision: Decision, covering: CoveringTests) -> None:
        if decision.judgement.verdict in UNKNOWN:
            self._suite_cache.forget([mutant])
            return
        footprint = self._suite_cache.keep_list(tuple(sorted(self._footprint(mutant, decision, covering))))
        record = {
            "footprint": footprint,
            "seal": self._own_seal(mutant, footprint),
            "tests": None
            if decision.rests_on is None
            else self._keep_tests(decision.rests_on or decision.passed),
            "places": None if decision.places is None else sorted(decision.places),
        }
        self._put(mutant, record, decision.judgement)

    def _footprint(self, mutant: Mutant, decision: Decision, covering: CoveringTests) -> set[str]:
        if decision.judgement.route is Route.PLAIN:  # it has no probes
            return {EVERYTHING}
        names, path = set(self._footprints.of(decision.entries)), self._prefix + mutant.path
        if f"file:{path}" in names and not covering.is_source_read:  # it was only imported without probes
            names ^= {f"file:{path}", f"code:{path}"}
        if decision.killer != NO_TEST:  # whatever else the import sets matters only if the killer reads it
            names = {name for name in names if not name.startswith("import:")}
        elif decision.rests_on:  # the other test modules were imported, and no more
            keys = (self._coverage.tests[test].key for test in decision.rests_on)
            files = {key.partition("::")[0].rpartition("/")[2] for key in keys}
            names -= {f"import:{each}" for each in self._test_modules if each.rpartition("/")[2] not in files}
        if earlier := self._earlier_footprints.pop(mutant.id, None):
            names.update(self._suite_cache.list_named(earlier) or ())
        return names

    def _keep_keys(self, tests: Iterable[int]) -> str:
        return self._suite_cache.keep_list(tuple(self._coverage.tests[test].key for test in sorted(tests)))

    def _put(self, mutant: Mutant, record: Mapping[str, Any], judgement: Judgement) -> None:
        covered_by = self._suite_cache.keep_list(judgement.covered_by)
        self._suite_cache.put(
            mutant.id,
            {**record, "judgement": judgement_row(judgement), "covered_by": covered_by, "tree": self._tree},
        )

    def recall(
        self, mutant: Mutant, covering: CoveringTests, can_stand: Callable[[list[int]], bool]
    ) -> Judgement | Hints:
        """Its verdict, if that still holds."""
        if not (record := self._suite_cache.get(mutant.id)):
            return Hints()
        judgement = replace(judgement_from(record["judgement"], ()), covered_by=covering.ids)
        if not (changes := self._changes_since(record["tree"])):
            return Hints(judgement.test, was_judged=True)
        is_edited = not changes.edited_tests.isdisjoint(covering.tests)
        hints = Hints(judgement.test, was_judged=True, meets_edited_test=is_edited)
        footprint = record["footprint"]
        if record["seal"] != self._own_seal(mutant, footprint) or self._is_touched(footprint, record["tree"]):
            return hints
        tests = self._numbers(record["tests"]) if record["tests"] else ()
        is_steady = NO_TEST not in tests and changes.tests.isdisjoint(tests)
        if record["tests"] is None:
            holds = not (changes.tests or changes.has_lost_tests)
        elif judgement.verdict in DETECTED:
            holds = is_steady and can_stand(list(tests))
        elif self._coverage.fail_with_probes or any(
            self._coverage.tests[n].judged_at_end for n in covering.tests
        ):
            holds = False
        elif record["places"] is not None:
            holds = (
                is_steady
                and set(tests).issuperset(covering.tests)
                and self._is_unread(record["places"], changes)
            )
        elif covering.runs_outside_tests or covering.through_fixtures:
            holds = False
        else:
            passed = frozenset(tests).intersection(covering.tests) - changes.tests
            self._earlier_footprints[mutant.id] = footprint
            holds, hints = len(passed) == len(covering.tests), replace(hints, passed=passed)
        is_as_reached = judgement.verdict in DETECTED or covering.is_reached == (
            judgement.verdict is Verdict.SURVIVED
        )
        if not (holds and is_as_reached):
            return hints
        self._earlier_footprints.pop(mutant.id, None)
        if record["tree"] != self._tree:
            self._put(mutant, record, judgement)
        return judgement

    def _is_unread(self, places: Iterable[str], changes: Changes) -> bool:
        """By any test that has changed."""
        return all(each and each.tests.isdisjoint(changes.tests) for each in map(self._readers.of, places))

    def _compare(self, tree: str) -> Changes | None:
        """None if any verdict may have changed."""
        if tree == self._tree:
            return Changes()
        if not (stored := self._suite_cache.get(f"facts:{tree}")):
            return None
        try:
            changes = self._comparer.changes_since(TreeFacts(**stored))
        except ChangesEverything as cause:
            log.event("cache", f"Every verdict must be proved again, after a change to {cause}.")
            return None
        log.event("cache", f"The change touches {len(changes.tests)} of {len(self._coverage.tests)} tests.")
        return changes

    def _numbers_of(self, tests: str) -> tuple[int, ...]:
        keys = self._suite_cache.list_named(tests)
        return (NO_TEST,) if keys is None else tuple(self._number_of.get(key, NO_TEST) for key in keys)

    def _own_seal(self, mutant: Mutant, footprint: str) -> str:
        return f"{self._seal(footprint)} {self._footprints.own_code(mutant)} {mutant.replacement}"

    def _seal_of(self, footprint: str) -> str | None:
        names = self._suite_cache.list_named(footprint)
        return None if names is None else self._inputs.seal(names)

    def _touches(self, footprint: str, tree: str) -> bool:
        """Whether code that ran with the edit can read a changed variable, or is collected no more."""
        names, changes = self._suite_cache.list_named(footprint) or (), self._changes_since(tree)
        imported = (name.removeprefix("import:") for name in names if name.startswith("import:"))
        is_left_out = any(is_test_name(path) and path not in self._facts.loaded for path in imported)
        return is_left_out or not changes or not self._footprints.of(changes.functions).isdisjoint(names)
