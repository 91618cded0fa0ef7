"""The tests written in a file, found without importing it: a file that no job runs may not be safe to."""

import ast
from collections.abc import Callable, Collection, Iterable, Iterator

from mutgate.gates.audit.observed import Observed
from mutgate.gates.audit_settings import Rule
from mutgate.gates.findings import Finding, Level
from mutgate.gates.guards.digests import is_fixture
from mutgate.project.pytest_settings import Naming
from mutgate.worker.checks import is_check, last_name

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_Function = ast.FunctionDef | ast.AsyncFunctionDef


def written_tests(path: str, tree: ast.Module, naming: Naming) -> dict[str, int]:
    """The line of each, by pytest id."""
    classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}

    def lineage(node: ast.ClassDef) -> Iterator[ast.ClassDef]:
        """Its bases in this file first."""
        for base in (classes.get(ast.unparse(each)) for each in node.bases):
            if base and base.lineno < node.lineno:
                yield from lineage(base)
        yield node

    def inside(
        body: list[ast.stmt], prefix: str, is_test: Callable[[str], bool]
    ) -> Iterator[tuple[str, int]]:
        for node in body:
            if isinstance(node, _FUNCTIONS) and is_test(node.name):
                if not is_fixture(node):
                    yield f"{prefix}::{node.name}", node.lineno
            elif isinstance(node, ast.ClassDef):
                family = list(lineage(node))
                members = [member for each in family for member in each.body]
                is_unittest = any(ast.unparse(b).endswith("TestCase") for each in family for b in each.bases)
                has_init = any(isinstance(each, _FUNCTIONS) and each.name == "__init__" for each in members)
                is_wanted = is_unittest or (naming.is_class(node.name) and not has_init)
                if is_wanted and not _opts_out(members) and not _is_abstract(node):
                    yield from inside(
                        members, f"{prefix}::{node.name}", Naming().is_function if is_unittest else is_test
                    )

    return {} if _opts_out(tree.body) else dict(inside(tree.body, path, naming.is_function))


def never_collected(
    path: str, tree: ast.Module, observed: Observed, inherited: Collection[str]
) -> Iterator[Finding]:
    """Tests that pytest drops, which no job's report can show. `inherited` names the classes with heirs."""
    naming, collected = observed.naming, set(map(observed.place, observed.cases))
    is_imported = any(each.path == path for each in observed.functions)
    owners: list[ast.Module | ast.ClassDef] = [
        tree,
        *(node for node in tree.body if isinstance(node, ast.ClassDef)),
    ]
    for owner in (each for each in owners if not _opts_out(each.body)):
        functions = [node for node in owner.body if isinstance(node, _FUNCTIONS)]
        last = {node.name: node for node in functions}
        for node in (each for each in functions if _looks_like_a_test(each, naming)):
            why = "" if last[node.name] is node else "a later one has the same name"
            is_missing = is_imported and (path, node.lineno) not in collected
            if isinstance(owner, ast.Module):
                is_misnamed = is_missing and not naming.is_function(node.name)
                why = why or "its name does not match python_functions" * is_misnamed
            elif naming.is_class(owner.name):
                why = why or "its class has an `__init__`" * ("__init__" in last and not owner.bases)
            elif is_missing and owner.name not in inherited and not _is_found_by_base(owner, observed):
                why = why or "its class is not named as a test, and no test inherits it" * _has_check(node)
            dropped = [
                (node, why),
                *((each, "it is inside another") for each in _unused_inside(node, naming)),
            ]
            for each, reason in dropped:
                if reason:
                    message = f"pytest never runs {each.name}: {reason}."
                    yield Finding(Rule.IN_NO_LANE.value, Level.WARNING, message, path, each.lineno, each.name)


def base_classes(trees: Iterable[ast.Module]) -> set[str]:
    classes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    return {
        last_name(getattr(base, "value", base) if isinstance(base, ast.Subscript) else base)
        for node in classes
        for base in node.bases
    }


def _looks_like_a_test(function: _Function, naming: Naming) -> bool:
    return (naming.is_function(function.name) or function.name.startswith("test")) and not is_fixture(
        function
    )


def _has_check(function: _Function) -> bool:
    """A fake with a method such as `test_connection` has none."""
    return any(is_check(each) for each in ast.walk(function) if isinstance(each, ast.stmt))


def _is_found_by_base(owner: ast.ClassDef, observed: Observed) -> bool:
    is_unittest = any(ast.unparse(base).endswith("TestCase") for base in owner.bases)
    return is_unittest or any(f"::{owner.name}::" in test for test in observed.tests)


def _unused_inside(test: _Function, naming: Naming) -> Iterator[_Function]:
    used = {each.id for each in ast.walk(test) if isinstance(each, ast.Name)}
    for node in test.body:
        is_unused = isinstance(node, _FUNCTIONS) and node.name not in used and not node.decorator_list
        if is_unused and isinstance(node, _FUNCTIONS) and _looks_like_a_test(node, naming):
            yield node


def _opts_out(body: list[ast.stmt]) -> bool:
    assignments = (ast.unparse(node) for node in body if isinstance(node, ast.Assign))
    return [text for text in assignments if text.startswith("__test__ = ")][-1:] == ["__test__ = False"]


def _is_abstract(node: ast.ClassDef) -> bool:
    methods = (each for each in node.body if isinstance(each, _FUNCTIONS))
    return any("abstractmethod" in ast.unparse(each) for method in methods for each in method.decorator_list)
