"""Digests that are blind to comments and formatting, and the same on every version of Python.

Only a new Python can parse new syntax, so such a file has two digests, with a space between: of its
code, and of its text. A trigger fires when neither is the same.
"""

import ast
import warnings
from collections.abc import Collection, Iterator

from mutgate.files import digest

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_NOT_CODE = ("kind", "ctx", "type_comment", "type_ignores")
_OLDEST_PYTHON = (3, 11)


def parse(content: bytes | str, version: tuple[int, int] | None = None) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(content, feature_version=version)
    except (SyntaxError, ValueError, RecursionError):
        return None


def data_digest(content: bytes) -> str:
    """A checkout's line endings and an editor's byte-order mark make no difference to text."""
    is_text = b"\0" not in content
    return digest(content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n") if is_text else content)


def code_digest(content: bytes, only_tests: Collection[str] | None = None) -> str:
    """`only_tests` names the test functions and classes that matter; the file's other code always does."""
    tree = parse(content)
    if tree is None:
        return data_digest(content)
    if only_tests is not None:
        _drop_other_tests(tree, only_tests)
    return _with_text(digest(_plain(tree)), content)


def import_digest(content: bytes) -> str:
    """Of what importing the file runs."""
    tree = parse(content)
    if tree is None:
        return data_digest(content)
    _drop_functions(tree)
    return _with_text(digest(_plain(tree)), content)


def _with_text(of_code: str, content: bytes) -> str:
    return of_code if parse(content, _OLDEST_PYTHON) else f"{of_code} {data_digest(content)}"


def _drop_functions(owner: ast.Module | ast.ClassDef) -> None:
    """A decorator runs, and the interpreter calls special methods unasked, so those headers stay."""
    for node in list(owner.body):
        if isinstance(node, ast.ClassDef):
            _drop_functions(node)
        elif isinstance(node, _FUNCTIONS):
            node.body.clear()
            if not (node.decorator_list or node.name.endswith("__")):
                owner.body.remove(node)


def definition_digest(content: bytes, name: str) -> str | None:
    """Of a function or class, such as `Basket.total`. None if the file has no such thing."""
    tree = parse(content)
    if tree is None:
        return data_digest(content)
    found = [_plain(node) for each, node in definitions(tree) if each == name]
    return _with_text(digest(found), content) if found else None


def definitions(
    owner: ast.AST, prefix: str = ""
) -> Iterator[tuple[str, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef]]:
    """Each class and function that is not inside a function, with its dotted name."""
    for node in ast.iter_child_nodes(owner):
        if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            yield prefix + node.name, node
        if isinstance(node, ast.ClassDef):
            yield from definitions(node, f"{prefix}{node.name}.")
        elif not isinstance(node, (*_FUNCTIONS, ast.expr)):
            yield from definitions(node, prefix)


def is_fixture(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    names = (ast.unparse(each).partition("(")[0] for each in function.decorator_list)
    return any("fixture" in name and not name.endswith("usefixtures") for name in names)


def _drop_other_tests(tree: ast.Module, wanted: Collection[str]) -> None:
    # By the last name alone, since a test may be inherited from another class.
    names = {each.rpartition("::")[2] for each in wanted}
    if any(isinstance(node, ast.ClassDef) and node.name in names for node in ast.walk(tree)):
        return
    # A function that the file refers to is a helper, whatever its name.
    names |= {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    names |= {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    _keep_only(names, tree)


def _keep_only(tests: Collection[str], owner: ast.Module | ast.ClassDef) -> None:
    for node in list(owner.body):
        if isinstance(node, ast.ClassDef):
            _keep_only(tests, node)
        elif (
            isinstance(node, _FUNCTIONS)
            and node.name.startswith("test")
            and not (node.name in tests or is_fixture(node))
        ):
            owner.body.remove(node)


def _plain(node: object) -> object:
    """Not ast.dump, whose text changes between versions: each adds fields, empty in older code."""
    if isinstance(node, list):
        return [_plain(each) for each in node if not _is_prose(each)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # Python 3.12 puts empty strings among the parts
        return ("f", [_plain(part) for part in node.values if getattr(part, "value", None) != ""])
    if isinstance(node, ast.AST):
        fields = ((name, _plain(value)) for name, value in ast.iter_fields(node) if name not in _NOT_CODE)
        return type(node).__name__, [(name, value) for name, value in fields if value not in (None, [])]
    return node


def _is_prose(node: object) -> bool:
    """A docstring is a comment, unless it holds a doctest."""
    text = node.value.value if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) else None
    return isinstance(text, str) and ">>>" not in text
