"""The mutants that a change brings: those that the merge base lacks, wherever it has its code."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from mutgate.cache.mutants import MutantRequest, load_mutants
from mutgate.cache.store import Store
from mutgate.errors import CannotCheck
from mutgate.mutants.model import Mutant, Source
from mutgate.project.layout import is_test_code
from mutgate.selection.change import Change


@dataclass(frozen=True)
class NewMutants:
    added: list[Mutant]  # skipped ones too
    suppressed: list[Mutant]  # by a pragma, which they were not before


def new_mutants(
    change: Change,
    requests: Mapping[str, MutantRequest],
    present: Mapping[str, Sequence[Mutant]],
    store: Store,
) -> NewMutants:
    """`requests` made the `present` mutants. Both are by path, and have every changed module."""
    sources, earlier = _earlier_mutants(change, requests, store)
    now = [mutant for listed in present.values() for mutant in listed]
    renamed = _renamed(sources, earlier, {path: request.source for path, request in requests.items()}, now)
    # Each earlier mutant answers for one present one, first in its own file, so a copy is new.
    live, hidden = (Counter(m.shape for m in earlier if m.suppressed is each) for each in (False, True))
    ids, added, suppressed = {mutant.id for mutant in earlier}, list[Mutant](), list[Mutant]()
    for mutant in sorted(now, key=lambda each: each.id not in ids):
        pool, key = hidden if mutant.suppressed else live, renamed.get(mutant.id, mutant.shape)
        pool[key] -= 1
        if pool[key] < 0:
            (suppressed if mutant.suppressed else added).append(mutant)
    return NewMutants(added, suppressed)


def _earlier_mutants(
    change: Change, requests: Mapping[str, MutantRequest], store: Store
) -> tuple[dict[str, Source], list[Mutant]]:
    """Also of deleted files, whose code may have moved."""
    sources, mutants, usual = {}, list[Mutant](), next(iter(requests.values()), None)
    for path in change.own_files if usual else ():
        is_deleted_code = path.endswith(".py") and not is_test_code(path) and change.after(path) is None
        if usual and (path in requests or is_deleted_code) and (content := change.before(path)):
            with contextlib.suppress(CannotCheck):  # the change may be what mends a syntax error
                sources[path] = Source.decode(path, content)
                request = replace(requests.get(path, usual), source=sources[path], namesakes=())
                mutants += load_mutants({path: request}, store, 1)[path]
    return sources, mutants


def _renamed(
    before: Mapping[str, Source],
    earlier: Sequence[Mutant],
    after: Mapping[str, Source],
    now: Sequence[Mutant],
) -> dict[str, str]:
    """For the mutants of a function that has only a new name or class: the shape that each one had."""
    old, new = _by_function(earlier), _by_function(now)
    gone = {_edits(before, old[name]): old[name] for name in old.keys() - new.keys()}
    return {
        mutant.id: twin.shape
        for name in new.keys() - old.keys()
        for mutant, twin in zip(new[name], gone.get(_edits(after, new[name]), ()), strict=False)
    }


def _by_function(mutants: Sequence[Mutant]) -> dict[str, list[Mutant]]:
    found = defaultdict(list)
    for mutant in mutants:
        if mutant.function:
            found[mutant.function.name].append(mutant)
    return found


def _edits(sources: Mapping[str, Source], mutants: Sequence[Mutant]) -> tuple[str, ...]:
    """The diff of each, without layout or its function's own name."""
    diffs = (
        sources[each.path].diff(each).replace(each.function.name.rpartition(".")[2], "")
        for each in mutants
        if each.function
    )
    return tuple("".join(diff.split()) for diff in diffs)
