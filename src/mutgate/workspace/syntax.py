"""Parses the project's files, whose Python may know syntax that mutgate's does not."""

import ast
import pickle
import subprocess
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

from mutgate.errors import Unreadable
from mutgate.workspace.interpreter import WORKER_SOURCE

# It takes a file's path and content, and raises Unreadable.
Parse = Callable[[str, bytes], ast.Module]


def parse(python: str, path: str, content: bytes) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(content)
    except (RecursionError, MemoryError) as error:
        raise Unreadable.too_deep(path) from error
    except (SyntaxError, ValueError):
        script = WORKER_SOURCE / "syntax_tree.py"
        done = subprocess.run([python, "-I", "-S", script], input=content, capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Unreadable(f"{python} cannot parse {path}: {said}.", "Mend the file.")
    module: ast.Module = _rebuilt(pickle.loads(done.stdout))
    return module


@cache
def _new_kind(name: str, base: str) -> Any:
    return type(name, (getattr(ast, base, ast.AST),), {"_field_types": {}})


def _rebuilt(plain: Any) -> Any:
    """Code that our Python can parse too gives an equal tree, so that two versions can be compared."""
    if not isinstance(plain, tuple):
        return [_rebuilt(each) for each in plain] if isinstance(plain, list) else plain
    name, base, fields, where = plain
    kind = getattr(ast, name, None) or _new_kind(name, base)
    node = ast.AST.__new__(kind)
    vars(node).update({field: _rebuilt(value) for field, value in fields.items()}, **where)
    if added := [field for field, value in fields.items() if value and field not in kind._fields]:
        vars(node)["_fields"] = (*kind._fields, *added)
    return _printable(node) if isinstance(node, ast.JoinedStr) else node


def _printable(text: ast.JoinedStr) -> ast.expr:
    """Python 3.11 cannot write an f-string that has a backslash between its braces."""
    try:
        ast.unparse(text)
    except ValueError:
        parts = [each.value if isinstance(each, ast.FormattedValue) else each for each in text.values]
        return ast.copy_location(ast.Tuple(parts, ast.Load()), text)
    return text
