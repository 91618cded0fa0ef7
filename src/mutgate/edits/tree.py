"""A module as a tree of the nodes that matter when it runs. It has no layout, docstrings or mere hints."""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from mutgate.mutants.model import Source, split_lines

FUNCTIONS = ("FunctionDef", "AsyncFunctionDef")
DEFINITIONS = (*FUNCTIONS, "ClassDef")
IMPORTS = ("Import", "ImportFrom")
BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_NAME_FIELDS = ("id", "attr", "arg", "name")
_NOT_CODE = ("ctx", "kind", "type_comment", "type_ignores", "type_params", "simple", "returns", "str")
TEXTS = ("JoinedStr", "TemplateStr")
# These read no annotation of what they decorate or derive.
_INERT = re.compile(
    r"(\w+\.)*(property|setter|deleter|cached_property|staticmethod|classmethod|abstractmethod|overload|override"
    r"|final|wraps|lru_cache|cache|(async)?contextmanager|object|Protocol|TypedDict|Generic|ABC\w*|\w*Exception"
    r"|\w*Error)\b"
)


@dataclass(eq=False, slots=True)
class Node:
    kind: str
    start: int  # offsets into the source
    end: int
    name: str = ""  # an identifier. After a renaming, the new tree has the old one here.
    value: str = ""  # whatever else tells it from others of its kind
    fields: dict[str, list["Node"]] = field(default_factory=dict)
    has_own_text: bool = True  # which another node's text can replace
    binds: bool = False
    is_statement: bool = False
    line: int = 0
    written: str = ""  # its name as the source has it
    parent: "Node | None" = None
    place: str = ""  # its field in the parent
    key: int = 0  # equal for equal subtrees
    size: int = 1
    partner: "Node | None" = None  # in the other version
    tree: Any = None

    @property
    def label(self) -> tuple[str, str, str]:
        return self.kind, self.name, self.value

    @property
    def children(self) -> list["Node"]:
        return [child for listed in self.fields.values() for child in listed]

    @property
    def is_edited(self) -> bool:
        return self.partner is None or self.partner.label != self.label

    def walk(self) -> list["Node"]:
        """Parents first."""
        nodes = [self]
        for node in nodes:  # it grows
            for listed in node.fields.values():
                nodes += listed
        return nodes

    def upwards(self) -> Iterator["Node"]:
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    @property
    def statement(self) -> "Node":
        return next((up for up in self.upwards() if up.is_statement), self)

    @property
    def function(self) -> "Node | None":
        """The outermost one that it is in, or is."""
        return next((up for up in reversed(list(self.upwards())) if up.kind in FUNCTIONS), None)

    @property
    def is_in_function(self) -> bool:
        """In the body, so that it does not run at import."""
        return any(up.place == "body" and up.parent and up.parent.kind in FUNCTIONS for up in self.upwards())

    @property
    def text(self) -> str:
        return str(self.tree.source.text[self.start : self.end])

    @property
    def written_name(self) -> str:
        """Of the function or class that it is in, with the classes around that."""
        outer = [up for up in self.upwards() if up.kind in DEFINITIONS and not up.is_in_function]
        return ".".join(up.written for up in reversed(outer))

    def outline(self) -> object:
        """The same in every process, which `key` is not."""
        return self.label, [
            (place, [each.outline() for each in nodes]) for place, nodes in self.fields.items()
        ]


