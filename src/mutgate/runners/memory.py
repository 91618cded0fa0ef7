"""Verdicts of earlier runs, reused only while everything that they rested on is unchanged."""

import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from mutgate.files import digest
from mutgate.mutants.model import Mutant
from mutgate.results.inputs import EVERYTHING, Inputs
from mutgate.results.rows import judgement_from, judgement_row
from mutgate.results.store import Store
from mutgate.results.verdict import DETECTED, UNKNOWN, Judgement, Route
from mutgate.runners.slots import Slots
from mutgate.runners.survey import Survey
from mutgate.worker.board import NO_TEST


@dataclass(frozen=True)
class Ruling:
    judgement: Judgement
    entries: frozenset[int]  # what ran with the edit in place, which can be more than runs without it
    rests_on: tuple[int, ...] | None  # tests; None is all of them
    believed: int | None = None  # the test whose failure was taken at its word


class Shelf:
    """One suite's part of the cache, as far as it can be used without running a test."""

    def __init__(self, store: Store, inputs: Inputs, *context: object) -> None:
        self.store, self.inputs = store, inputs
        self._context = digest(*context)
        self._lists: dict[str, tuple[str, ...] | None] = {}
        self._names: dict[tuple[str, ...], str] = {}
        # `open` is set from a run's first verdict until its closing check has passed.
        self._state: dict[str, Any] = self.get("state") or {"epoch": "", "open": False, "tree": None}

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

    @property
    def epoch(self) -> str:
        return str(self._state["epoch"])

    def tree_seal(self, footprint: Iterable[str]) -> str:
        return digest(self.epoch, self.inputs.surroundings, self.inputs.seal({EVERYTHING, *footprint}))

    @cached_property
    def unchanged_tree(self) -> str | None:
        """The seal of the last finished run, if nothing at all has changed since."""
        footprint = (
            None
            if self._state["open"] or not self._state["tree"]
            else self.list_named(self._state["footprint"])
        )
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

    def set_state(self, **changes: object) -> None:
        self._state.update(changes)
        self.put("state", self._state)

    def distrust_unfinished_run(self) -> None:
        """The suite is red after a run that was cut short: its last kills may be a mutant's damage."""
        if self._state["open"]:
            self.set_state(epoch=uuid.uuid4().hex, open=False)


class Memory:
    """The cache in the light of a new survey, which shows what each test runs now."""

    def __init__(self, shelf: Shelf, survey: Survey, slots: Slots) -> None:
        self._shelf, self._survey, self._slots, self._inputs = shelf, survey, slots, shelf.inputs
        used = slots.footprint(
            {slot for test in survey.tests for slot in test.entries} | survey.outside_entries
        )
        beyond_tree = {
            *filter(None, map(self._inputs.library_name, survey.libraries.values())),
            *(f"variable:{name}" for name in survey.variables),
            # Some are read only when a mutant leads there.
            *(name.replace("import", "variables-named-in", 1) for name in used if name.startswith("import:")),
        }
        startup = self._inputs.seal({*beyond_tree, *slots.footprint(survey.outside_entries)})
        self._base = digest(shelf.epoch, self._inputs.surroundings, startup)
        self._tree_footprint = tuple(
            sorted({*beyond_tree, *(name for name in used if name.startswith("file:"))})
        )
        self._tree = shelf.tree_seal(self._tree_footprint)
        # A test's mark changes when anything that it runs does.
        self._marks = [
            digest(t.key, t.skipped, self._inputs.seal(slots.footprint(t.entries))) for t in survey.tests
        ]
        self._all_marks = digest(self._marks)
        self._number_of = {test.key: number for number, test in enumerate(survey.tests)}
        self._seals: dict[str, str | None] = {}
        self._footprints: dict[frozenset[int], str] = {}

    def begin(self) -> None:
        self._shelf.set_state(open=True)

    def finish(self, notes: list[str]) -> None:
        footprint = self._shelf.keep_list(self._tree_footprint)
        self._shelf.set_state(open=False, tree=self._tree, footprint=footprint, notes=notes)

    def _keep_footprint(self, entries: frozenset[int]) -> str:
        if entries not in self._footprints:
            if len(self._footprints) > 1000:
                self._footprints.clear()
            self._footprints[entries] = self._shelf.keep_list(tuple(sorted(self._slots.footprint(entries))))
        return self._footprints[entries]

    def _seal(self, footprint: str, *more: object) -> str | None:
        if footprint not in self._seals:
            names = self._shelf.list_named(footprint)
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
        addresses = [self._slots.address(slot) for slot in differing]
        seal = self._seal(footprint, self._marks[test])
        self._shelf.put(
            f"alone:{self._survey.tests[test].key}", [footprint, seal, is_dependent, addresses, writes]
        )

    def isolation(self, test: int) -> tuple[bool, frozenset[int], Mapping[str, int]] | None:
        if record := self._shelf.get(f"alone:{self._survey.tests[test].key}"):
            footprint, seal, is_dependent, addresses, writes = record
            if seal == self._seal(footprint, self._marks[test]):
                return is_dependent, frozenset(self._slots.at(*address) for address in addresses), writes
        return None

    def _verdict_seal(
        self, record: dict[str, Any], mutant: Mutant, tests: Iterable[int] | None
    ) -> str | None:
        marks = self._all_marks if tests is None else sorted({self._marks[test] for test in tests})
        return self._seal(record["footprint"], marks, self._slots.own_code(mutant), mutant.replacement)

    def keep(self, mutant: Mutant, ruling: Ruling) -> None:
        judgement, rests_on = ruling.judgement, ruling.rests_on
        if judgement.verdict in UNKNOWN:
            self._shelf.forget([mutant])
            return
        is_watched = judgement.route is not Route.PLAIN
        record: dict[str, Any] = {
            "footprint": self._keep_footprint(ruling.entries)
            if is_watched
            else self._shelf.keep_list((EVERYTHING,)),
            "whole": rests_on is None,
            "witness": [
                self._survey.tests[test].key for test in rests_on or () if judgement.verdict in DETECTED
            ],
        }
        record["seal"] = self._verdict_seal(record, mutant, rests_on)
        self._put(mutant, record, judgement)

    def _put(self, mutant: Mutant, record: dict[str, Any], judgement: Judgement) -> None:
        covered_by = self._shelf.keep_list(judgement.covered_by)
        self._shelf.put(
            mutant.id,
            record | {"judgement": judgement_row(judgement), "covered_by": covered_by, "tree": self._tree},
        )

    def recall(
        self,
        mutant: Mutant,
        reaching: Iterable[int] | None,
        covered_by: tuple[str, ...],
        can_stand: Callable[[list[int]], bool],
    ) -> Judgement | str | None:
        """Its verdict if that still holds; otherwise its last killer, if it had one."""
        record = self._shelf.get(mutant.id)
        if not record:
            return None
        judgement = replace(judgement_from(record["judgement"], ()), covered_by=covered_by)
        tests = reaching
        if record["whole"]:
            tests = None
        elif judgement.verdict in DETECTED:
            tests = [self._number_of.get(key, NO_TEST) for key in record["witness"]]
            if NO_TEST in tests or not can_stand(tests):
                return judgement.test
        if record["seal"] != self._verdict_seal(record, mutant, tests):
            return judgement.test
        if record["tree"] != self._tree:
            self._put(mutant, record, judgement)
        return judgement
