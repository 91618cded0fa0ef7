"""A Python file cut into the parts that can change apart. Comments and layout are in none of them."""

import ast
from bisect import bisect_right
from dataclasses import dataclass, field

from mutgate.errors import Unreadable
from mutgate.files import digest
from mutgate.project.layout import is_test_name
from mutgate.workspace.syntax import Parse

_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass
class Segments:
    """Digests."""

    skeleton: str = ""  # all that an import runs, in its order; empty if it only defines functions
    functions: dict[str, str] = field(default_factory=dict)  # by name, with classes
    quiet: list[str] = field(default_factory=list)  # functions with no statement that may leave a trace
    spans: list[tuple[int, int, str]] = field(default_factory=list)  # each function's lines, in order

    def function_at(self, line: int) -> str | None:
        index = bisect_right(self.spans, line, key=lambda span: span[0])
        return self.spans[index - 1][2] if index and line <= self.spans[index - 1][1] else None


def cut(path: str, content: bytes, parse: Parse) -> Segments:
    try:
        return _Cutter(parse(path, content), is_test_module=is_test_name(path)).segments
    except (Unreadable, RecursionError):  # then any change to the file changes everything
        return Segments(digest(content))


def _may_act(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute | ast.Subscript):
        return not isinstance(node.ctx, ast.Load)
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Call)
    return isinstance(node, ast.Global | ast.AugAssign | ast.Import | ast.ImportFrom)


def _is_prose(node: ast.stmt) -> bool:
    """Python drops such a statement, unless it begins a block and so may be a docstring."""
    return isinstance(node, ast.Expr) and type(node.value) is ast.Constant


class _Cutter:
    def __init__(self, module: ast.Module, *, is_test_module: bool) -> None:
        """A test module's imports, decorators and classes are taken to matter to its own tests alone."""
        self.segments, self._is_test_module = Segments(), is_test_module
        imports = [each for each in module.body if isinstance(each, ast.Import | ast.ImportFrom)]
        imports *= is_test_module
        own = "".join(map(ast.dump, imports))
        if left := self._without_functions([each for each in module.body if each not in imports], "", own):
            uses_imports = any(type(node) is ast.Name for each in left for node in ast.walk(each))
            self.segments.skeleton = digest(list(map(ast.dump, left)), own * uses_imports)

    def _without_functions(self, block: list[ast.stmt], owner: str, around: str) -> list[ast.stmt]:
        """What is left of the block. `around` is what its functions depend on besides their own text."""
        left: list[ast.stmt] = []
        for node in block:
            if isinstance(node, _Function):
                self._take(node, owner + node.name, around)
                left += [node] if self._acts_at_import(node) else []
            elif isinstance(node, ast.ClassDef):
                body, node.body = node.body, []
                node.body = self._without_functions(body, f"{owner}{node.name}.", around + ast.dump(node))
                left += [node] if node.body or not self._is_test_module else []
            elif not _is_prose(node) or (node is block[0] and not self._is_test_module):
                left.append(node)
        return left

    def _take(self, node: _Function, name: str, around: str) -> None:
        first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
        self.segments.spans.append((first, node.end_lineno or first, name))
        self.segments.functions[name] = digest(self.segments.functions.get(name), around, ast.dump(node))
        self.segments.quiet += [name] * (self._is_test_module and not any(map(_may_act, ast.walk(node))))
        node.body = node.body[: ast.get_docstring(node) is not None]  # a decorator may read that

    def _acts_at_import(self, node: _Function) -> bool:
        """Python calls a special method unasked, so a new one changes every use of its class."""
        if self._is_test_module:
            return False
        defaults = filter(None, (*node.args.defaults, *node.args.kw_defaults))
        is_special = node.name.startswith("pytest_") or node.name.endswith("__")
        return (
            is_special
            or bool(node.decorator_list)
            or any(type(each) is not ast.Constant for each in defaults)
        )
