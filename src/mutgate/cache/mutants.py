"""The mutants of many modules: from the cache where the file is unchanged, else made in parallel."""

import gc
import multiprocessing
import os
import sys
import threading
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

from mutgate.cache.inputs import code_version
from mutgate.cache.store import Store
from mutgate.errors import DEEPEST_RECURSION, Unreadable
from mutgate.files import digest
from mutgate.mutants.model import Mutant, Source, with_other_path_part
from mutgate.project.config import Filters, MutantSet
from mutgate.results.rows import mutant_from, mutant_row

# Starting a process and importing libcst costs about as much as this much source.
_CHARACTERS_PER_PROCESS = 200_000


@dataclass(frozen=True)
class MutantRequest:
    source: Source
    filters: Filters
    mutants: MutantSet | None  # None: stubs
    namesakes: tuple[Source, ...] = ()  # earlier modules whose ids end in the same digits
    undecodable: Unreadable | None = None  # why `source` is empty

    def make(self) -> list[Mutant] | Unreadable:
        try:
            mutants = self._generate()
        except Unreadable as error:
            return error
        except RecursionError:
            return Unreadable.too_deep(self.source.path)
        return self.with_own_ids(mutants)

    def with_own_ids(self, mutants: list[Mutant]) -> list[Mutant]:
        everything = MutantSet.ALL if self.mutants is MutantSet.STOCK else self.mutants
        others = (MutantRequest(source, Filters(), everything).make() for source in self.namesakes)
        taken = {each.id for listed in others if isinstance(listed, list) for each in listed}
        return [with_other_path_part(each) if each.id in taken else each for each in mutants]

    def _generate(self) -> list[Mutant]:
        if self.undecodable:
            raise self.undecodable
        # Imported late: libcst and mutmut take longer to load than a cached run takes.
        if self.mutants is None:
            from mutgate.mutants.stubs import generate_stubs

            return generate_stubs(self.source)
        from mutgate.mutants.generate import generate

        return generate(self.source, self.filters, self.mutants)


@dataclass(frozen=True)
class MadeMutants:
    by_path: dict[str, list[Mutant]]  # none for a file that is unreadable
    unreadable: dict[str, str]  # the cause and its remedy, by path


def load_mutants(requests: Mapping[str, MutantRequest], store: Store, jobs: int) -> MadeMutants:
    keys = {path: f"mutants:{digest(code_version(), request)}" for path, request in requests.items()}
    found, unreadable = dict[str, list[Mutant]](), {}
    for path, key in keys.items():
        if (rows := store.get(key)) is not None:
            found[path] = [mutant_from(path, row) for row in rows]
    missing = sorted(
        requests.keys() - found.keys(), key=lambda path: (-len(requests[path].source.text), path)
    )
    size = sum(len(requests[path].source.text) for path in missing)
    processes = min(jobs, len(missing), size // _CHARACTERS_PER_PROCESS)
    pool = (
        ProcessPoolExecutor(
            processes, multiprocessing.get_context("spawn"), _start_process, gc.get_threshold()
        )
        if processes > 1
        else None
    )
    try:
        made = (pool.map if pool else map)(MutantRequest.make, [requests[path] for path in missing])
        for path, mutants in zip(missing, made, strict=True):
            if isinstance(mutants, Unreadable):
                unreadable[path] = str(mutants)
            else:
                found[path] = mutants
                store.put(keys[path], [mutant_row(mutant) for mutant in mutants])
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
    return MadeMutants({path: found.get(path, []) for path in requests}, dict(sorted(unreadable.items())))


def _start_process(*collector_thresholds: int) -> None:
    """A pool's processes would outlive a parent that is killed."""
    sys.setrecursionlimit(DEEPEST_RECURSION)
    gc.set_threshold(*collector_thresholds)

    def wait() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
