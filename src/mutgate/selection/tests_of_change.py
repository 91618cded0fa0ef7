"""Which tests a change writes, and which lie near its code. Both are read from the source."""

import ast
import contextlib
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePosixPath

from mutgate.errors import Unreadable
from mutgate.gates.guards.digests import is_fixture
from mutgate.project.layout import is_among_tests, is_test_code, is_within, normal_path
from mutgate.project.pytest_settings import pytest_words
from mutgate.project.tests_in_sources import may_import
from mutgate.selection import syntax_of_tests
from mutgate.selection.change import Change
from mutgate.selection.syntax_of_tests import code_of, functions
from mutgate.workspace.syntax import Parse

# Shares of all test code. Beyond the first, a run of the nearby tests saves too little.
_MOST_NEARBY, _MOST_BY_MENTION = 1 / 3, 1 / 20
_LEAST_TEST_CODE = 100_000  # bytes: a smaller suite is not worth collecting twice
_NEVER_TESTS = ("conftest.py", "__init__.py")
_PROMPT = ">>> "


@dataclass(frozen=True)
class ChangedTest:
    """A function of test code, or a doctest. Only pytest's collection can say that it is a test."""

    path: str
    name: str  # with its classes, as in pytest's id; empty for a doctest
    line: int
    lines: range  # with its decorators
    text: str
    is_new: bool
    is_named_as_test: bool = False
    is_self_contained: bool = False
    had_no_check: bool = False  # before the change

    @property
    def id(self) -> str:
        return f"{self.path}::{self.name}"


def changed_tests(
    change: Change, parse: Parse, arguments: Collection[str]
) -> tuple[list[ChangedTest], dict[str, str]]:
    """Also why each changed file cannot be read, by path. `arguments` are pytest's.

    A test that is only moved, renamed, reformatted or documented is not among them.
    """
    layout, unreadable = change.snapshot.project.layout, {}
    paths = [
        path
        for path in change.own_files
        if is_test_file_of(change, path) and not path.endswith("conftest.py")
    ]
    earlier: dict[tuple[str, str], syntax_of_tests.Function] = {}
    for path in paths:
        with contextlib.suppress(Unreadable):  # the change mends the file, so all of its tests are new
            earlier |= {
                (path, name): node for name, node in functions(parse(path, change.before(path) or b""))
            }
    unclaimed, found = Counter(map(code_of, earlier.values())), []
    for path in paths:
        try:
            module = parse(path, change.after(path) or b"")
            present = [
                (name, node, code_of(node)) for name, node in functions(module) if not is_fixture(node)
            ]
        except (Unreadable, RecursionError) as error:
            unreadable[path] = str(error if isinstance(error, Unreadable) else Unreadable.too_deep(path))
            continue
        for name, node, code in present:
            if (old := earlier.get((path, name))) and code_of(old) == code:
                unclaimed[code] -= 1
                continue
            test = ChangedTest(
                path,
                name,
                node.lineno,
                range(syntax_of_tests.first_line(node), (node.end_lineno or node.lineno) + 1),
                ast.unparse(node),
                is_new=not old,
                is_named_as_test=layout.naming.is_function(node.name) or node.name.startswith("test"),
                is_self_contained=syntax_of_tests.is_self_contained(module, node),
                had_no_check=bool(old and syntax_of_tests.had_no_check(old, node)),
            )
            found.append((test, code))
    tests = [test for test, code in found if unclaimed[code] <= 0]
    for path, (before, after) in changed_doctests(change, parse, arguments).items():
        tests += (
            ChangedTest(path, "", lines[0], lines, text, True)
            for text, lines in after.items()
            if text not in before
        )
    return tests, unreadable


def is_test_file_of(change: Change, path: str) -> bool:
    """Of test code, now or before the change deleted it."""
    layout = change.snapshot.project.layout
    was_test_code = is_test_code(path) or is_among_tests(path) or layout.naming.is_file(path)
    return path in layout.tests or (path.endswith(".py") and was_test_code and change.after(path) is None)


