"""The tests written in a file, found without importing it: a file that no job runs may not be safe to."""

import ast
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from mutgate.gates.audit.observed import Naming
from mutgate.gates.audit.settings import Rule
from mutgate.gates.findings import Finding, Level
from mutgate.gates.guards.digests import is_fixture

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def is_test_file(path: str, naming: Naming) -> bool:
    return any(PurePosixPath(path).match(pattern) for pattern in naming.files if pattern)


def written_tests(path: str, tree: ast.Module, naming: Naming) -> dict[str, int]:
    """The line of each, by pytest id."""
    classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}

    def lineage(node: ast.ClassDef) -> Iterator[ast.ClassDef]:
        """Its bases in this file first."""
        for base in (classes.get(ast.unparse(each)) for each in node.bases):
            if base and base.lineno < node.lineno:
                yield from lineage(base)
        yield node

    def inside(body: list[ast.stmt], prefix: str, names: Sequence[str]) -> Iterator[tuple[str, int]]:
        for node in body:
            if isinstance(node, _FUNCTIONS) and _is_named(node.name, names):
                if not is_fixture(node):
                    yield f"{prefix}::{node.name}", node.lineno
            elif isinstance(node, ast.ClassDef):
                family = list(lineage(node))
                members = [member for each in family for member in each.body]
                is_unittest = any(ast.unparse(b).endswith("TestCase") for each in family for b in each.bases)
                has_init = any(isinstance(each, _FUNCTIONS) and each.name == "__init__" for each in members)
                is_wanted = is_unittest or (_is_named(node.name, naming.classes) and not has_init)
                if is_wanted and not _opts_out(members) and not _is_abstract(node):
                    yield from inside(members, f"{prefix}::{node.name}", ["test"] if is_unittest else names)

    return {} if _opts_out(tree.body) else dict(inside(tree.body, path, naming.functions))


def never_collected(path: str, tree: ast.Module, naming: Naming) -> Iterator[Finding]:
    """Tests that pytest drops. A job's report cannot show them, since they have no id of their own."""
    classes = (node for node in tree.body if isinstance(node, ast.ClassDef))
    bodies = [(each.body, not each.bases and _is_named(each.name, naming.classes)) for each in classes]
    for body, is_plain_test_class in [(tree.body, False), *bodies]:
        functions = [node for node in body if isinstance(node, _FUNCTIONS)]
        last = {node.name: node for node in functions}
        is_refused = is_plain_test_class and "__init__" in last
        for node in functions if not _opts_out(body) else ():
            why = "its class has an `__init__`" if is_refused else "a later one has the same name"
            if _is_named(node.name, naming.functions) and (is_refused or last[node.name] is not node):
                message = f"pytest never runs {node.name}: {why}."
                yield Finding(Rule.IN_NO_LANE.value, Level.WARNING, message, path, node.lineno, node.name)


def _is_named(name: str, patterns: Sequence[str]) -> bool:
    return any(name.startswith(pattern) or fnmatchcase(name, pattern) for pattern in patterns)


def _opts_out(body: list[ast.stmt]) -> bool:
    assignments = (ast.unparse(node) for node in body if isinstance(node, ast.Assign))
    return [text for text in assignments if text.startswith("__test__ = ")][-1:] == ["__test__ = False"]


def _is_abstract(node: ast.ClassDef) -> bool:
    methods = (each for each in node.body if isinstance(each, _FUNCTIONS))
    return any("abstractmethod" in ast.unparse(each) for method in methods for each in method.decorator_list)
