"""One suite's part of the cache, as far as it can be used without running a test."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any

from mutgate.cache.inputs import EVERYTHING, Inputs
from mutgate.cache.store import Store
from mutgate.files import digest
from mutgate.mutants.model import Mutant
from mutgate.results.coverage import CoverageRun
from mutgate.results.rows import judgement_from
from mutgate.results.verdict import Judgement
from mutgate.worker.protocol import Report, decode, encode


class SuiteCache:
    def __init__(self, store: Store, inputs: Inputs, *context: object) -> None:
        self.store, self.inputs = store, inputs
        self._context = digest(*context)
        self._lists: dict[str, tuple[str, ...] | None] = {}
        self._names: dict[tuple[str, ...], str] = {}
        self._state: dict[str, Any] = self.get("state") or {"tree": None}
        self._cut_short: dict[str, int] = self.get("cut short") or {}
        self._newly_cut_short: dict[str, int] = {}

    def get(self, key: str) -> Any:
        return self.store.get(f"{self._context}:{key}")

    def put(self, key: str, value: object) -> None:
        self.store.put(f"{self._context}:{key}", value)

    def forget(self, mutants: Iterable[Mutant]) -> None:
        self.store.forget(f"{self._context}:{mutant.id}" for mutant in mutants)

    def keep_list(self, items: tuple[str, ...]) -> str:
        """Many verdicts share a footprint or a list of tests, so each is stored once."""
        if items not in self._names:
            name = digest(items)
            self.store.put(f"list:{name}", items)
            self._names[items], self._lists[name] = name, items
        return self._names[items]

    def list_named(self, name: str) -> tuple[str, ...] | None:
        if name not in self._lists:
            items = self.store.get(f"list:{name}")
            self._lists[name] = None if items is None else tuple(items)
        return self._lists[name]

    def tree_seal(self, footprint: Iterable[str]) -> str:
        return digest(self.inputs.surroundings, self.inputs.seal({EVERYTHING, *footprint}))

    @cached_property
    def unchanged_tree(self) -> str | None:
        """The seal of the last run's tree, if nothing at all has changed since."""
        footprint = self.list_named(self._state["footprint"]) if self._state["tree"] else None
        is_unchanged = footprint is not None and self.tree_seal(footprint) == self._state["tree"]
        return self._state["tree"] if is_unchanged else None

    @property
    def notes(self) -> list[str]:
        return list(self._state.get("notes", ()))

    def unchanged(self, mutant: Mutant) -> Judgement | None:
        record = self.get(mutant.id) if self.unchanged_tree else None
        if not record or record["tree"] != self.unchanged_tree:
            return None
        covered_by = self.list_named(record["covered_by"])
        return None if covered_by is None else judgement_from(record["judgement"], covered_by)

    def keep_on_record(self, ids: Collection[str]) -> None:
        """The mutants that were reached in the last run's tree, and not tried."""
        self.put("on record", [self._state["tree"], sorted(ids)])

    @cached_property
    def on_record(self) -> frozenset[str]:
        tree, ids = self.get("on record") or (None, ())
        return frozenset(ids if tree and tree == self.unchanged_tree else ())

    def keep_tree(self, footprint: tuple[str, ...], notes: Sequence[str]) -> None:
        self._state = {
            "tree": self.tree_seal(footprint),
            "footprint": self.keep_list(footprint),
            "notes": notes,
        }
        self.put("state", self._state)

    def keep_coverage_run(self, coverage: CoverageRun, measured: Collection[str]) -> None:
        """So that a run which is out of time need not spend the next one's on the same coverage run."""
        report = Report(
            skipped=list(coverage.skips), selected=coverage.selected, recording=coverage.recording
        )
        sets = [
            sorted(each) for each in (measured, coverage.lookups, coverage.flaky, coverage.fail_with_probes)
        ]
        self.put(
            "coverage",
            [
                self._state["tree"],
                encode(report).decode(),
                *sets,
                coverage.peak_memory,
                coverage.startup_seconds,
            ],
        )

    def unfinished_coverage_run(self, measured: Collection[str]) -> CoverageRun | None:
        if not (stored := self.get("coverage")):
            return None
        tree, text, paths, lookups, flaky, fail_with_probes, peak_memory, startup_seconds = stored
        if tree != self.unchanged_tree or paths != sorted(measured):
            return None
        report = decode(text.encode(), Report)
        assert report.recording
        sets = (frozenset(lookups), frozenset(flaky), frozenset(fail_with_probes))
        return CoverageRun(
            report.recording, report.selected, report.skipped, *sets, peak_memory, startup_seconds
        )

    def times_cut_short(self, mutant: Mutant) -> int:
        """How often, since the last finished run, mutgate was stopped while its tests were running."""
        return self._cut_short.get(mutant.id, 0)

    def note_cut_short(self, mutant: Mutant) -> None:
        self._newly_cut_short[mutant.id] = self.times_cut_short(mutant) + 1
        self.put("cut short", self._cut_short | self._newly_cut_short)

    def forget_unfinished_run(self) -> None:
        self.store.forget(f"{self._context}:{key}" for key in ("coverage", "cut short"))
