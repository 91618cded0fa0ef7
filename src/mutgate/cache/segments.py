"""A Python file cut into the parts that can change apart. Comments and layout are in none of them."""

import ast
import re
from bisect import bisect_right
from dataclasses import dataclass, field

from mutgate.errors import Unreadable
from mutgate.files import digest
from mutgate.workspace.syntax import Parse

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
# These leave a function's docstring and annotations unread, and register it nowhere.
_INERT_DECORATORS = frozenset(
    {
        *("property", "setter", "deleter", "cached_property", "staticmethod", "classmethod"),
        *("abstractmethod", "overload", "override", "final"),
    }
)
_NEVER_AT_IMPORT = re.compile(r"__name__ == '__main__'|(\w+\.)?TYPE_CHECKING")


@dataclass
class Segments:
    """Digests. Names are with their classes."""

    functions: dict[str, str] = field(default_factory=dict)
    prose: dict[str, str] = field(default_factory=dict)  # docstrings, and the annotations of functions
    values: dict[str, str] = field(default_factory=dict)  # of the statements that set each name at import
    imports: dict[str, str] = field(default_factory=dict)
    effects: str = ""  # of the statements that run at import and set no name
    spans: list[tuple[int, int, str]] = field(default_factory=list)  # each function's lines, in order

    @property
    def skeleton(self) -> str:
        """All that an import runs, but for the one value that every release changes."""
        return digest(sorted({**self.values, "__version__": ""}.items()), self.imports, self.effects)

    def function_at(self, line: int) -> str | None:
        index = bisect_right(self.spans, line, key=lambda span: span[0])
        return self.spans[index - 1][2] if index and line <= self.spans[index - 1][1] else None


def cut(path: str, content: bytes, parse: Parse) -> Segments:
    segments = Segments()
    try:
        _add_block(segments, _without_docstring(segments, "__doc__", parse(path, content)), "", "")
    except (Unreadable, RecursionError):  # then any change to the file changes everything
        return Segments(effects=digest(content))
    return segments


def _add(table: dict[str, str], name: str, *parts: str) -> None:
    table[name] = digest(table.get(name), parts)


def _without_docstring(
    segments: Segments, name: str, node: ast.Module | ast.ClassDef | _Function
) -> list[ast.stmt]:
    docstring = ast.get_docstring(node)
    _add(segments.prose, name, docstring or "")
    return node.body[docstring is not None :]


def _add_block(segments: Segments, block: list[ast.stmt], owner: str, condition: str) -> None:
    """`condition` stands for the headers of the statements around the block."""
    for node in block:
        if isinstance(node, _Function):
            _add_function(segments, node, owner + node.name, condition)
        elif isinstance(node, ast.ClassDef):
            name = owner + node.name
            body, node.body = _without_docstring(segments, name, node), []
            # The interpreter calls these unasked, so a new one changes every use of the class.
            special = [each.name for each in body if isinstance(each, _Function) and each.name.endswith("__")]
            # The order of fields is that of a dataclass's arguments.
            fields = [ast.dump(each.target) for each in body if isinstance(each, ast.AnnAssign)]
            prose = segments.prose[name] if node.decorator_list else ""
            _add(segments.values, name, condition, ast.dump(node), prose, *special, *fields)
            _add_block(segments, body, f"{name}.", condition)
        elif isinstance(node, ast.Import | ast.ImportFrom) and node.names[0].name != "*":
            origin = f"{getattr(node, 'level', '')} {getattr(node, 'module', '')}"
            table = segments.values if origin == "0 __future__" else segments.imports
            for alias in node.names:
                _add(table, owner + (alias.asname or alias.name), condition, origin, alias.name)
        elif any(hasattr(node, each) for each in _BLOCKS):
            _add_compound(segments, node, owner, condition)
        elif names := _names_set(node):
            text = ast.dump(node)
            for name in names:
                _add(segments.values, owner + name, condition, text)
        elif not (
            isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and type(node.value) is ast.Constant)
        ):
            segments.effects = digest(segments.effects, owner, condition, ast.dump(node))


def _add_compound(segments: Segments, node: ast.AST, owner: str, condition: str) -> None:
    blocks = {name: vars(node).pop(name) for name in _BLOCKS if hasattr(node, name)}
    if isinstance(node, ast.If) and _NEVER_AT_IMPORT.fullmatch(ast.unparse(node.test)):
        del blocks["body"]
    for name, block in blocks.items():
        _add_block(segments, block, owner, digest(condition, ast.dump(node), name))


def _add_function(segments: Segments, node: _Function, name: str, condition: str) -> None:
    first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
    segments.spans.append((first, node.end_lineno or first, name))
    body, node.body = _without_docstring(segments, name, node), []
    hints = [
        (node, "returns"),
        *((each, "annotation") for each in ast.walk(node.args) if type(each) is ast.arg),
    ]
    for holder, attribute in hints:
        if hint := getattr(holder, attribute):
            _add(segments.prose, name, getattr(holder, "arg", ""), ast.dump(hint))
            setattr(holder, attribute, None)
    header = ast.dump(node)
    decorators = (getattr(each, "attr", None) or getattr(each, "id", "") for each in node.decorator_list)
    defaults = filter(None, (*node.args.defaults, *node.args.kw_defaults))
    is_decorated = not _INERT_DECORATORS.issuperset(decorators)
    if is_decorated:
        header += segments.prose[name]
    if is_decorated or not all(isinstance(each, ast.Constant) for each in defaults):
        _add(segments.values, name, condition, header)
    _add(segments.functions, name, condition, header, *map(ast.dump, body))


def _names_set(node: ast.stmt) -> list[str]:
    """Empty if it also sets an attribute or an item, which is an effect on something else."""
    targets = [each for each in ast.walk(node) if isinstance(getattr(each, "ctx", None), ast.Store | ast.Del)]
    if any(isinstance(each, ast.Attribute | ast.Subscript) for each in targets):
        return []
    return [each.id for each in targets if isinstance(each, ast.Name)]
