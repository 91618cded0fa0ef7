"""Code that the tests here cannot be asked to run."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mutgate.edits.tree import Tree
from mutgate.mutants.model import split_lines

_PLATFORM = re.compile(
    r"\b(sys\.(version_info|hexversion|platform|implementation)|os\.name|platform\.\w+\(|version_info)"
    r"|\b_?(PY_?\d\w*|PYPY|(IS_|ON_)?(WIN(DOWS|32)?|MAC_?OS|DARWIN|LINUX|POSIX|PYPY))\b"
)
_IMPORT_ERRORS = ("ImportError", "ModuleNotFoundError")
_ELSEWHERE = "it is for another platform or Python version"


@dataclass(frozen=True)
class Region:
    first: int  # lines
    last: int
    reason: str
    may_run: bool = False  # then it is checked as usual wherever a test does reach it


def regions(tree: Tree, excluded: Sequence[str]) -> list[Region]:
    """`excluded` are the patterns by which coverage.py leaves lines out."""
    text, nodes = tree.source.text, list(ast.walk(tree.module))
    pattern = re.compile("|".join(f"(?:{each})" for each in excluded) or "(?!)", re.MULTILINE)
    marked = {
        line
        for match in pattern.finditer(text)
        for line in range(tree.line_of(match.start()), tree.line_of(max(match.end() - 1, 0)) + 1)
    }
    assignments = (each for each in tree.module.body if isinstance(each, ast.Assign))
    flags = {
        ast.unparse(each.targets[0]) for each in assignments if _PLATFORM.search(ast.unparse(each.value))
    }
    found = [region for node in nodes for region in _of_node(node, flags)]
    lines = split_lines(text)
    return [
        *found,
        *(region for node in (nodes if marked else ()) for region in _excluded(node, marked, lines)),
    ]


def _span(nodes: Sequence[ast.AST], reason: str, *, may_run: bool = False) -> Region:
    first = min(each.lineno for each in (nodes[0], *getattr(nodes[0], "decorator_list", ())))  # type: ignore[union-attr]
    return Region(first, nodes[-1].end_lineno, reason, may_run)  # type: ignore[attr-defined]


def _of_node(node: ast.AST, flags: set[str]) -> Iterator[Region]:
    match node:
        case ast.If(test=test, body=body):
            condition = ast.unparse(test)
            if condition == "__name__ == '__main__'":
                yield _span([node, *body], "it runs only as a script")
            elif _PLATFORM.search(condition) or flags.intersection(re.findall(r"\w+", condition)):
                yield _span([node], _ELSEWHERE, may_run=True)
        case ast.ExceptHandler(type=ast.expr() as caught) if any(
            map(ast.unparse(caught).__contains__, _IMPORT_ERRORS)
        ):
            yield _span([node], "it is for when a package is missing", may_run=True)
        case ast.FunctionDef(body=body) | ast.AsyncFunctionDef(body=body):
            is_declared = any("abstract" in ast.unparse(each) for each in node.decorator_list)
            code = body[ast.get_docstring(node) is not None :]
            if is_declared or (
                len(code) == 1 and ast.unparse(code[0]).startswith("raise NotImplementedError")
            ):
                yield _span(body, "it is an abstract body", may_run=True)


def _excluded(node: ast.AST, marked: set[int], lines: Sequence[str]) -> Iterator[Region]:
    """A mark on a clause's first lines leaves out its block, but not the clauses that follow."""
    reason = "coverage.py is told to exclude it"
    if isinstance(node, ast.stmt | ast.ExceptHandler):
        body = getattr(node, "body", None)
        whole = _span([node, *(body or ())], reason)
        header = range(whole.first, max(body[0].lineno, node.lineno + 1) if body else whole.last + 1)
        if not marked.isdisjoint(header):
            yield whole
    for place in ("orelse", "finalbody"):
        if isinstance(block := getattr(node, place, None), list) and block:
            above = (
                line for line in range(block[0].lineno, 0, -1) if lines[line - 1].lstrip()[:2] in ("el", "fi")
            )
            if next(above, 0) in marked and not lines[block[0].lineno - 1].lstrip().startswith("elif"):
                yield _span(block, reason)
