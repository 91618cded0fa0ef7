"""A module's syntax tree as a flat list of nodes, each knowing where it stands."""

import re
from functools import cache, cached_property

import libcst as cst
from libcst._nodes.internal import CodegenState
from libcst.metadata import MetadataWrapper

from mutgate.errors import Unreadable
from mutgate.files import digest
from mutgate.mutants.depth import is_too_deep
from mutgate.mutants.model import Function, Source
from mutgate.mutants.places import Place, Walk

_PRAGMA = re.compile(r"\S.*# pragma:.*no mutate")


class Outline:
    """libcst's visitors rebuild the tree on each pass; this list is built once and read often."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = source.text.replace("\r\n", "\n").replace("\r", "\n")
        if is_too_deep(self.text):
            raise Unreadable.too_deep(source.path)
        try:
            self.wrapper = MetadataWrapper(cst.parse_module(self.text), unsafe_skip_copy=True)
        except cst.ParserSyntaxError as error:
            cause = f"{source.path}:{error.editor_line}: syntax error."
            raise Unreadable(cause, "Mend the file, or exclude its scope.", error.message) from error
        except cst.CSTLogicError as error:
            raise Unreadable(f"libcst cannot parse {source.path}: {error}", "Exclude its scope.") from error
        walk = Walk(self.wrapper.module)
        self.places, self.positions = walk.places, walk.spans
        self._digests: dict[tuple[int, bool], str] = {}
        self._functions: dict[int, Function] = {}
        self._last_code: tuple[Place | None, str] = (None, "")

    @cached_property
    def _by_node(self) -> dict[cst.CSTNode, Place]:
        return {place.node: place for place in self.places}

    def place_of(self, node: cst.CSTNode) -> Place:
        return self._by_node[node]

    def inside(self, place: Place) -> list[Place]:
        """With the place itself."""
        return self.places[place.index : place.end]

    def line(self, place: Place) -> int:
        return self.positions[place.node].start.line

    def code(self, place: Place, node: cst.CSTNode) -> str:
        """The text that `node` would have in that place."""
        if node is place.node and self._last_code[0] is place:  # each of a node's mutants asks for it
            return self._last_code[1]
        state = CodegenState(self.wrapper.module.default_indent, "\n", indent_tokens=list(place.indents))
        node._codegen(state)
        code = "".join(state.tokens)
        self._last_code = (place, code) if node is place.node else self._last_code
        return code

    @cached_property
    def _plain(self) -> Source:
        return Source(self.source.path, self.text)

    def offset(self, line: int, column: int) -> int:
        """Into `self.text`, whose line endings are all LF."""
        return self._plain.line_starts[line - 1] + column

    def span(self, node: cst.CSTNode) -> tuple[int, int]:
        """In `self.text`, without the node's own parentheses."""
        start, end = self.positions[node].start, self.positions[node].end
        last = (
            self.offset(end.line, end.column) if end.line <= len(self._plain.line_starts) else len(self.text)
        )
        return self.offset(start.line, start.column), last

    def place_at(self, start: int, end: int) -> Place:
        """Of the smallest expression or statement around this text of the source."""
        first, last = ((line, column - 1) for line, column in map(self.source.position, (start, end - 1)))
        found, index, stop = self.places[0], 1, len(self.places)
        while index < stop:
            place = self.places[index]
            position = self.positions[place.node]
            begins = self.positions[[*getattr(place.node, "decorators", ()), place.node][0]].start
            is_parenthesised = type(place.node) in (cst.Tuple, cst.GeneratorExp)
            slack = int(is_parenthesised)
            if (begins.line, begins.column - slack) <= first and last < (
                position.end.line,
                position.end.column + slack,
            ):
                is_code = isinstance(place.node, cst.BaseExpression) or _is_statement(type(place.node))
                found, index, stop = place if is_code else found, index + 1, place.end
            else:
                index = place.end
        return found

    def source_offset(self, offset: int) -> int:
        """From an offset into `self.text` to one into the source as it is on disk."""
        line, column = self._plain.position(offset)
        return self.source.line_starts[line - 1] + column - 1

    def function(self, place: Place) -> Function:
        if place.index not in self._functions:
            node, span = cst.ensure_type(place.node, cst.FunctionDef), self.positions[place.node]
            first = self.positions[node.decorators[0]].start.line if node.decorators else span.start.line
            self._functions[place.index] = Function(
                qualified_name(place), span.start.line, first, span.end.line
            )
        return self._functions[place.index]

    def digest(self, place: Place, *, header_only: bool = False) -> str:
        """Of the code alone: comments, layout and the kind of quotes make no difference."""
        if (place.index, header_only) not in self._digests:
            end = self.header_end(place) if header_only else place.end
            self._digests[place.index, header_only] = digest(
                [
                    (token(inner.node), min(inner.end, end) - inner.index)
                    for inner in self.places[place.index : end]
                ]
            )
        return self._digests[place.index, header_only]

    @cached_property
    def _pragma_lines(self) -> list[int]:
        return [number for number, line in enumerate(self.text.split("\n"), 1) if _PRAGMA.search(line)]

    def has_pragma(self, statement: Place) -> bool:
        """On any line of it, or of its header if it has a block."""
        if not self._pragma_lines:
            return False
        end, span = self.header_end(statement), self.positions[statement.node]
        last = self.line(self.places[end]) - 1 if end < statement.end else span.end.line
        return any(span.start.line <= line <= last for line in self._pragma_lines)

    def header_end(self, place: Place) -> int:
        """The index of the first place in its block, or after it if it has none."""
        blocks = (cst.IndentedBlock, cst.SimpleStatementSuite, cst.MatchCase)
        inside = range(place.index + 1, place.end)
        return next((index for index in inside if type(self.places[index].node) in blocks), place.end)


@cache
def _is_statement(kind: type) -> bool:
    return issubclass(kind, cst.BaseSmallStatement | cst.BaseCompoundStatement)


def statement_of(place: Place) -> Place:
    return next(up for up in place.upwards() if _is_statement(type(up.node)))


def qualified_name(place: Place) -> str:
    owners = (up.node for up in place.upwards())
    names = [
        node.name.value for node in owners if type(node) is cst.FunctionDef or type(node) is cst.ClassDef
    ]
    return ".".join(reversed(names))


def token(node: cst.CSTNode) -> str:
    value = getattr(node, "value", None)
    if type(value) is str:
        return value.replace("'", '"')
    return type(node).__name__ + (node.star if type(node) is cst.Arg else "")
