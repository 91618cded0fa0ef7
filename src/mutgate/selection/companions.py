"""What `--since` must measure beside the affected modules, to agree with the full ratchet."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from mutgate.cache.mutants import MutantRequest, load_mutants
from mutgate.cache.store import Store
from mutgate.errors import CannotCheck
from mutgate.execution.devices import cores
from mutgate.gates.ratchet.baseline import Baseline, load_baseline
from mutgate.mutants.model import Mutant, Source, content_part
from mutgate.project.model import Module, Suite
from mutgate.selection.options import Selection, mutant_set, namesakes, read_source
from mutgate.selection.since import Affected
from mutgate.workspace.snapshot import Snapshot


def companions(
    snapshot: Snapshot, selection: Selection, candidates: Sequence[Module], affected: Affected
) -> dict[str, str]:
    """Why each is needed, by path. `candidates` are what the command would measure without `--since`."""
    baseline = load_baseline(snapshot.project.root) or Baseline()
    gated = {module.path: module for module in candidates if baseline.gates(module.path)}
    if gated.keys() <= affected.modules:
        return {}
    with contextlib.closing(Store(snapshot.project.root, read=not selection.no_cache)) as store:
        sources = _Sources(snapshot, selection, gated, store)
        found = dict(_linked_by_moves(sources, baseline, affected))
        return found | dict(_witnesses(sources, affected.suites, {*affected.modules, *found}))


class _Sources:
    """The gated modules. Making mutants is slow, so it is done only on demand."""

    def __init__(
        self, snapshot: Snapshot, selection: Selection, modules: Mapping[str, Module], store: Store
    ) -> None:
        self._snapshot, self._selection, self._store = snapshot, selection, store
        self._made: dict[str, list[Mutant]] = {}
        self.modules, self._namesakes = modules, namesakes(snapshot, modules.values())
        self.now = {path: read_source(snapshot, path) for path in modules}

    def _make(self, sources: Iterable[Source]) -> dict[str, list[Mutant]]:
        config, selection = self._snapshot.project.config, self._selection
        requests = {
            each.path: MutantRequest(
                each,
                config.filters,
                mutant_set(self.modules[each.path], selection, config),
                self._namesakes[each.path],
            )
            for each in sources
        }
        return load_mutants(requests, self._store, selection.jobs or cores())

    def mutants(self, paths: Collection[str]) -> dict[str, list[Mutant]]:
        self._made |= self._make(self.now[path] for path in paths if path not in self._made)
        return {path: self._made[path] for path in paths}

    def earlier_mutants(self, path: str, affected: Affected) -> list[Mutant]:
        snapshot = self._snapshot
        if snapshot.prefix + path not in affected.changed:
            return self.mutants([path])[path]
        content = snapshot.repository.bytes_at(affected.base, snapshot.project.root / path)
        try:
            return self._make([Source.decode(path, content or b"")])[path]
        except CannotCheck:  # the change may be what mends it
            return []


def _recorded(baseline: Baseline, path: str) -> set[str]:
    entry = baseline.modules.get(path)
    return {*entry.mutants, *entry.accepted} if entry else set()


def _linked_by_moves(sources: _Sources, baseline: Baseline, affected: Affected) -> Iterator[tuple[str, str]]:
    """A recorded mutant takes its share of a ceiling to wherever its code is now, so both ends count."""
    holders: dict[str, set[str]] = defaultdict(set)
    for path in {*baseline.modules, *affected.baseline.modules}:
        for identifier in _recorded(baseline, path) | _recorded(affected.baseline, path):
            holders[content_part(identifier)].add(path)
    functions: dict[str, str] = {}

    def loose_ends(path: str, mutants: list[Mutant]) -> set[str]:
        """The code of recorded mutants that is missing from the module, or is there with no record."""
        functions.update(
            (content_part(each.id), each.function.name.rpartition(".")[2])
            for each in mutants
            if each.function
        )
        differing = {mutant.id for mutant in mutants} ^ _recorded(baseline, path)
        return holders.keys() & map(content_part, differing)

    queue = []
    for path, mutants in sources.mutants(sorted(sources.modules.keys() & affected.modules)).items():
        # The change may also have undone one end of a move, in the code or in the baseline.
        earlier = loose_ends(path, sources.earlier_mutants(path, affected))
        dropped = _recorded(affected.baseline, path) - _recorded(baseline, path)
        queue.append((path, {*loose_ends(path, mutants), *earlier, *map(content_part, dropped)}))
    others = sources.modules.keys() - affected.modules
    for partner, code in queue:
        # A function's name is part of its mutants' ids. With no name to go by, any module may hold it.
        names = {functions.get(each, "") for each in code}
        suspects = {path for path in others if any(name in sources.now[path].text for name in names)}
        suspects.update(*(holders[each] & others for each in code))
        for path, mutants in sources.mutants(sorted(suspects)).items():
            if (ends := loose_ends(path, mutants)) & code:
                others.remove(path)
                queue.append((path, ends))
                yield path, f"recorded mutants may have moved between it and {partner}"


def _witnesses(
    sources: _Sources, at_risk: Collection[tuple[str, ...]], selected: Collection[str]
) -> Iterator[tuple[str, str]]:
    """The full ratchet stops on a failing test, and a suite is run only for the sake of a mutant."""

    def has_mutants(path: str) -> bool:
        return not all(mutant.suppressed or mutant.skipped for mutant in sources.mutants([path])[path])

    suites: dict[Suite, list[str]] = defaultdict(list)
    for path, module in sources.modules.items():
        if module.suite.tests in at_risk:
            suites[module.suite].append(path)
    for paths in suites.values():
        paths.sort(key=lambda path: (path not in selected, len(sources.now[path].text), path))
        if (witness := next(filter(has_mutants, paths), paths[0])) not in selected:
            yield witness, "the change may break a test of its suite"
