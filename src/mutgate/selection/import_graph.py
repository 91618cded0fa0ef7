"""Which files each test file may run."""

import posixpath
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from fnmatch import fnmatchcase

from mutgate.project.scopes import dotted
from mutgate.selection.code_facts import Facts


class ImportGraph:
    """A name leads to every file that it could mean, since tests may put any folder on sys.path."""

    def __init__(self, facts: Mapping[str, Facts]) -> None:
        self._facts = facts
        self._edges: dict[str, set[str]] = {}
        self._likely: dict[str, set[str]] = defaultdict(set)
        self._inside_packages: dict[str, set[str]] = defaultdict(set)
        for path in facts:
            parts = dotted(path).removesuffix(".__init__").split(".")
            self._likely[".".join(["/", *parts])].add(path)
            self._likely[".".join(["/", *parts[:-1], "*"])].add(path)
            for cut in range(len(parts)):
                is_inside = "/".join([*parts[:cut], "__init__.py"]) in facts
                names = self._inside_packages if is_inside else self._likely
                names[".".join(parts[cut:])].add(path)
                if cut < len(parts) - 1:
                    names[".".join([*parts[cut:-1], "*"])].add(path)

    def resolve(self, name: str) -> set[str]:
        """The files, and the top-level name itself, which stands for a library's state."""
        parts = name.split(".")
        found: set[str] = set()
        for end in range(1, len(parts) + 1):
            start = ".".join(parts[:end])
            unlikely = () if parts[0] in sys.stdlib_module_names else self._inside_packages.get(start, ())
            found.update(self._likely.get(start) or unlikely)
        return found or {f"library:{parts[0]}"}

    def above(self, path: str, name: str) -> set[str]:
        """The files of that name in its folder and in those around it."""
        folders = path.split("/")[:-1]
        return self._facts.keys() & {"/".join([*folders[:end], name]) for end in range(len(folders) + 1)}

    def closure(self, starts: Iterable[str], *, short_of: Set[str] = frozenset()) -> set[str]:
        reached, frontier = set[str](), set(starts)
        while frontier:
            reached |= frontier
            files = (frontier & self._facts.keys()) - short_of
            frontier = {each for path in files for each in self._next(path)} - reached
        return reached

    def _next(self, path: str) -> set[str]:
        if path not in self._edges:
            facts = self._facts[path]
            patterns = [posixpath.basename(text) for text in facts.strings if text.endswith(".py")]
            self._edges[path] = {
                *self.above(path, "__init__.py"),
                *(found for name in facts.names for found in self.resolve(name)),
                *(file for each in patterns for file in self._facts if fnmatchcase(file, f"*{each}")),
            }
        return self._edges[path]
