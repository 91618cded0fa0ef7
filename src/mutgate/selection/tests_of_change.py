"""Which tests a change writes, and which lie near its code. Both are read from the source."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from mutgate.mutants.model import Mutant
from mutgate.project.layout import is_test_code
from mutgate.selection.change import Change

# Shares of all test code. Beyond the first, a run of the nearby tests saves too little.
_MOST_NEARBY, _MOST_BY_MENTION = 1 / 3, 1 / 20
_LEAST_TEST_CODE = 100_000  # bytes: a smaller suite is not worth collecting twice
_NEVER_TESTS = ("conftest.py", "__init__.py")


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


def changed_tests(change: Change) -> list[ChangedTest]:
    """A test that is only moved, renamed, reformatted or documented is not among them."""
    paths = list(filter(_may_hold_tests, change.own_files))
    earlier = {(path, name): node for path in paths for name, node in _tests(change.before(path))}
    unclaimed = Counter(map(_code, earlier.values()))
    found = []
    for path in paths:
        for name, node in _tests(change.after(path)):
            if (path, name) in earlier and _code(earlier[path, name]) == _code(node):
                unclaimed[_code(node)] -= 1
            else:
                found.append(
                    (
                        ChangedTest(path, name, node.lineno, ast.unparse(node), (path, name) not in earlier),
                        node,
                    )
                )
    return [test for test, node in found if unclaimed[_code(node)] <= 0]


def _may_hold_tests(path: str) -> bool:
    return path.endswith(".py") and is_test_code(path) and not path.endswith(_NEVER_TESTS)


def _tests(content: bytes | None) -> Iterator[tuple[str, ast.FunctionDef | ast.AsyncFunctionDef]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            waiting = [("", node) for node in ast.parse(content or b"").body]
    except (SyntaxError, ValueError):  # pytest will say so, if it collects the file
        return
    for owner, node in waiting:
        if isinstance(node, ast.ClassDef):
            waiting += ((f"{owner}{node.name}::", inner) for inner in node.body)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test"):
            yield owner + node.name, node


def _code(test: ast.FunctionDef | ast.AsyncFunctionDef) -> str:
    body = test.body[ast.get_docstring(test) is not None :]
    return "".join(map(ast.dump, (*test.decorator_list, *body)))


def nearby_tests(change: Change, mutants: Collection[Mutant]) -> tuple[str, ...]:
    """Test files that the change edits, that are named after its modules, or that mention its functions.

    Empty if they are much of the suite.
    """
    contents = {
        path: change.after(path) or b"" for path in filter(_may_hold_tests, change.snapshot.project_files())
    }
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
