"""One suite's part of the cache."""

from collections.abc import Iterable, Mapping
from typing import Any

from mutgate.cache.inputs import Inputs
from mutgate.cache.store import Store
from mutgate.files import digest
from mutgate.mutants.model import Mutant


class SuiteCache:
    def __init__(self, store: Store, inputs: Inputs, *context: object, keeps_verdicts: bool = True) -> None:
        self.store, self.inputs, self.keeps_verdicts = store, inputs, keeps_verdicts
        self._context = digest(*context)
        self._lists: dict[str, tuple[str, ...] | None] = {}
        self._names: dict[tuple[str, ...], str] = {}
        self._cut_short: dict[str, int] = self.get("cut short") or {}
        self._newly_cut_short: dict[str, int] = {}
        self.leads: dict[str, str] = self.get("leads") or {}  # by mutant: a failure that was not yet proved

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

    def times_cut_short(self, mutant: Mutant) -> int:
        """How often, since the last finished run, mutgate was stopped while its tests were running."""
        return self._cut_short.get(mutant.id, 0)

    def note_cut_short(self, mutant: Mutant) -> None:
        self._newly_cut_short[mutant.id] = self.times_cut_short(mutant) + 1
        self.put("cut short", self._cut_short | self._newly_cut_short)

    def note_leads(self, leads: Mapping[str, str]) -> None:
        """Without them, runs with a short time limit could each be spent on the same searches."""
        self.put("leads", {**self.leads, **leads})

    def forget_unfinished_run(self) -> None:
        self.store.forget(f"{self._context}:{key}" for key in ("cut short", "leads"))
