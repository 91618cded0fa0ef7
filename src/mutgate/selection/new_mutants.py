"""The mutants that a change brings: those that the merge base lacks, wherever it has its code."""

import contextlib
from collections import Counter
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
    earlier = _earlier_mutants(change, requests, store)
    now = [mutant for listed in present.values() for mutant in listed]
    renamed = _renamed(earlier, now)
    # Each earlier mutant answers for one present one, first in its own file, so a copy is new.
    live, hidden = (Counter(m.shape for m in earlier if m.suppressed is each) for each in (False, True))
    ids, added, suppressed = {mutant.id for mutant in earlier}, list[Mutant](), list[Mutant]()
    for mutant in sorted(now, key=lambda each: each.id not in ids):
        key = renamed.get(mutant.id, mutant.shape)
        # A formatter may wrap a statement, and so move a part of it off its pragma's line.
        pool = hidden if mutant.suppressed or (mutant.is_beside_pragma and hidden[key] > 0) else live
        pool[key] -= 1
        if pool[key] < 0:
            (suppressed if mutant.suppressed else added).append(mutant)
    return NewMutants(added, suppressed)


def _earlier_mutants(change: Change, requests: Mapping[str, MutantRequest], store: Store) -> list[Mutant]:
    """Also of deleted files, whose code may have moved."""
    mutants, usual = list[Mutant](), next(iter(requests.values()), None)
    for path in change.own_files if usual else ():
        is_deleted_code = path.endswith(".py") and not is_test_code(path) and change.after(path) is None
        if usual and (path in requests or is_deleted_code) and (content := change.before(path)):
            with contextlib.suppress(CannotCheck):  # the change may be what mends the file
                source = Source.decode(path, content)
                request = replace(requests.get(path, usual), source=source, namesakes=(), undecodable=None)
                mutants += load_mutants({path: request}, store, 1).by_path[path]
    return mutants


def _renamed(earlier: Sequence[Mutant], now: Sequence[Mutant]) -> dict[str, str]:
    """For the mutants of a function that has only a new name or class: the shape that each one had."""
    old, new = ({each.function.name for each in mutants if each.function} for mutants in (earlier, now))
    gone = {
        each.fingerprint: each.shape for each in earlier if each.function and each.function.name not in new
    }
    return {
        each.id: gone[each.fingerprint]
        for each in now
        if each.function and each.function.name not in old and each.fingerprint in gone
    }
