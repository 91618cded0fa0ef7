"""Checksums of the variables of the project's modules, and of the libraries that they import."""

from __future__ import annotations

import sys
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from . import current, loader
from .checksums import BOOKKEEPING, Holders, References, Watched, class_namespace, qualified_name
from .protocol import UNKNOWN_CHECKSUM

_MOST_LIBRARY_OBJECTS = 2_000  # behind one variable
_REMOVED = 0  # the checksum of a variable that is gone
# These keep only caches and counters in their variables, or are covered by `process_state`.
_UNWATCHED_LIBRARIES = frozenset(
    {
        *("sys", "builtins", "os", "re", "typing", "typing_extensions", "linecache", "tempfile", "threading"),
        *(
            "logging",
            "warnings",
            "importlib",
            "inspect",
            "weakref",
            "asyncio",
            "multiprocessing",
            "subprocess",
        ),
        *(
            "concurrent",
            "unittest",
            "pytest",
            "hypothesis",
            "freezegun",
            "platform",
            "sysconfig",
            "urllib",
            "random",
            "time",
        ),
    }
)


class ModuleVariables:
    """The places of one module: each global, and each attribute of the classes that it defines."""

    def __init__(
        self, module: ModuleType, *, with_decorations: bool = False, budget: int | None = None
    ) -> None:
        """A variable is given up once its walks have met `budget` objects in all."""
        self._namespace, self._with_decorations, self._budget = vars(module), with_decorations, budget
        file = loader.module_file(module)
        self._is_library = not loader.is_in_worktree(file)
        path = str(file)[len(current.top) + 1 :]
        self._prefix = f"variable {self._namespace.get('__name__')}." if self._is_library else f"{path}:"
        self._watched: dict[str, Watched] = {}
        self.checksums: dict[str, int] = {}
        self._update()

    def changes(self) -> dict[str, int]:
        """Since the last call."""
        if self._references.are_unchanged():
            return {}
        before = self.checksums
        self._update()
        changed = dict(self.checksums.items() - before.items())
        return {**dict.fromkeys(before.keys() - self.checksums.keys(), _REMOVED), **changed}

    def _update(self) -> None:
        namespaces = Holders()
        variables = self._variables("", self._namespace, namespaces)
        self._watched = {name: self._watch(name, value) for name, value in variables}
        self._references = References([namespaces, *(each.holders for each in self._watched.values())])
        self.checksums = {
            self._prefix + name: each.checksum
            for name, each in self._watched.items()
            if not (self._is_library and each.checksum == UNKNOWN_CHECKSUM)
        }
        self.unknown = {place: value for place, value in self.checksums.items() if value == UNKNOWN_CHECKSUM}

    def _variables(self, owner: str, namespace: dict[str, Any], seen: Holders) -> Iterator[tuple[str, Any]]:
        seen.visible.append(namespace)
        for name, value in list(namespace.items()):
            kind = type(value)
            if name in BOOKKEEPING or issubclass(kind, ModuleType):
                continue
            if self._is_library and issubclass(kind, (type, FunctionType, BuiltinFunctionType)):
                continue
            yield f"{owner}{name}", value
            if issubclass(kind, type) and qualified_name(value) == f"{owner}{name}":
                attributes = class_namespace(value)
                if attributes.get("__module__") == self._namespace.get("__name__"):
                    yield from self._variables(f"{owner}{name}.", attributes, seen)

    def _watch(self, name: str, value: object) -> Watched:
        watched = self._watched.get(name)
        if watched is None or watched.value is not value:
            if self._is_library:
                return Watched(value, limit=_MOST_LIBRARY_OBJECTS)
            return Watched(value, with_decorations=self._with_decorations)
        watched.refresh()
        if self._budget and watched.objects_walked > self._budget:
            watched.give_up()
        return watched


