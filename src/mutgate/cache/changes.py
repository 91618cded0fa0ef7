"""Which tests may behave otherwise than in an earlier tree, going by what both coverage runs saw."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import cached_property
from itertools import zip_longest

from mutgate.cache.inputs import Inputs
from mutgate.cache.segments import Segments
from mutgate.cache.tree_facts import IMPORTED, TreeFacts
from mutgate.project.layout import is_among_tests, is_within
from mutgate.results.readers import PlaceReaders, Readers
from mutgate.worker.protocol import UNKNOWN_CHECKSUM

_PROSE = ("*.md", "*.rst", "*.pyi", "*PKG-INFO", "*SOURCES.txt", ".github/*", ".gitlab-ci.yml")
_QUOTED = re.compile(rb"""["']([^"'\s]{3,200})["']""")


class ChangesEverything(Exception):
    """With the cause."""


@dataclass
class Changes:
    tests: set[int] = field(default_factory=set)  # new ones too
    functions: set[int] = field(default_factory=set)  # the slots of those that can read a changed variable
    edited_tests: set[int] = field(default_factory=set)  # those of `tests` whose own code is new or changed
    has_lost_tests: bool = False


class Comparer:
    def __init__(self, now: TreeFacts, inputs: Inputs, readers: PlaceReaders) -> None:
        self._now, self._inputs, self._readers = now, inputs, readers

    def changes_since(self, old: TreeFacts) -> Changes:
        now = self._now
        if old.base != now.base:
            raise ChangesEverything("the environment, pytest's settings, a hook or an effect of an import")
        for name, earlier in old.beyond.items():
            is_gone = name.startswith("variables-named-in:") and name not in now.beyond
            if not is_gone and self._inputs.digest_of(name) != earlier:
                raise ChangesEverything(name)
        for path in _differing(old.data, now.data) - {*old.read, *now.read}:
            if self._may_be_read_unseen(path):
                raise ChangesEverything(path)
        changes = Changes(has_lost_tests=not old.tests.keys() <= now.tests.keys())
        for place, readers in self._changed_variables(old):
            if readers is None:
                raise ChangesEverything(place)
            changes.tests |= readers.tests
            changes.functions |= readers.functions
        for number, (key, (everything, own)) in enumerate(now.tests.items()):
            was_everything, was_own = old.tests.get(key, ("", ""))
            changes.tests.update([number] if everything != was_everything else ())
            changes.edited_tests.update([number] if own != was_own else ())
        self._add_later_readers(old, changes)
        return changes

    def _may_be_read_unseen(self, path: str) -> bool:
        """Compiled code raises no event when it reads a file, and neither does a look at a folder."""
        snapshot = self._inputs.snapshot
        name = path.removeprefix(snapshot.prefix)
        if is_among_tests(name):
            return True
        if any(fnmatch(name, pattern) for pattern in _PROSE):
            return False
        is_package_data = any(
            is_within(name, source) for source in snapshot.project.layout.sources if source != "."
        )
        parts = {*name.split("/"), posixpath.splitext(posixpath.basename(name))[0]}
        return is_package_data or not self._quoted.isdisjoint(parts)

    @cached_property
    def _quoted(self) -> set[str]:
        texts = (
            text for path in self._now.loaded for text in _QUOTED.findall(self._inputs.snapshot.read(path))
        )
        return {part for text in texts for part in text.decode(errors="replace").split("/")}

    def _changed_variables(self, old: TreeFacts) -> Iterator[tuple[str, Readers | None]]:
        now, places = self._now, set[str]()
        for path in _differing(old.loaded, now.loaded) & now.loaded.keys():
            before = self._inputs.earlier_segments(old.loaded[path]) if path in old.loaded else Segments()
            if before is None:
                raise ChangesEverything(path)
            after = self._inputs.segments(path)
            # Code that uses a new import is new itself.
            names = _differing(before.values, after.values) | _altered(before.imports, after.imports)
            places.update(f"{path}:{name}" for name in names)
            if names := _altered(before.prose, after.prose):
                yield path, self._readers.of_prose(path, names & after.functions.keys())
        if places or any(self._inputs.digest_of(name) != earlier for name, earlier in old.at_import.items()):
            # Otherwise a difference is only a clock's or an address's.
            places |= _altered(old.state, now.state)
            places.update(place for place, value in now.state.items() if value == UNKNOWN_CHECKSUM)
        for place in sorted(places):
            yield place, self._readers.of_changed(place)

    def _add_later_readers(self, old: TreeFacts, changes: Changes) -> None:
        """The tests that can read a place, from where a changed test leaves something else there.

        What an unchanged test leaves can differ only by a clock or an address.
        """
        number_of = {key: number for number, key in enumerate(self._now.tests)}
        differing: dict[
            str, set[str]
        ] = {}  # the writers of each place, old and new, where the two runs differ
        for place in old.left.keys() | self._now.left.keys():
            pairs = zip_longest(old.left.get(place, ()), self._now.left.get(place, ()), fillvalue=["", ""])
            differing[place] = {
                key for was, now in pairs if was[1] != now[1] for key in (was[0], now[0]) if key
            }
        size = -1
        while size < len(changes.tests):  # a reader may be a writer too
            size = len(changes.tests)
            for place, keys in differing.items():
                changed = (
                    number_of.get(key, 0)
                    for key in keys
                    if key not in number_of or number_of[key] in changes.tests
                )
                if (first := min(changed, default=None)) is not None:
                    module = place.removeprefix(IMPORTED)
                    readers = self._readers.of(place) if module == place else self._readers.of_module(module)
                    changes.tests.update(
                        n for n in (readers.tests if readers else number_of.values()) if n >= first
                    )
                    changes.functions.update(readers.functions if readers else ())


def _differing(old: Mapping[str, object], new: Mapping[str, object]) -> set[str]:
    return (old.keys() ^ new.keys()) | _altered(old, new)


def _altered(old: Mapping[str, object], new: Mapping[str, object]) -> set[str]:
    return {name for name in old.keys() & new.keys() if old[name] != new[name]}
