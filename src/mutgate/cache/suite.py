"""One suite's part of the cache, as far as it can be used without running a test."""

import uuid
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from mutgate.cache.inputs import EVERYTHING, Inputs
from mutgate.cache.store import Store
from mutgate.files import digest
from mutgate.mutants.model import Mutant
from mutgate.results.rows import judgement_from
from mutgate.results.verdict import Judgement


class SuiteCache:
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
