"""Which variables the code that ran may have changed, of the project and of the libraries that it imports."""

from __future__ import annotations

import sys
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from types import ModuleType

from . import loader
from .checksums import class_namespace
from .places import ModuleVariables, Places, Variable, Watchlist
from .protocol import UNKNOWN_CHECKSUM

# Where a file can reach more variables than this, only those that it names are looked at after it has run.
_MOST_VARIABLES_IN_REACH = 1_000
# These keep only caches and counters in their variables, or are covered by `process_state`.
_UNWATCHED_LIBRARIES = frozenset(
    {
        *("sys", "builtins", "os", "re", "typing", "typing_extensions", "linecache", "tempfile", "threading"),
        *("logging", "warnings", "importlib", "inspect", "weakref", "asyncio", "multiprocessing"),
        *("subprocess", "concurrent", "unittest", "pytest", "hypothesis", "freezegun", "platform"),
        *("sysconfig", "urllib", "random", "time"),
    }
)


@dataclass
class _File:
    """One of the project's, with the names of modules."""

    words: set[str]  # the names and strings in its code
    own: set[str] = field(default_factory=set)  # its module, and those of its classes' bases
    named: set[str] = field(default_factory=set)  # those that it imports or names
    in_reach: set[str] = field(default_factory=set)  # all of those, and their submodules
    watchlists: list[Watchlist] = field(default_factory=list)


class Variables:
    def __init__(self, *, with_decorations: bool, budget: int | None) -> None:
        self._places = Places(with_decorations=with_decorations, budget=budget)
        self._modules: dict[str, ModuleVariables] = {}
        self._whole: dict[str, Watchlist] = {}  # of each module
        self._own: dict[int, dict[str, ModuleType]] = {}  # the project's modules, by their file's offset
        self._files: dict[int, _File] = {}  # made when they are first needed
        self._offsets: list[int] = []
        self._by_last_name: dict[str, set[str]] = {}  # the project's modules
        self._imports = -1
        self.add_new_modules()

    def checksums(self) -> dict[str, int]:
        return dict(self._places.checksums)

    def add_new_modules(self) -> dict[str, int]:
        """Returns the checksums of the project's modules that were imported since the last call."""
        if self._imports == loader.imports:
            return {}
        self._imports, self._files = loader.imports, {}
        modules = [each for each in list(sys.modules.items()) if _is_projects(each[0])]
        for name, module in modules:
            self._by_last_name.setdefault(name.rpartition(".")[2], set()).add(name)
            self._add(name, module)
            if file := loader.find(str(loader.module_file(module))):
                self._own.setdefault(file.offset, {})[name] = module
        found = self._places.take_changes()
        for library in {each.__name__ for _, module in modules for each in _imported(module)}:
            if _is_watched_library(library):
                self._add(library, sys.modules[library])
        self._places.take_changes()
        self._offsets = sorted(self._own)
        return found

    def _add(self, name: str, module: ModuleType) -> None:
        if name not in self._modules:
            self._modules[name] = ModuleVariables(module)
            self._whole[name] = Watchlist.of(self._modules[name])
            self._places.look_at(self._whole[name])

    def changes(self, entries: Iterable[int]) -> dict[str, int]:
        """Since the last call, near the code that ran. Places of unknown state count too."""
        indexes = {bisect_right(self._offsets, slot) - 1 for slot in entries} - {-1}
        files = [self._file(self._offsets[index]) for index in sorted(indexes)]
        for watchlist in dict.fromkeys(each for file in files for each in file.watchlists):
            self._places.look_at(watchlist)
        changed = self._places.take_changes()
        if self._places.unknown:
            near = {self._modules[name] for file in files for name in file.in_reach}
            unknown = (place for place, module in self._places.unknown.items() if module in near)
            changed.update(dict.fromkeys(unknown, UNKNOWN_CHECKSUM))
        return changed

    def _file(self, offset: int) -> _File:
        if offset in self._files:
            return self._files[offset]
        file = self._files[offset] = _File(_words(offset))
        for name, module in self._own[offset].items():
            file.own.update([name], _homes_of_bases(module))
            file.named.update(each.__name__ for each in _imported(module))
            file.in_reach.update(_with_submodules(_imported(module)))
        file.named.update(*(self._by_last_name[word] for word in file.words & self._by_last_name.keys()))
        file.in_reach = (file.in_reach | file.own | file.named) & self._modules.keys()
        of_project = [name for name in file.in_reach if not self._modules[name].is_library]
        if sum(len(self._modules[name].watched) for name in of_project) <= _MOST_VARIABLES_IN_REACH:
            file.watchlists = [self._whole[name] for name in sorted(file.in_reach)]
        else:
            whole = file.in_reach & (file.own | file.named.difference(of_project))
            file.watchlists = [*map(self._whole.__getitem__, sorted(whole))]
            file.watchlists.append(Watchlist(partial(self._named_by, file)))
        return file

    def _named_by(self, file: _File) -> Iterator[Variable]:
        yield from ((self._modules[name], "") for name in file.named & file.in_reach)
        for word in file.words & self._places.by_last_name.keys():
            yield from self._places.by_last_name[word]


def _words(offset: int) -> set[str]:
    """Without special names, which every module or class has."""
    codes = [code for module in loader.loaded.get(offset, ()) for code in loader.all_code(module)]
    texts = (each for code in codes for each in (*code.co_names, *code.co_consts) if type(each) is str)
    return {word for text in texts if not (word := text.rpartition(".")[2]).startswith("__")}


def _imported(module: ModuleType) -> list[ModuleType]:
    return [value for value in list(vars(module).values()) if type(value) is ModuleType]


def _with_submodules(modules: list[ModuleType]) -> set[str]:
    """A package of the project brings those that it imports."""
    names = set()
    for module in modules:  # it grows
        if module.__name__ not in names:
            names.add(module.__name__)
            if loader.is_in_worktree(file := loader.module_file(module)) or not file:
                modules += _imported(module)
    return names


def _homes_of_bases(module: ModuleType) -> Iterator[str]:
    """The project's modules that define the classes which this one has, or their bases."""
    classes = (value for value in list(vars(module).values()) if issubclass(type(value), type))
    bases = (base for each in classes for base in type.__dict__["__mro__"].__get__(each))
    homes = (class_namespace(base).get("__module__") for base in bases)
    return (home for home in homes if type(home) is str and _is_projects(home))


def _is_watched_library(name: str) -> bool:
    is_library = type(sys.modules.get(name)) is ModuleType and not _is_projects(name)
    return is_library and name.partition(".")[0] not in _UNWATCHED_LIBRARIES


def _is_projects(name: str) -> bool:
    return loader.is_in_worktree(loader.module_file(sys.modules.get(name)))
