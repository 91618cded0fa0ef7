"""The functions of a file of test code, and what their syntax shows."""

import ast
import builtins
import re
from collections.abc import Iterator

from mutgate.worker.checks import is_assertion, is_check, last_name

Function = ast.FunctionDef | ast.AsyncFunctionDef
# With these modules alone, a test can reach neither the project's code nor its files.
_PURE = {
    *("pytest", "unittest", "mock", "collections", "copy", "dataclasses", "datetime", "decimal", "enum"),
    *(
        "fractions",
        "functools",
        "itertools",
        "json",
        "math",
        "operator",
        "re",
        "string",
        "textwrap",
        "typing",
    ),
}
_WAYS_OUT = {"open", "__import__", "exec", "eval", "globals", "importorskip", "usefixtures", "__subclasses__"}


def members(owner: ast.Module | ast.ClassDef, prefix: str = "") -> Iterator[tuple[str, ast.stmt]]:
    """Each statement outside functions, after its classes as in pytest's id. A class precedes its own."""
    for node in owner.body:
        yield prefix, node
        if isinstance(node, ast.ClassDef):
            yield from members(node, f"{prefix}{node.name}::")
        elif isinstance(node, ast.If | ast.Try | ast.With):
            inner = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.stmt))
            yield from members(ast.Module(list(inner), []), prefix)


def functions(module: ast.Module) -> list[tuple[str, Function]]:
    return [(prefix + node.name, node) for prefix, node in members(module) if isinstance(node, Function)]


def first_line(node: Function) -> int:
    return min(each.lineno for each in (node, *node.decorator_list))


def _body(node: Function) -> list[ast.stmt]:
    return node.body[ast.get_docstring(node) is not None :]


def code_of(node: Function) -> str:
    """Without its name, its docstring and its annotations."""
    arguments = [each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)]
    parts = (*node.decorator_list, *node.args.defaults, *_body(node))
    return f"{type(node).__name__}{arguments}{''.join(map(ast.dump, parts))}"


def names_in(node: ast.AST) -> set[str]:
    """With its arguments, which name fixtures, and its attributes."""
    return {each.arg if isinstance(each, ast.arg) else last_name(each) for each in ast.walk(node)} - {""}


def only_grows(old: Function, new: Function) -> bool:
    """Whether the test has only gained cases, assertions, or steps at its end."""
    if (type(old), ast.dump(old.args)) != (type(new), ast.dump(new.args)):
        return False
    return (
        len(old.decorator_list) == len(new.decorator_list)
        and all(map(_keeps_cases, old.decorator_list, new.decorator_list))
        and _keeps_steps(_body(old), _body(new))
    )


def _keeps_cases(old: ast.expr, new: ast.expr) -> bool:
    match old, new:
        case (
            ast.Call(ast.Attribute(attr="parametrize"), [names, ast.List(before) | ast.Tuple(before)]),
            ast.Call(ast.Attribute(attr="parametrize"), [same, ast.List(after) | ast.Tuple(after)]),
        ):
            return ast.dump(names) == ast.dump(same) and {*map(ast.dump, before)} <= {*map(ast.dump, after)}
    return ast.dump(old) == ast.dump(new)


def _keeps_steps(old: list[ast.stmt], new: list[ast.stmt]) -> bool:
    wanted = [ast.dump(each) for each in reversed(old)]
    for statement in new:
        if wanted and ast.dump(statement) == wanted[-1]:
            wanted.pop()
        # A `yield` anywhere makes a generator of the test, whose body then never runs.
        elif any(isinstance(each, ast.Yield) for each in ast.walk(statement)) or (
            wanted and not (isinstance(statement, ast.Assert | ast.Expr) and is_assertion(statement))
        ):
            return False
    return not wanted


def had_no_check(old: Function, new: Function) -> bool:
    """As far as can be seen: nothing that it called, which might have been a helper with a check, is gone."""
    called = [
        {last_name(each.func) for each in ast.walk(test) if isinstance(each, ast.Call)} for test in (old, new)
    ]
    return called[0] <= called[1] and not any(
        is_check(each) for each in ast.walk(old) if isinstance(each, ast.stmt)
    )


def is_self_contained(module: ast.Module, test: Function) -> bool:
    """Whether all that it uses is written in its own file, and so is a copy, a mock or a literal."""
    defined: dict[str, list[ast.AST]] = {}
    for node in (each for prefix, each in members(module) if not prefix):
        for name in bound_by(node):
            defined.setdefault(name, []).append(node)
    cases = re.findall(r"\w+", " ".join(map(ast.unparse, test.decorator_list)))
    fixtures = {each.arg for each in test.args.args if each.arg != "self" and each.arg not in cases}
    used: list[ast.AST] = [test]
    for part in used:  # it grows
        nodes = list(ast.walk(part))
        own = {each.id for each in nodes if isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load)}
        own |= {each.arg for each in nodes if isinstance(each, ast.arg)}.union(*map(bound_by, nodes[1:]))
        free = {each.id for each in nodes if isinstance(each, ast.Name)} - own - vars(builtins).keys()
        if fixtures or not free <= defined.keys() or any(_leads_out(each, part is test) for each in nodes):
            return False
        used += {each: None for name in free for each in defined[name] if each not in used}
    return not any(_may_be_filled_elsewhere(each) for each in used)


def bound_by(node: ast.AST) -> set[str]:
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return {name}
        case ast.Import(aliases) | ast.ImportFrom(_, aliases):
            return {each.asname or each.name.partition(".")[0] for each in aliases}
        case ast.Assign() | ast.AnnAssign() | ast.AugAssign():
            names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
            return {each.id for each in names if isinstance(each.ctx, ast.Store)}
    return set()


def _leads_out(node: ast.AST, is_in_test: bool) -> bool:
    match node:
        case ast.Import(aliases):
            return any(each.name.partition(".")[0] not in _PURE for each in aliases)
        case ast.ImportFrom(module, _, level):
            return bool(level) or (module or "").partition(".")[0] not in _PURE
        case ast.Attribute(ast.Name("self"), name) if is_in_test:
            return not name.startswith(("assert", "fail", "subTest"))
        case ast.keyword("indirect"):
            return True
    return last_name(node) in _WAYS_OUT


def _may_be_filled_elsewhere(node: ast.AST) -> bool:
    """As by a fixture or an earlier test that runs the project's code."""
    value = node.value if isinstance(node, ast.Assign | ast.AnnAssign) else None
    return isinstance(value, ast.Call) or (
        value is not None and ast.unparse(value) in ("None", "[]", "{}", "0")
    )
