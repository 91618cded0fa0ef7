"""Which names each part of a Python file mentions, read from its source alone."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DOTTED_NAME = re.compile(r"[\w.:]+")
# Code that calls these can read any variable of its own module.
_REFLECTION = frozenset({"globals", "eval", "exec"})


def whole_module(name: str) -> str:
    """The mention of a module as a value, by which all of its variables can be read."""
    return f"module {name}"


def as_value(name: str) -> str:
    """The mention of a name other than in a call of it."""
    return f"value {name}"


@dataclass(frozen=True)
class FunctionBody:
    line: int  # of `def`
    owners: frozenset[str]  # its own name, and those of the classes and functions around it
    mentions: frozenset[str]


@dataclass(frozen=True)
class Statement:
    """A statement that runs at import. Of a compound one, only the header."""

    line: int
    binds: frozenset[str]  # with the classes around it
    mentions: frozenset[str]
    has_lambda: bool = False


class Mentions:
    def __init__(self, tree: ast.Module, module: str) -> None:
        """`module` is the last part of the module's name."""
        self._module = module
        self._imported = {_bound_by(node) for node in ast.walk(tree) if isinstance(node, ast.alias)}
        self.functions: list[FunctionBody] = []
        self.statements: list[Statement] = []
        for statement in tree.body:
            self._add(statement, frozenset())

    def _add(self, node: ast.AST, classes: frozenset[str]) -> None:
        if isinstance(node, _FUNCTIONS):
            header = [*node.decorator_list, *node.args.defaults, *filter(None, node.args.kw_defaults)]
            self._add_statement(node.lineno, {node.name}, header)
            self._add_functions(node, classes)
        elif isinstance(node, ast.ClassDef):
            self._add_statement(
                node.lineno, {node.name, *classes}, [*node.decorator_list, *node.bases, *node.keywords]
            )
            for inner in node.body:
                self._add(inner, classes | {node.name})
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                if alias.asname:
                    original = alias.name.rpartition(".")[2]
                    for kind in (str, whole_module):
                        binds, mentions = frozenset({kind(alias.asname)}), frozenset({kind(original)})
                        self.statements.append(Statement(node.lineno, binds, mentions))
        else:
            children = list(ast.iter_child_nodes(node))
            blocks = [
                each for each in children if isinstance(each, ast.stmt | ast.excepthandler | ast.match_case)
            ]
            header_parts = [each for each in children if each not in blocks]
            self._add_statement(getattr(node, "lineno", 0), {*_assigned(node), *classes}, header_parts)
            for inner_block in blocks:
                self._add(inner_block, classes)

    def _add_statement(self, line: int, binds: set[str], parts: Iterable[ast.AST]) -> None:
        nodes = [node for part in parts for node in ast.walk(part)]
        has_lambda = any(isinstance(node, ast.Lambda) for node in nodes)
        self.statements.append(Statement(line, frozenset(binds), self._mentioned(nodes), has_lambda))

    def _add_functions(
        self, outermost: ast.FunctionDef | ast.AsyncFunctionDef, classes: frozenset[str]
    ) -> None:
        """A nested function has an entry of its own, since it can outlive the call that made it."""
        nodes = list(ast.walk(outermost))
        for node in nodes:
            if isinstance(node, _FUNCTIONS):
                mentions = self._mentioned(nodes if node is outermost else list(ast.walk(node)))
                self.functions.append(FunctionBody(node.lineno, classes | {outermost.name}, mentions))

    def _mentioned(self, nodes: list[ast.AST]) -> frozenset[str]:
        found: set[str] = set()
        before_a_dot = {id(node.value) for node in nodes if type(node) is ast.Attribute}
        called = {id(node.func) for node in nodes if type(node) is ast.Call}
        for node in nodes:
            if (type(node) is ast.Name or type(node) is ast.Attribute) and id(node) not in called:
                found.add(as_value(node.id if isinstance(node, ast.Name) else node.attr))
            if type(node) is ast.Name and type(node.ctx) is not ast.Store:
                found.add(node.id)
                if node.id in _REFLECTION:
                    found.add(whole_module(self._module))
                elif node.id in self._imported and id(node) not in before_a_dot:
                    found.add(whole_module(node.id))
            elif type(node) is ast.Attribute:
                found.add(node.attr)
                if id(node) not in before_a_dot and _root_name(node) in self._imported:
                    found.add(whole_module(node.attr))
            elif (
                type(node) is ast.Constant and type(node.value) is str and _DOTTED_NAME.fullmatch(node.value)
            ):
                words = re.split(r"[.:]", node.value)
                found.update(words, [whole_module(words[-1])])
            elif type(node) is ast.Global:
                found.update(node.names)
            elif type(node) is ast.alias:
                found.update(
                    node.name.split("."), [whole_module(node.name.rpartition(".")[2])] * bool(node.asname)
                )
        return frozenset(found)


def _bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _root_name(node: ast.expr) -> str | None:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def _assigned(statement: ast.AST) -> Iterator[str]:
    """The names that it, or a statement inside it, binds or changes an item or attribute of."""
    for node in ast.walk(statement):
        if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            yield node.name
        elif isinstance(node, ast.alias):
            yield _bound_by(node)
        elif isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and not isinstance(
            node.ctx, ast.Load
        ):
            yield from filter(None, (_root_name(node), getattr(node, "attr", None)))
