"""A Python file cut into the parts that can change apart: each function, and all the rest."""

import ast
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from mutgate.files import digest


@dataclass(frozen=True)
class Segments:
    skeleton: str  # a digest of what an import runs
    functions: dict[str, str]  # a digest of each, by name
    spans: list[tuple[int, str]]  # first lines in order; a statement that is no function is named by number

    @cached_property
    def _first_lines(self) -> dict[str, int]:
        return {name: line for line, name in reversed(self.spans)}

    def address(self, line: int) -> tuple[str, int]:
        """A name for a line that holds while other segments grow and shrink."""
        _, name = self.spans[max(bisect_right(self.spans, line, key=lambda span: span[0]) - 1, 0)]
        return name, line - self._first_lines[name]

    def line(self, name: str, offset: int) -> int:
        return self._first_lines.get(name, 1) + offset


def cut(content: bytes, *, is_test_module: bool) -> Segments:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(content)
    except (SyntaxError, ValueError, RecursionError):  # written for a newer Python than ours
        return Segments(digest(content), {}, [(1, "#0")])
    lines = content.splitlines()
    skeleton: list[object] = [[line for line in lines[:2] if b"coding" in line]]
    functions: dict[str, str] = {}
    spans = [(0, "#0")]
    for owner, node in _statements(tree.body, ""):
        first, last = _first_line(node), node.end_lineno or node.lineno
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            name, text = owner + node.name, lines[first - 1 : last]
            functions[name] = digest(functions.get(name), text)
            spans.append((first, name))
            # Adding or editing a test changes nothing for the other tests.
            if not (is_test_module and is_test_function(name)):
                is_generator = any(b"yield" in line for line in text)
                skeleton.append((_header(node, lines), ast.get_docstring(node, clean=False), is_generator))
        else:
            spans.append((first, f"#{len(skeleton)}"))
            skeleton.append(
                _header(node, lines) if isinstance(node, ast.ClassDef) else lines[first - 1 : last]
            )
    return Segments(digest(skeleton), functions, spans)


def is_test_function(name: str) -> bool:
    return name.rpartition(".")[2].startswith("test")


def _statements(body: list[ast.stmt], owner: str) -> Iterator[tuple[str, ast.stmt]]:
    for node in body:
        yield owner, node
        if isinstance(node, ast.ClassDef):
            yield from _statements(node.body, f"{owner}{node.name}.")


def _first_line(node: ast.stmt) -> int:
    return min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])


def _header(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, lines: list[bytes]) -> list[bytes]:
    body = node.body[0]
    header = [
        *lines[_first_line(node) - 1 : _first_line(body) - 1],
        lines[body.lineno - 1][: body.col_offset],
    ]
    return [line for line in header if line.strip() and not line.lstrip().startswith(b"#")]
