"""Which tests can read a place that holds state.

To read a variable, a test must enter a function that mentions its name, the name of something made
from it at import, or its module as a whole. Where that cannot be relied on, any test may read it.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property, reduce

from mutgate.engine.mentions import FunctionBody, Mentions, Statement, as_value, whole_module
from mutgate.errors import Unreadable
from mutgate.execution.slots import Slots
from mutgate.mutants.model import Mutant
from mutgate.results.coverage import CoverageRun
from mutgate.results.readers import Readers
from mutgate.worker.coverage_map import line_slot
from mutgate.worker.protocol import FIXTURE_PLACE, PARAMETERS_PLACE
from mutgate.workspace.syntax import Parse

_READ_BY_PYTEST = re.compile(r"pytest_\w+|collect_ignore\w*")
_READING_PROSE = (
    *("__doc__", "getdoc", "help", "pydoc", "doctest"),
    *("__annotations__", "get_annotations", "get_type_hints", "signature", "getfullargspec"),
)
_DUNDER = re.compile(r"__\w+__")


@dataclass
class _Uses:
    """What mentions one name."""

    functions: set[int] = field(default_factory=set)  # their slots
    tests: set[int] = field(default_factory=set)  # doctests and the like
    made: set[tuple[str, str]] = field(default_factory=set)  # from it at import: each path and name
    is_in_statement: bool = False


@dataclass(frozen=True)
class _Reach:
    readers: Readers
    is_mentioned: bool


class ReaderIndex:
    def __init__(
        self, coverage: CoverageRun, slots: Slots, read: Callable[[str], bytes], parse: Parse
    ) -> None:
        """`read` takes a path from the top of the repository."""
        self._coverage, self._slots, self._read, self._parse = coverage, slots, read, parse
        self._found: dict[str, Readers | None] = {}
        self._mentions: dict[str, Mentions | None] = {}
        # In a large project, thousands of places lead to the same names.
        self._reach, self._uses = cache(self._follow), cache(self._find_uses)

    def of(self, place: str) -> Readers | None:
        """None if any test may read it."""
        if place not in self._found:
            self._found[place] = self._find(place)
        return self._found[place]

    def of_changed(self, place: str) -> Readers | None:
        path, _, name = place.rpartition(":")
        if path not in self._words_by_path or _READ_BY_PYTEST.fullmatch(name):
            return None
        return self._of_variable(path, name, may_be_unused=True)

    def of_module(self, path: str) -> Readers | None:
        if not (mentions := self._mentions_in(path)):
            return None
        names = {name for each in mentions.statements for name in each.binds}
        return self._of_names(path, names, may_be_unused=True)

    def of_prose(self, path: str, functions: Collection[str]) -> Readers | None:
        """A library can read a function's prose if it is handed the function."""
        names = {*_READING_PROSE, *(as_value(name.rpartition(".")[2]) for name in functions)}
        return self._of_names(path, names, may_be_unused=True)

    def can_read(self, tests: Iterable[int], place: str) -> bool:
        readers = self.of(place)
        return readers is None or not readers.tests.isdisjoint(tests)

    def assigned_by(self, mutant: Mutant) -> list[str]:
        """The places that the edit sets at import, as far as its own statement shows."""
        path = self._slots.prefix + mutant.path
        if mutant.function:
            names = set() if mutant.reach_line else {mutant.function.name}
        else:
            mentions = self._mentions_in(path)
            statements = mentions.statements if mentions else ()
            names = {name for each in statements if each.line == mutant.reach_line for name in each.binds}
        return [f"{path}:{name}" for name in sorted(names)]

    def used_by(self, mutant: Mutant) -> list[str]:
        """The variables of its module that the edited function or statement mentions."""
        path, line = (
            self._slots.prefix + mutant.path,
            mutant.function.line if mutant.function else mutant.reach_line,
        )
        if not (mentions := self._mentions_in(path)):
            return []
        parts: list[FunctionBody | Statement] = [*mentions.functions, *mentions.statements]
        used = {name for part in parts if part.line == line for name in part.mentions}
        variables = {name for statement in mentions.statements for name in statement.binds}
        definitions = {name for function in mentions.functions for name in function.owners}
        return [f"{path}:{name}" for name in sorted(used & variables - definitions)]

    def _find(self, place: str) -> Readers | None:
        if place.startswith(FIXTURE_PLACE):
            return Readers(self._coverage.tests_using(place.removeprefix(FIXTURE_PLACE)))
        if place.startswith(PARAMETERS_PLACE):
            key = self._coverage.tests[int(place.removeprefix(PARAMETERS_PLACE))].key
            return Readers(self._tests_named(key.partition("::")[0], None))
        path, colon, name = place.rpartition(":")
        if not colon or path not in self._words_by_path or _READ_BY_PYTEST.fullmatch(name):
            return None
        return self._of_variable(path, name)

    def _of_variable(self, path: str, dotted_name: str, *, may_be_unused: bool = False) -> Readers | None:
        names = {
            name for name in dotted_name.split(".") if "." not in dotted_name or not _DUNDER.fullmatch(name)
        }
        may_be_unused |= bool(_DUNDER.fullmatch(dotted_name) or self._tests_named(path, None))
        return self._of_names(path, names, may_be_unused=may_be_unused)

    def _of_names(self, path: str, names: set[str], *, may_be_unused: bool) -> Readers | None:
        """Names that no code mentions are there for a library to read, unless they `may_be_unused`."""
        parts = [self._reach(path, name) for name in (whole_module(_module_name(path)), *names)]
        found = [each for each in parts if each]
        if len(found) < len(parts) or not (may_be_unused or any(each.is_mentioned for each in found)):
            return None
        return reduce(_joined, (each.readers for each in found))

    def _follow(self, path: str, first: str) -> _Reach | None:
        """Each name leads on to those that are made from it at import."""
        pending, functions, tests = [(path, first)], set[int](), set(self._not_functions[None])
        seen, searched, is_mentioned = set(pending), set[tuple[str | None, str]](), False
        for home, name in pending:
            if self._slots.file_offset(home) in self._coverage.recording.loaded_by_libraries:
                return None
            tests |= self._tests_named(home, None if name == "pytestmark" else name)
            # Another module's special name is its own, unless that is the one in question.
            is_visible = name == first or not _DUNDER.fullmatch(name)
            for key in {(home, name), (None, name)} - searched:
                searched.add(key)
                if not (uses := self._uses(*key)):
                    return None
                functions |= uses.functions if is_visible or key[0] else set()
                tests |= uses.tests
                is_mentioned |= uses.is_in_statement
                pending += (new := uses.made - seen)
                seen |= new
        if not self._coverage.hook_slots.isdisjoint(functions):
            return None
        readers = Readers(self._coverage.tests_marking(functions) | tests, frozenset(functions))
        return _Reach(readers, is_mentioned or bool(functions))

    def _find_uses(self, only: str | None, name: str) -> _Uses | None:
        """In its own file, or in all that have the word. None if they cannot be told."""
        word, uses = name.rpartition(" ")[2], _Uses()
        for path in [only] if only else self._paths_by_word.get(word, ()):
            if not (mentions := self._mentions_in(path)):
                return None
            if not only:
                uses.tests |= self._not_functions[posixpath.basename(path)]
            offset = self._slots.file_offset(path)
            for function in mentions.functions:
                if name in function.mentions or (only and name in function.owners):
                    uses.functions.add(line_slot(offset, function.line))
            for statement in (each for each in mentions.statements if name in each.mentions):
                if statement.has_lambda and not statement.binds:
                    return None
                uses.is_in_statement = True
                uses.made.update((path, each) for each in statement.binds)
        return uses

    def _mentions_in(self, path: str) -> Mentions | None:
        if path not in self._mentions:
            try:
                self._mentions[path] = Mentions(self._parse(path, self._read(path)), _module_name(path))
            except (Unreadable, RecursionError):  # then any test may be a reader
                self._mentions[path] = None
        return self._mentions[path]

    @cached_property
    def _words_by_path(self) -> dict[str, set[bytes]]:
        """Of the files that the tests loaded. Only those that hold a wanted word are parsed."""
        paths = {
            self._slots.place(slot)[0]
            for slot in self._coverage.recording.entries
            if self._slots.is_in_file(slot)
        }
        return {
            path: set(re.findall(rb"[\w\x80-\xff]+", self._read(path)))
            for path in paths
            if path.endswith(".py")
        }

    @cached_property
    def _paths_by_word(self) -> dict[str, set[str]]:
        paths = defaultdict(set)
        for path, words in self._words_by_path.items():
            for word in words:
                paths[word.decode(errors="replace")].add(path)
        return paths

    @cached_property
    def _not_functions(self) -> dict[str | None, set[int]]:
        """By the base name of their module. A doctest reads only what its file names. None is any other."""
        modules, found = set(map(posixpath.basename, self._words_by_path)), defaultdict(set)
        for number, test in enumerate(self._coverage.tests):
            file = posixpath.basename(test.key.partition("::")[0])
            if not test.is_function:
                found[file if file in modules else None].add(number)
        return found

    @cached_property
    def _tests_by_file(self) -> dict[str, dict[str, list[int]]]:
        """By a file's base name, then by the outermost class or function."""
        found: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, test in enumerate(self._coverage.tests):
            file, _, inside = test.key.rpartition("#")[0].partition("::")
            found[posixpath.basename(file)][inside.partition("::")[0]].append(number)
        return found

    def _tests_named(self, path: str, name: str | None) -> frozenset[int]:
        """Those of a test file, or of one class or function in it. A skipped test enters no function."""
        groups = self._tests_by_file.get(posixpath.basename(path), {})
        return frozenset().union(*groups.values()) if name is None else frozenset(groups.get(name, ()))


def _joined(one: Readers, other: Readers) -> Readers:
    """One that has the other in it is not copied."""
    if one.functions >= other.functions and one.tests >= other.tests:
        return one
    return Readers(one.tests | other.tests, one.functions | other.functions)


def _module_name(path: str) -> str:
    return posixpath.basename(path.removesuffix(".py").removesuffix("/__init__"))
