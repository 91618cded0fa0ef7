"""The functions that a change writes. One may bring no mutant, and then nothing checks it."""

import ast
import contextlib
from collections.abc import Collection, Iterator

from mutgate.errors import Unreadable
from mutgate.gates.guards.digests import definitions
from mutgate.mutants.model import Mutant
from mutgate.project.config import NoiseKind
from mutgate.selection.change import Change
from mutgate.workspace.syntax import Parse

_EMPTY_BODIES = ("", "...", "pass", "raise NotImplementedError", "raise NotImplementedError()")


def without_mutants(
    change: Change, paths: Collection[str], added: Collection[Mutant], parse: Parse
) -> list[str]:
    """`path:function` for each new or edited body in these modules that brings no mutant to try."""
    python_files = (path for path in change.own_files if path.endswith(".py"))
    earlier = {body for path in python_files for _, body in _bodies(parse, path, change.before(path))}
    checked = {
        (each.path, each.function.name)
        for each in added
        if each.function and each.skipped in (None, NoiseKind.GENERATED)
    }
    return [
        f"{path}:{name}"
        for path in paths
        for name, body in _bodies(parse, path, change.after(path))
        if body not in earlier and body not in _EMPTY_BODIES and (path, name) not in checked
    ]


def _bodies(parse: Parse, path: str, content: bytes | None) -> Iterator[tuple[str, str]]:
    with contextlib.suppress(Unreadable, RecursionError):  # such a module is named as unreadable
        for name, node in definitions(parse(path, content or b"")):
            if not isinstance(node, ast.ClassDef):
                yield name, "\n".join(map(ast.unparse, node.body[ast.get_docstring(node) is not None :]))
