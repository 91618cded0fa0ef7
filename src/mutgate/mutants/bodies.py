"""A function's body, and the edit that puts another in its place."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import libcst as cst

from mutgate.mutants.model import Source
from mutgate.mutants.outline import Outline, qualified_name
from mutgate.mutants.places import Place

_SCOPES = (cst.FunctionDef, cst.ClassDef, cst.Lambda)


@dataclass(frozen=True)
class Body:
    outline: Outline
    place: Place

    @property
    def node(self) -> cst.FunctionDef:
        return cst.ensure_type(self.place.node, cst.FunctionDef)

    @property
    def name(self) -> str:
        return qualified_name(self.place)

    @property
    def decorators(self) -> list[str]:
        return [last_name(each.decorator) for each in self.node.decorators]

    @cached_property
    def _with_docstring(self) -> list[cst.CSTNode]:
        lines = self.node.body.body
        return [
            each
            for line in lines
            for each in (line.body if type(line) is cst.SimpleStatementLine else [line])
        ]

    @property
    def statements(self) -> list[cst.CSTNode]:
        """All but the docstring."""
        return self._with_docstring[self.node.get_docstring() is not None :]

    @cached_property
    def own_nodes(self) -> list[cst.CSTNode]:
        """Those that are not in a nested function or class."""
        nodes, index = [], self.place.index + 1
        while index < self.place.end:
            place = self.outline.places[index]
            nodes.append(place.node)
            index = place.end if isinstance(place.node, _SCOPES) else index + 1
        return nodes

    @cached_property
    def span(self) -> tuple[int, int]:
        """Offsets into the source: of the statements, or of the docstring if there is nothing else."""
        outline, statements = self.outline, self.statements or self._with_docstring
        start = outline.positions[[*getattr(statements[0], "decorators", ()), statements[0]][0]].start
        # A compound statement's own position can run on into the next line.
        inside = (place.node for place in outline.places[self.place.index : self.place.end])
        last = [node for node in inside if isinstance(node, cst.BaseSmallStatement)][-1]
        end = outline.positions[last].end
        return (
            outline.source_offset(outline.offset(start.line, start.column)),
            outline.source_offset(outline.offset(end.line, end.column)),
        )

    @property
    def indent(self) -> str:
        """Of the line on which the span starts."""
        source, start = self.outline.source, self.span[0]
        before = source.text[source.line_starts[source.position(start)[0] - 1] : start]
        return before[: len(before) - len(before.lstrip())]

    def replaced_by(self, code: str) -> str:
        """The whole file. `code` is not indented, and may have many lines."""
        source, (start, end), indent = self.outline.source, self.span, self.indent
        if type(self.node.body) is cst.SimpleStatementSuite and "\n" in code:
            code, indent = f"\n{code}", f"{indent}    "
        return source.text[:start] + code.replace("\n", f"\n{indent}") + source.text[end:]


def bodies(source: Source) -> Iterator[Body]:
    """Of each function that is not inside another, leaving out overloads."""
    outline, index = Outline(source), 0
    while index < len(outline.places):
        place = outline.places[index]
        is_function = type(place.node) is cst.FunctionDef
        if is_function and "overload" not in (body := Body(outline, place)).decorators:
            yield body
        index = place.end if is_function else index + 1


def last_name(node: cst.CSTNode) -> str:
    """Of a name, an attribute, or what is called or subscripted."""
    if isinstance(node, cst.Call | cst.Subscript):
        return last_name(node.func if isinstance(node, cst.Call) else node.value)
    if isinstance(node, cst.Attribute):
        return node.attr.value
    return node.value if isinstance(node, cst.Name) else ""
