"""The variables of modules as places, each with the checksum that it had when it was last looked at."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from . import current, loader
from .checksums import BOOKKEEPING, Holders, References, Watched, class_namespace, qualified_name
from .protocol import UNKNOWN_CHECKSUM

_MOST_LIBRARY_OBJECTS = 2_000  # behind one variable
_REMOVED = 0  # the checksum of a variable that is gone


class ModuleVariables:
    """The places of one module: each global, and each attribute of the classes that it defines."""

    def __init__(self, module: ModuleType) -> None:
        self._namespace = vars(module)
        file = loader.module_file(module)
        self.is_library = not loader.is_in_worktree(file)
        path = str(file)[len(current.top) + 1 :]
        self.prefix = f"variable {self._namespace.get('__name__')}." if self.is_library else f"{path}:"
        self.watched: dict[str, Watched] = {}
        self.namespaces: dict[str, dict[str, Any]] = {}  # by their class's name; "" is the module's
        self.bindings: References | None = None

    def read(self) -> dict[str, Any]:
        """The present value of each variable."""
        self.namespaces = {}
        values = dict(self._variables("", self._namespace))
        self.bindings = References([Holders(*self.namespaces.values())])
        return values

    def _variables(self, owner: str, namespace: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        self.namespaces[owner] = namespace
        for key, value in list(namespace.items()):
            kind, name = type(value), f"{owner}.{key}" if owner else f"{key}"
            if key in BOOKKEEPING or issubclass(kind, ModuleType):
                continue
            if self.is_library and issubclass(kind, (type, FunctionType, BuiltinFunctionType)):
                continue
            yield name, value
            if issubclass(kind, type) and qualified_name(value) == name:
                attributes = class_namespace(value)
                if attributes.get("__module__") == self._namespace.get("__name__"):
                    yield from self._variables(name, attributes)


Variable = tuple[ModuleVariables, str]


class Watchlist:
    """Variables that are looked at in one go. A name that its module lacks stands for the namespace alone."""

    def __init__(self, members: Callable[[], Iterable[Variable]]) -> None:
        self.members = members
        self.references: References | None = None

    @classmethod
    def of(cls, module: ModuleVariables) -> Watchlist:
        return cls(lambda: [(module, name) for name in ("", *module.watched)])


class Places:
    """A value is walked once, however many names it has."""

    def __init__(self, *, with_decorations: bool, budget: int | None) -> None:
        """A value is given up once its walks have met `budget` objects in all."""
        self._with_decorations, self._budget = with_decorations, budget
        self.checksums: dict[str, int] = {}
        self.unknown: dict[str, ModuleVariables] = {}  # by place
        self.by_last_name: dict[str, set[Variable]] = defaultdict(set)  # of the project
        # By the value's id, and whether it is a library's.
        self._watched: dict[tuple[int, bool], Watched] = {}
        self._names: dict[Watched, set[Variable]] = defaultdict(set)
        self._holding: dict[int, set[Watched]] = defaultdict(set)  # by the id of an object that can change
        self._watchlists: dict[Watched | ModuleVariables, set[Watchlist]] = defaultdict(set)
        self._changes: dict[str, int] = {}

    def take_changes(self) -> dict[str, int]:
        changes, self._changes = self._changes, {}
        return changes

    def look_at(self, watchlist: Watchlist) -> None:
        if watchlist.references and watchlist.references.are_unchanged():
            return
        for module in {module for module, _ in watchlist.members()}:
            if not (module.bindings and module.bindings.are_unchanged()):
                self._bind(module)
        members = list(watchlist.members())
        values = {module.watched[name] for module, name in members if name in module.watched}
        for watched in values:
            self._refresh(watched)
        owners = {(module, each) for module, name in members for each in (name, name.rpartition(".")[0])}
        namespaces = (module.namespaces[owner] for module, owner in owners if owner in module.namespaces)
        watchlist.references = References([Holders(*namespaces), *(each.holders for each in values)])
        for member in values | {module for module, _ in members}:
            self._watchlists[member].add(watchlist)

    def _outdate(self, member: Watched | ModuleVariables) -> None:
        """Or a watchlist would miss a change back to what it last saw."""
        for watchlist in self._watchlists.pop(member, ()):
            watchlist.references = None

    def _bind(self, module: ModuleVariables) -> None:
        self._outdate(module)
        values = module.read()
        for name, watched in list(module.watched.items()):
            if name not in values or values[name] is not watched.value:
                self._unbind(module, name)
            if name not in values:
                self._note(module, name, None)
        for name in values.keys() - module.watched.keys():
            watched = module.watched[name] = self._watch(values[name], is_library=module.is_library)
            self._names[watched].add((module, name))
            self._note(module, name, watched.checksum)
            if not module.is_library:
                self.by_last_name[name.rpartition(".")[2]].add((module, name))

    def _watch(self, value: object, *, is_library: bool) -> Watched:
        if watched := self._watched.get((id(value), is_library)):
            self._refresh(watched)
            return watched
        watched = self._watched[id(value), is_library] = (
            Watched(value, limit=_MOST_LIBRARY_OBJECTS)
            if is_library
            else Watched(value, with_decorations=self._with_decorations)
        )
        self._reindex(watched, set(), watched.holders.ids())
        return watched

    def _unbind(self, module: ModuleVariables, name: str) -> None:
        watched = module.watched.pop(name)
        self._names[watched].remove((module, name))
        if not self._names[watched]:  # it must not be kept alive
            del self._names[watched], self._watched[id(watched.value), module.is_library]
            self._reindex(watched, watched.holders.ids(), set())
            self._outdate(watched)

    def _refresh(self, first: Watched) -> None:
        """With every other value that holds an object which has changed."""
        pending, seen = [first], {first}
        for watched in pending:  # it grows
            before = watched.holders
            if not (changed := watched.refresh()):
                continue
            others = set().union(*(self._holding.get(id(each), ()) for each in changed)) - seen
            pending += others
            seen |= others
            if self._budget and watched.objects_walked > self._budget:
                watched.give_up()
            self._reindex(watched, before.ids(), watched.holders.ids())
            self._outdate(watched)
            for module, name in self._names[watched]:
                self._note(module, name, watched.checksum)

    def _reindex(self, watched: Watched, before: set[int], now: set[int]) -> None:
        for identity in now - before:
            self._holding[identity].add(watched)
        for identity in before - now:
            self._holding[identity].remove(watched)
            if not self._holding[identity]:
                del self._holding[identity]

    def _note(self, module: ModuleVariables, name: str, checksum: int | None) -> None:
        """None if the variable is gone. A library's unknown state is left out as if it were."""
        place = module.prefix + name
        self.unknown.pop(place, None)
        if checksum is None or (module.is_library and checksum == UNKNOWN_CHECKSUM):
            if self.checksums.pop(place, None) is not None:
                self._changes[place] = _REMOVED
            return
        if checksum == UNKNOWN_CHECKSUM:
            self.unknown[place] = module
        if self.checksums.get(place) != checksum:
            self.checksums[place] = self._changes[place] = checksum
