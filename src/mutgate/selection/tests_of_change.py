"""Which tests a change writes, and which lie near its code. Both are read from the source."""

import ast
import contextlib
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePosixPath

from mutgate.errors import Unreadable
from mutgate.mutants.model import Mutant
from mutgate.project.layout import is_test_code, is_within, normal_path
from mutgate.selection.change import Change
from mutgate.workspace.syntax import Parse

# Shares of all test code. Beyond the first, a run of the nearby tests saves too little.
_MOST_NEARBY, _MOST_BY_MENTION = 1 / 3, 1 / 20
_LEAST_TEST_CODE = 100_000  # bytes: a smaller suite is not worth collecting twice
_NEVER_TESTS = ("conftest.py", "__init__.py")
_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class ChangedTest:
    path: str
    name: str  # with its classes, as in pytest's id
    line: int
    text: str
    is_new: bool

    @property
    def id(self) -> str:
        return f"{self.path}::{self.name}"


def changed_tests(change: Change, parse: Parse) -> tuple[list[ChangedTest], dict[str, str]]:
    """Also why each changed file cannot be read, by path.

    A test that is only moved, renamed, reformatted or documented is not among them.
    """
    paths, unreadable = list(filter(_may_hold_tests, change.own_files)), {}
    earlier: dict[tuple[str, str], str] = {}
    for path in paths:
        with contextlib.suppress(Unreadable):  # the change mends the file, so all of its tests are new
            earlier |= {(path, name): code for name, _, code in _tests(parse, path, change.before(path))}
    unclaimed, found = Counter(earlier.values()), []
    for path in paths:
        try:
            present = _tests(parse, path, change.after(path))
        except Unreadable as error:
            present, unreadable[path] = [], str(error)
        for name, node, code in present:
            if earlier.get((path, name)) == code:
                unclaimed[code] -= 1
            else:
                is_new = (path, name) not in earlier
                found.append((ChangedTest(path, name, node.lineno, ast.unparse(node), is_new), code))
    return [test for test, code in found if unclaimed[code] <= 0], unreadable


def _may_hold_tests(path: str) -> bool:
    return path.endswith(".py") and is_test_code(path) and not path.endswith(_NEVER_TESTS)


def _tests(parse: Parse, path: str, content: bytes | None) -> list[tuple[str, _Function, str]]:
    """The name, the node and the code of each."""
    waiting, found = [("", node) for node in parse(path, content or b"").body], []
    for owner, node in waiting:
        if isinstance(node, ast.ClassDef):
            waiting += ((f"{owner}{node.name}::", inner) for inner in node.body)
        elif isinstance(node, _Function) and node.name.startswith("test"):
            try:
                found.append((owner + node.name, node, _code(node)))
            except RecursionError as error:
                raise Unreadable.too_deep(path) from error
    return found


def _code(test: _Function) -> str:
    body = test.body[ast.get_docstring(test) is not None :]
    return "".join(map(ast.dump, (*test.decorator_list, *body)))


def nearby_tests(change: Change, mutants: Collection[Mutant], arguments: Collection[str]) -> tuple[str, ...]:
    """Test files that the change edits, that are named after its modules, or that mention its functions.

    Empty if they are much of the suite, which is what pytest's `arguments` name.
    """
    contents = {
        path: change.after(path) or b"" for path in filter(_may_hold_tests, change.snapshot.project_files())
    }
    named_paths = [
        normal_path(each) for before, each in pairwise(["", *arguments]) if not before.startswith("-")
    ]
    contents = {
        path: text for path, text in contents.items() if any(is_within(path, each) for each in named_paths)
    } or contents
    whole = sum(map(len, contents.values()))
    modules = {PurePosixPath(mutant.path) for mutant in mutants}
    stems = {(each.parent.name if each.stem == "__init__" else each.stem).strip("_") for each in modules}
    named = re.compile(rf"(^|_)({'|'.join(map(re.escape, stems))})s?(_|$)")
    found = {path for path in contents if named.search(PurePosixPath(path).stem)} | (
        contents.keys() & change.own_files
    )
    names = {mutant.function.name.partition(".")[0].encode() for mutant in mutants if mutant.function}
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
    return tuple(sorted(found)) if is_worth_it else ()