class Variables:
    def __init__(self, *, with_decorations: bool, budget: int | None) -> None:
        self._with_decorations, self._budget = with_decorations, budget
        self._modules: dict[str, ModuleVariables] = {}
        self._near: dict[int, set[str]] = {}  # by a file's offset: its modules, and those that they refer to
        self._offsets: list[int] = []
        self._names: dict[int, set[str]] = {}  # that each file's code uses
        self._by_last_name: dict[str, set[str]] = {}  # the project's modules
        self._imports = -1
        self.add_new_modules()

    def checksums(self) -> dict[str, int]:
        return {
            place: value for module in self._modules.values() for place, value in module.checksums.items()
        }

    def add_new_modules(self) -> dict[str, int]:
        """Returns the checksums of the project's modules that were imported since the last call."""
        found: dict[str, int] = {}
        if self._imports == loader.imports:
            return found
        self._imports = loader.imports
        own = {
            name: each
            for name, each in list(sys.modules.items())
            if loader.is_in_worktree(loader.module_file(each))
        }
        for name in own:
            self._by_last_name.setdefault(name.rpartition(".")[2], set()).add(name)
        for name, module in own.items():
            if name not in self._modules:
                found.update(self._add(name, module).checksums)
            neighbours = _neighbours(module)
            if file := loader.find(str(loader.module_file(module))):
                self._near.setdefault(file.offset, set()).update(
                    neighbours, [name], self._named_in(file.offset)
                )
            for library in filter(_is_watched_library, neighbours - self._modules.keys()):
                self._add(library, sys.modules[library])
        self._offsets = sorted(self._near)
        return found

    def _named_in(self, offset: int) -> set[str]:
        """The project's modules that the file's code names, as an import inside a function does."""
        if offset not in self._names:
            codes = (code for module in loader.loaded.get(offset, ()) for code in loader.all_code(module))
            self._names[offset] = {name.rpartition(".")[2] for code in codes for name in code.co_names}
        return set().union(
            *(self._by_last_name[name] for name in self._by_last_name.keys() & self._names[offset])
        )

    def _add(self, name: str, module: ModuleType) -> ModuleVariables:
        self._modules[name] = ModuleVariables(
            module, with_decorations=self._with_decorations, budget=self._budget
        )
        return self._modules[name]

    def changes(self, entries: Iterable[int]) -> dict[str, int]:
        """Since the last call, in the modules near the code that ran. Places of unknown state count too."""
        near = self._modules.keys() & self._near_to(entries)
        changed = {place: value for name in near for place, value in self._modules[name].changes().items()}
        if changed:  # other modules may hold the same objects under their own names
            for name in self._modules.keys() - near:
                changed.update(self._modules[name].changes())
        for name in near:
            changed.update(self._modules[name].unknown)
        return changed

    def _near_to(self, entries: Iterable[int]) -> set[str]:
        files = {bisect_right(self._offsets, slot) - 1 for slot in entries} - {-1}
        return set().union(*(self._near[self._offsets[index]] for index in files))


def _is_watched_library(name: str) -> bool:
    module = sys.modules.get(name)
    is_library = type(module) is ModuleType and not loader.is_in_worktree(loader.module_file(module))
    return is_library and name.partition(".")[0] not in _UNWATCHED_LIBRARIES


def _neighbours(module: ModuleType) -> set[str]:
    """The modules that this one can reach by name. A package of the project brings its submodules."""
    names, pending = set(), list(vars(module).values())
    for value in pending:
        if type(value) is ModuleType and value.__name__ not in names:
            names.add(value.__name__)
            if loader.is_in_worktree(loader.module_file(value)) or not loader.module_file(value):
                pending += (inner for inner in vars(value).values() if type(inner) is ModuleType)
        elif issubclass(type(value), type):
            homes = (
                class_namespace(base).get("__module__") for base in type.__dict__["__mro__"].__get__(value)
            )
            names.update(home for home in homes if type(home) is str and _is_projects(home))
    return names


def _is_projects(name: str) -> bool:
    return loader.is_in_worktree(loader.module_file(sys.modules.get(name)))
