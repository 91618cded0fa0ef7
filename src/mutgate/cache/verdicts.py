"""Verdicts of earlier runs. One is reused only if all that ran before it was reached is as it was.

For a kill that is the start of pytest, and every test up to its killer. A fresh import has run only some of
those, so its kill also stands if a new proof would run the very same ones. For a survivor it is the whole
suite. Each is known from this run's unedited tests. Any other verdict only gives hints for its next trial.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from mutgate.cache.footprints import Footprints
from mutgate.cache.seals import Seals
from mutgate.cache.suite import SuiteCache
from mutgate.execution.slots import Slots
from mutgate.files import digest
from mutgate.mutants.model import Mutant
from mutgate.project.layout import is_test_name
from mutgate.results.coverage import CoverageRun
from mutgate.results.covering_tests import CoveringTests
from mutgate.results.rows import judgement_from, judgement_row
from mutgate.results.verdict import SURVIVORS, UNKNOWN, Judgement, Route
from mutgate.worker.coverage_map import RAN_OTHER_PROGRAM

# The tests that run after a fresh import to show a kill. There are none for an error at collection.
Proof = tuple[int, ...] | None


@dataclass(frozen=True)
class Hints:
    """What is left of a verdict that cannot be reused."""

    last_killer: str | None = None
    passed_by: Route | None = None  # its covering tests passed and are unchanged, so it needs only a batch


def killer_on_record(suite_cache: SuiteCache, mutant: Mutant) -> str | None:
    record = suite_cache.get(mutant.id) or {}
    return judgement_from(record["judgement"], ()).test if "judgement" in record else None


class VerdictCache:
    def __init__(self, suite_cache: SuiteCache, coverage: CoverageRun, slots: Slots) -> None:
        self._kept, self._inputs, self._prefix = suite_cache, suite_cache.inputs, slots.prefix
        self._footprints, self._coverage = Footprints(slots, self._inputs), coverage
        self._seals = Seals(coverage, self._inputs, self._footprints)
        self._passes: dict[str, dict[str, Any]] = {}  # the records of mutants that wait for a batch
        # Many verdicts share a footprint and their covering tests.
        self._seal, self._seal_covering = cache(self._seal_of_list), cache(self._seal_of_covering)

    def keep(
        self,
        mutant: Mutant,
        judgement: Judgement,
        last_test: int | None,
        entries: Collection[int],
        proof: Proof = None,
    ) -> None:
        """`entries` are what ran with the edit. The verdict rests on no test after `last_test`."""
        if judgement.verdict in UNKNOWN or not self._kept.keeps_verdicts:
            self._kept.forget([mutant])
            return
        # Plain pytest has no probes, so nothing shows where the edit has led it.
        entries = [RAN_OTHER_PROGRAM] if judgement.route is Route.PLAIN else entries
        record = {
            "judgement": judgement_row(judgement),
            "last_test": last_test,
            "after": self._seal_after(last_test),
            "proof": self._seal_of_tests(proof),
        }
        if judgement.verdict in SURVIVORS and (passed := self._passes.pop(mutant.id, None)):
            self._kept.put(mutant.id, passed | record)
        else:
            self._put(mutant, entries, record, is_of_collection=proof == ())

    def keep_pass(
        self, mutant: Mutant, route: Route, covering: CoveringTests, entries: Collection[int]
    ) -> None:
        if self._kept.keeps_verdicts:
            record = {"passed": [route, self._seal_covering(covering)]}
            self._passes[mutant.id] = self._put(mutant, entries, record)

    def recall(
        self, mutant: Mutant, covering: CoveringTests, proof_by: Callable[[str | None], Proof]
    ) -> Judgement | Hints:
        """`proof_by` is given the killer."""
        record = self._kept.get(mutant.id) or {}
        judgement = judgement_from(record["judgement"], covering.ids) if "judgement" in record else None
        last_killer = judgement.test if judgement else None
        if not record or record["seal"] != self._own_seal(mutant, record["footprint"]):
            return Hints(last_killer)
        if judgement and (
            record["after"] == self._seal_after(record["last_test"])
            or (record["proof"] and record["proof"] == self._seal_of_tests(proof_by(last_killer)))
        ):
            return judgement
        route, tests = record.get("passed", (None, None))
        if tests != self._seal_covering(covering):
            return Hints(last_killer)
        self._passes[mutant.id] = record
        return Hints(passed_by=Route(route))

    def _seal_after(self, last_test: int | None) -> str:
        return self._seals.before[-1 if last_test is None else min(last_test + 1, len(self._seals.tests))]

    def _put(
        self,
        mutant: Mutant,
        entries: Iterable[int],
        record: dict[str, Any],
        *,
        is_of_collection: bool = False,
    ) -> dict[str, Any]:
        names = self._footprint(mutant, entries)
        if is_of_collection:  # the error may be in a test's decorator, which is not among what an import runs
            names |= {
                name.replace("import:", "file:", 1) for name in names if is_test_name(name.partition(":")[2])
            }
        footprint = self._kept.keep_list(tuple(sorted(names)))
        record = {**record, "footprint": footprint, "seal": self._own_seal(mutant, footprint)}
        self._kept.put(mutant.id, record)
        return record

    def _footprint(self, mutant: Mutant, entries: Iterable[int]) -> set[str]:
        names, path = set(self._footprints.of(entries)), self._prefix + mutant.path
        if f"file:{path}" in names:  # it was imported without probes; a test that reads it has its own seal
            names ^= {f"file:{path}", f"code:{path}"}
        return names

    def _own_seal(self, mutant: Mutant, footprint: str) -> str:
        return f"{self._seal(footprint)} {self._footprints.own_code(mutant)} {mutant.replacement}"

    def _seal_of_list(self, footprint: str) -> str | None:
        names = self._kept.list_named(footprint)
        return None if names is None else self._inputs.seal(names)

    def _seal_of_covering(self, covering: CoveringTests) -> str | None:
        if covering.runs_outside_tests or self._coverage.fail_with_probes:  # other tests were tried too
            return self._seals.before[-1]
        return self._seal_of_tests(covering.tests)

    def _seal_of_tests(self, tests: Iterable[int] | None) -> str | None:
        seals = self._seals
        return None if tests is None else digest(seals.before[0], [seals.tests[test] for test in tests])