class Tree:
    def __init__(self, source: Source, module: ast.Module) -> None:
        self.source, self.module, self._lines = source, module, split_lines(source.text)
        self.root = self._build(module, reads_hints=False)
        self.root.end = len(source.text)
        self.nodes = self.root.walk()
        for node in self.nodes:
            node.tree = self
            for place, listed in node.fields.items():
                for child in listed:
                    child.parent, child.place = node, place
            # Python 3.11 does not know where the parts of an f-string are.
            for inner in node.walk()[1:] if node.kind in TEXTS else ():
                inner.start, inner.end, inner.has_own_text = node.start, node.end, False
        self.reset()

    def reset(self) -> None:
        for node in reversed(self.nodes):
            node.partner = None
            keys = [(place, *[each.key for each in listed]) for place, listed in node.fields.items()]
            node.key = hash((node.kind, node.name, node.value, *keys))
            node.size = 1 + sum(each.size for listed in node.fields.values() for each in listed)

    def at(self, start: int, end: int) -> Node:
        """The smallest node around this text. It does not look inside an f-string."""
        node = self.root
        while node.kind not in TEXTS:
            inner = next((each for each in node.children if each.start <= start and end <= each.end), None)
            if inner is None:
                break
            node = inner
        return node

    def line_of(self, offset: int) -> int:
        return bisect_right(self.source.line_starts, offset)

    def _offset(self, line: int, column: int) -> int:
        """Python counts columns in bytes of UTF-8."""
        text = self._lines[line - 1]
        return self.source.line_starts[line - 1] + (
            column if text.isascii() else len(text.encode()[:column].decode(errors="ignore"))
        )

    def _build(self, syntax: Any, *, reads_hints: bool) -> Node:
        node = Node(type(syntax).__name__, 0, 0, has_own_text=isinstance(syntax, ast.expr))
        node.is_statement = isinstance(syntax, ast.stmt)
        node.binds = node.kind in (
            *DEFINITIONS,
            "arg",
            "ExceptHandler",
            "MatchAs",
            "MatchStar",
        ) or isinstance(getattr(syntax, "ctx", None), ast.Store)
        if node.kind in DEFINITIONS:
            readers = (*syntax.decorator_list, *getattr(syntax, "bases", ()))
            reads_hints = any(not _INERT.match(ast.unparse(each)) for each in readers)
        for place, value in ast.iter_fields(syntax):
            if place in _NOT_CODE or place in ("op", "ops") or (value is None and node.kind != "Constant"):
                continue
            if place == "annotation" and not (reads_hints or _has_limits(value)):
                continue
            parts = value if isinstance(value, list) else [value]
            if place in _NAME_FIELDS and isinstance(value, str):
                node.name = node.written = value
            elif all(isinstance(each, ast.AST) or (each is None and value is parts) for each in parts):
                inner = reads_hints and not (place == "body" and node.kind in FUNCTIONS)
                built = (self._build(each, reads_hints=inner) for each in parts if _is_code(each))
                node.fields[place] = [each for each in built if not _is_only_declared(each)]
            elif place == "names":  # of `global`
                node.fields[place] = [Node("Name", 0, 0, each, has_own_text=False) for each in value]
            elif value or node.kind == "Constant":
                node.value += ascii(value)
        self._locate(node, syntax)
        _regroup(node, syntax)
        node.fields = {place: listed for place, listed in node.fields.items() if listed}
        return node

    def _locate(self, node: Node, syntax: Any) -> None:
        if getattr(syntax, "end_lineno", None) and syntax.end_lineno <= len(self._lines):
            node.line = syntax.lineno
            node.start = self._offset(syntax.lineno, syntax.col_offset)
            node.end = self._offset(syntax.end_lineno, syntax.end_col_offset)
        elif children := node.children:
            node.start, node.end = min(each.start for each in children), max(each.end for each in children)
        if decorators := node.fields.get("decorator_list"):
            node.start = self.source.text.rfind("@", 0, decorators[0].start)
        elif node.kind == "match_case":
            node.start = self.source.text.rfind("case", 0, node.start)


def _is_code(syntax: ast.AST | None) -> bool:
    is_prose = isinstance(syntax, ast.Expr) and isinstance(syntax.value, ast.Constant)
    is_overload = any(
        ast.unparse(each).endswith("overload") for each in getattr(syntax, "decorator_list", ())
    )
    return syntax is not None and not (is_prose or is_overload or isinstance(syntax, ast.Pass))


def _is_only_declared(node: Node) -> bool:
    return node.kind == "Assign" and node.fields.keys() == {"targets"}


def _has_limits(hint: ast.AST) -> bool:
    """As in `Annotated[int, Field(le=100)]`."""
    return any(isinstance(each, ast.Call) for each in ast.walk(hint))


def _regroup(node: Node, syntax: Any) -> None:
    """So that what a person would call one piece of the code is one node."""
    fields = node.fields
    match syntax:
        case ast.AnnAssign():
            node.kind, node.fields = "Assign", {"targets": fields.pop("target"), **fields}
        case ast.UnaryOp():
            node.value = type(syntax.op).__name__
        case ast.BinOp() | ast.AugAssign():
            left, *_, right = node.children
            fields["op"] = _joined([left, right], [syntax.op])[1:2]
        case ast.BoolOp():
            node.value = type(syntax.op).__name__
            node.fields = {"parts": _joined(fields["values"], [syntax.op] * len(syntax.values))}
        case ast.Compare():
            node.fields = {"parts": _joined(node.children, syntax.ops)}
        case ast.Call():
            fields["args"] += fields.pop("keywords")
        case ast.Dict():
            keys = iter(fields["keys"])
            pairs = zip(syntax.keys, fields["values"], strict=True)
            node.fields = {"items": [_item([next(keys)] if key else [], value) for key, value in pairs]}
        case ast.arguments():
            node.fields = {"parameters": _parameters(fields, syntax)}
        case ast.alias():
            node.name, node.value, node.binds = (
                syntax.asname or syntax.name,
                syntax.name * bool(syntax.asname),
                True,
            )


def _joined(operands: Sequence[Node], operators: Sequence[ast.AST]) -> list[Node]:
    parts = [operands[0]]
    for (left, right), operator in zip(pairwise(operands), operators, strict=False):
        parts += [
            Node("operator", left.end, right.start, "", type(operator).__name__, has_own_text=False),
            right,
        ]
    return parts


def _item(key: list[Node], value: Node) -> Node:
    fields = {"key": key, "value": [value]} if key else {"value": [value]}
    return Node("item", (*key, value)[0].start, value.end, fields=fields, has_own_text=False)


def _parameters(fields: dict[str, list[Node]], syntax: ast.arguments) -> list[Node]:
    positional = [*fields["posonlyargs"], *fields["args"]]
    named = (each for each, default in zip(fields["kwonlyargs"], syntax.kw_defaults, strict=True) if default)
    with_default = [*positional[len(positional) - len(syntax.defaults) :], *named]
    for parameter, default in zip(with_default, [*fields["defaults"], *fields["kw_defaults"]], strict=True):
        parameter.fields["default"], parameter.end = [default], default.end
    parameters = []
    for place in ("posonlyargs", "args", "vararg", "kwonlyargs", "kwarg"):
        for parameter in fields.get(place, ()):
            parameter.value = place
            parameters.append(parameter)
    return parameters
