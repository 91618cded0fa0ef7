"""What counts as a test's check, as far as its syntax shows. `diff` and `audit` both go by this."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator

# A function of the sources or of a library is a check if it has such a name, and holds an `assert`.
CHECKER = re.compile(r"_*(assert|check|verify|expect|ensure)")
SET_UP = re.compile(r"(async)?set_?up(_?(class|method|function|module|testdata))?", re.I)
_ASSERTION = re.compile(
    r"_*assert(?!ion).*|failIf.*|failUnless.*|raises|warns|deprecated_call|RaisesGroup|RaisesExc"
)
_OTHER_CHECK = re.compile(
    r"(no_)?(fn|re_)match_lines?(_random)?|check_(call|output|returncode)|raise_for_status|expect|verify"
)
_NEEDS_WITH = ("raises", "warns", "assertRaises", "assertWarns")
_ONLY_SAYS = re.compile(r"print(_exc)?|debug|info|warn(ing)?|error|exception|skip|skipTest|xfail")
_ASSERTS_ON_FIRST = ("assertTrue", "assert_", "assertIsNotNone")
_COMPARES_TWO = ("assertEqual", "assertEquals", "assertIs", "assertAlmostEqual", "assertCountEqual")


def last_name(node: ast.AST | None) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def is_assertion_name(name: str, more_checks: Collection[str] = ()) -> bool:
    return name in more_checks or bool(_ASSERTION.fullmatch(name))


def is_assertion(statement: ast.stmt, more_checks: Collection[str] = ()) -> bool:
    return isinstance(statement, ast.Assert) or any(
        is_assertion_name(last_name(call.func), more_checks) for call in _calls(statement)
    )


def is_check(statement: ast.stmt, more_checks: Collection[str] = ()) -> bool:
    """Whether to get past it is to have checked something. It may still be always true."""
    return (
        is_assertion(statement, more_checks)
        or any(map(_is_there_to_raise, _calls(statement)))
        or _may_fail(statement)
    )


def _calls(node: ast.AST) -> Iterator[ast.Call]:
    """A statement's own, without those of the statements inside it."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Call):
            yield child
        if not isinstance(child, ast.stmt):
            yield from _calls(child)


def _is_there_to_raise(call: ast.Call) -> bool:
    """A test that skips such a call has lost no assertion."""
    name, first = last_name(call.func), getattr(call.args[0], "value", None) if call.args else None
    is_checked = any(
        each.arg == "check" and getattr(each.value, "value", None) is True for each in call.keywords
    )
    bans_warnings = name in ("simplefilter", "filterwarnings") and first == "error"
    return is_checked or bans_warnings or bool(_OTHER_CHECK.fullmatch(name))


def is_failure(node: ast.AST) -> bool:
    """What a passing test is meant never to run."""
    if isinstance(node, ast.Assert):
        return isinstance(node.test, ast.Constant) and not node.test.value
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        name, arguments = last_name(node.value.func), node.value.args
        is_false = bool(arguments) and getattr(arguments[0], "value", None) is False
        return name in ("assert_never", "assert_unreachable") or (name == "assertTrue" and is_false)
    return last_name(node) in ("fail", "AssertionError", "failureException")


def _may_fail(statement: ast.stmt) -> bool:
    is_branch, nodes = isinstance(statement, ast.If | ast.Try | ast.Match), list[ast.AST]([statement])
    for node in nodes:  # it grows
        if is_failure(node) or (is_branch and isinstance(node, ast.Raise)):
            return True
        if not swallows(node):
            nodes += ast.iter_child_nodes(node)
    return False


def swallows(node: ast.AST) -> bool:
    """Whether it catches a failed assertion in its block, and nothing can tell afterwards that it did."""
    if isinstance(node, ast.With):
        calls = (each for each in _calls(node) if last_name(each.func) == "suppress")
        caught = [kind for call in calls for kind in call.args]
    elif isinstance(node, ast.Try) and not node.orelse:
        quiet = (each for each in node.handlers if all(map(_is_quiet, each.body)))
        kinds = (each.type or ast.Name("Exception") for each in quiet)
        caught = [each for kind in kinds for each in getattr(kind, "elts", [kind])]
    else:
        return False
    if {"AssertionError", "Exception", "BaseException"}.isdisjoint(map(last_name, caught)):
        return False
    inside = [each for statement in node.body for each in ast.walk(statement)]
    # pytest's own failures are no `Exception`, so a handler of that lets them through.
    gets_out = any(
        isinstance(each, ast.Return | ast.Break | ast.Continue)
        or (isinstance(each, ast.Attribute) and last_name(each.value) == "pytest")
        for each in inside
    )
    return not gets_out and not isinstance(node.body[-1], ast.Assign | ast.AugAssign)


def _is_quiet(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return bool(_ONLY_SAYS.fullmatch(last_name(statement.value.func)))
    return isinstance(statement, ast.Pass | ast.Continue | ast.Expr)


def always_holds(statement: ast.stmt) -> bool:
    """Of an assertion, whatever the code under test does."""
    if isinstance(statement, ast.Assert):
        return _is_true(statement.test)
    if not (isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call) and call.args):
        return False
    name, first, others = last_name(call.func), call.args[0], call.args[1:]
    if name in _COMPARES_TWO and others:
        return _is_true(ast.Compare(first, [ast.Eq()], others[:1]))
    is_unused = name in _NEEDS_WITH and not others and not isinstance(first, ast.Starred)
    return is_unused or (name in _ASSERTS_ON_FIRST and _is_true(first))


def compared_with_itself(statement: ast.stmt) -> str:
    """The variable of an assertion that holds unless the variable's class has an equality of its own."""
    match statement:
        case ast.Assert(ast.Compare(ast.Name(left), [ast.Eq() | ast.LtE() | ast.GtE()], [ast.Name(right)])):
            return left * (left == right)
        case ast.Expr(ast.Call(function, [ast.Name(left), ast.Name(right), *_])):
            return left * (left == right and last_name(function) in _COMPARES_TWO)
    return ""


def _is_true(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value):
            return bool(value)
        case ast.Tuple(items) | ast.List(items) | ast.Set(items):
            return any(not isinstance(each, ast.Starred) for each in items)
        case ast.JoinedStr(parts):
            return any(isinstance(each, ast.Constant) for each in parts)
        case ast.Lambda() | ast.GeneratorExp() | ast.UnaryOp(ast.Not(), ast.Constant(False | None)):
            return True
        case ast.BoolOp(ast.And(), values):
            return all(map(_is_true, values))
        case ast.BoolOp(ast.Or(), values):
            texts = set(map(ast.dump, values))
            return any(_is_true(each) or ast.dump(_opposite(each)) in texts for each in values)
        case ast.Compare(ast.Call(ast.Name("len")), [ast.GtE()], [ast.Constant(0)]):
            return True
        case ast.Call(ast.Name("isinstance"), [_, ast.Name("object")]):
            return True
        case ast.Compare(ast.Name(left), [ast.Is()], [ast.Name(right)]):
            return left == right
        case ast.Compare():
            return not any(isinstance(each, ast.Name) for each in ast.walk(node))
    return False


def _opposite(node: ast.expr) -> ast.expr:
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Is | ast.Eq):
        operator = ast.IsNot() if isinstance(node.ops[0], ast.Is) else ast.NotEq()
        return ast.Compare(node.left, [operator], node.comparators)
    return ast.UnaryOp(ast.Not(), node)