def changed_doctests(
    change: Change, parse: Parse, arguments: Collection[str]
) -> dict[str, tuple[dict[str, range], dict[str, range]]]:
    """For each changed file that has any: the lines of each doctest by its text, before and after."""
    options = " ".join((*arguments, *pytest_words(change.snapshot.project.root, "addopts")))

    def doctests(path: str, content: bytes | None) -> dict[str, range]:
        if _PROMPT not in (text := (content or b"").decode(errors="replace")):
            return {}
        if not path.endswith(".py"):
            return {text: range(1, text.count("\n") + 2)}
        try:
            strings = [
                each for each in ast.walk(parse(path, content or b"")) if isinstance(each, ast.Constant)
            ]
        except Unreadable:
            return {}
        return {
            " ".join(each.value[each.value.index(_PROMPT) :].split()): range(
                each.lineno, (each.end_lineno or 0) + 1
            )
            for each in strings
            if isinstance(each.value, str) and _PROMPT in each.value
        }

    def may_run(path: str) -> bool:
        if path.endswith(".py"):
            return "--doctest-modules" in options
        return path.endswith((".txt", ".rst", ".md")) and (
            "--doctest-glob" in options or is_among_tests(path)
        )

    found = {
        path: (doctests(path, change.before(path)), doctests(path, change.after(path)))
        for path in filter(may_run, change.own_files)
    }
    return {path: pair for path, pair in found.items() if any(pair)}


def with_importers(change: Change, paths: Collection[str]) -> set[str]:
    """These files, and the test code that may use them, through any number of others."""
    tests, found = change.snapshot.project.layout.tests, list(paths)
    texts = {path: (change.after(path) or b"").decode(errors="replace") for path in tests}
    for path in found:  # it grows
        folder = str(PurePosixPath(path).parent) if path.endswith(_NEVER_TESTS) else None
        found += [
            other
            for other in tests.difference(found)
            if (is_within(other, folder) if folder else may_import(texts[other], path))
        ]
    return set(found)


def edited_definitions(change: Change, paths: Collection[str], parse: Parse) -> dict[str, set[str]]:
    """Each of these modules whose code has changed, with its outermost functions and classes that have."""

    def statements(path: str, content: bytes | None) -> list[tuple[str, str]]:
        return [(ast.dump(each), getattr(each, "name", "")) for each in parse(path, content or b"").body]

    found = {}
    for path in sorted(set(paths).intersection(change.own_files)):
        with contextlib.suppress(Unreadable, RecursionError):  # the search for its edits reports that
            before, after = statements(path, change.before(path)), statements(path, change.after(path))
            if before != after:
                found[path] = {name for _, name in set(after) - set(before) if name}
    return found


def nearby_tests(
    change: Change, edited: Mapping[str, Collection[str]], arguments: Collection[str], also: Collection[str]
) -> tuple[str, ...]:
    """Test files that the change edits, that are named after its modules, or that mention its functions.

    The `also` files go with them. Empty if they are much of the suite that pytest's `arguments` name.
    """
    contents = {
        path: change.after(path) or b""
        for path in sorted(change.snapshot.project.layout.tests)
        if not path.endswith(_NEVER_TESTS)
    }
    named_paths = [
        normal_path(each) for before, each in pairwise(["", *arguments]) if not before.startswith("-")
    ]
    contents = {
        path: text for path, text in contents.items() if any(is_within(path, each) for each in named_paths)
    } or contents
    whole = sum(map(len, contents.values()))
    modules = map(PurePosixPath, edited)
    stems = {(each.parent.name if each.stem == "__init__" else each.stem).strip("_") for each in modules}
    named = re.compile(rf"(^|_)({'|'.join(map(re.escape, stems))})s?(_|$)")
    found = {path for path in contents if stems and named.search(PurePosixPath(path).stem)}
    found |= contents.keys() & {*change.own_files, *also}
    names = {name.encode() for each in edited.values() for name in each}
    mentions = {
        path: sum(map(content.count, names)) for path, content in contents.items() if path not in found
    }
    room = _MOST_BY_MENTION * whole
    for path in sorted(
        filter(mentions.get, mentions), key=lambda each: -mentions[each] / len(contents[each])
    ):
        room -= len(contents[path])
        found.update([path] if room > 0 or not found else [])
    is_worth_it = (
        whole > _LEAST_TEST_CODE and sum(len(contents[path]) for path in found) <= _MOST_NEARBY * whole
    )
    found |= {path for path in also if not path.endswith(_NEVER_TESTS) and change.after(path) is not None}
    return tuple(sorted(found)) if is_worth_it else ()
