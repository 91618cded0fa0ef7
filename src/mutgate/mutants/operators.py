"""mutmut's operators, pragmas and filters. The one importer of mutmut."""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import libcst as cst
from mutmut import configuration
from mutmut.mutation import mutators
from mutmut.mutation.file_mutation import MutationVisitor
from mutmut.mutation.pragma_handling import (
    IgnoredCode,
    PragmaParseError,
    PragmaVisitor,
    get_lines_ignored_by_pattern,
)
from mutmut.mutation.trampoline_templates import mangle_function_name
from mutmut.utils.format_utils import get_mutant_name

from mutgate.errors import CannotCheck
from mutgate.mutants.extended import Replacement, replacements
from mutgate.mutants.outline import Outline, qualified_name
from mutgate.mutants.places import Place
from mutgate.project.config import Filters, MutantSet

Operator = Callable[[Any], Iterable[cst.CSTNode]]
# mutmut offers every node to these two, which is most of its generation time. They act on few.
_ACTS_ON: dict[Operator, tuple[type, ...]] = {
    mutators.operator_keywords: tuple(mutators._keyword_mapping),
    mutators.operator_swap_op: (
        *(cst.BinaryOperation, cst.UnaryOperation, cst.BooleanOperation),
        *(cst.ComparisonTarget, cst.AugAssign),
    ),
}
# These two try a slow matcher on every call for each method.
_SWAPPED_METHODS: dict[Operator, dict[str, str]] = {
    mutators.operator_symmetric_string_methods_swap: dict(mutators.supported_symmetric_str_methods_swap),
    mutators.operator_unsymmetrical_string_methods_swap: dict(
        mutators.supported_unsymmetrical_str_methods_swap
    ),
}

_READ_AT_IMPORT = (cst.Decorator, cst.Annotation, cst.Param)
_OF_VALUES = ("number", "name", "string.wrap", "operator", "pattern.limit")
_PROSE = (
    "help",
    "description",
    "summary",
    "title",
    "doc",
    "metavar",
    "examples",
    "tags",
    "reason",
    "maxsize",
)


@dataclass(eq=False, slots=True)
class Mutation:
    place: Place
    operator: str
    node: cst.CSTNode
    own: Replacement | None = None  # if the operator is mutgate's, and then `node` is unchanged
    mutmut_name: str | None = None
    wanted: bool = False
    suppressed: bool = False


def find_mutations(
    outline: Outline, filters: Filters, mutant_set: MutantSet, places: Iterable[Place]
) -> list[Mutation]:
    """Every mutation that the operators offer there, with those of the chosen set marked as wanted."""
    offered = _offer(outline, filters, places, with_own=mutant_set is MutantSet.EXTENDED)
    by_pattern, by_pragma_too = ignored_code(outline, filters)
    stock = list(_allowed(outline, offered, by_pragma_too, MutantSet.STOCK))
    _give_mutmut_names(stock, outline.source.path)
    live = stock if mutant_set is MutantSet.STOCK else _allowed(outline, offered, by_pragma_too, mutant_set)
    for mutation in live:
        mutation.wanted = True
    if by_pragma_too != by_pattern:
        for mutation in _allowed(outline, offered, by_pattern, mutant_set):
            mutation.suppressed = not mutation.wanted
            mutation.wanted = True
    return [mutation for mutations in offered.values() for mutation in mutations]


@cache
def _operators_for(kind: type, disabled: tuple[str, ...]) -> list[tuple[str, Operator]]:
    return [
        (name, operator)
        for accepted, name, operator in mutators.mutation_operators
        if issubclass(kind, _ACTS_ON.get(operator, accepted))
        and not any(configuration._mutation_type_matches(prefix, name) for prefix in disabled)
    ]


def _offer(
    outline: Outline, filters: Filters, places: Iterable[Place], *, with_own: bool
) -> dict[int, list[Mutation]]:
    try:
        configuration._validate_mutation_types(list(filters.disabled_types))
    except ValueError as error:
        raise CannotCheck(f"{error}.", "Mend disable_mutation_types in mutmut's configuration.") from error
    offered: dict[int, list[Mutation]] = {}
    for place in places:
        for name, operator in _operators_for(type(place.node), filters.disabled_types):
            if _may_act(operator, name, place):
                for node in operator(place.node):
                    offered.setdefault(place.index, []).append(Mutation(place, name, node))
        for each in replacements(outline, place) if with_own else ():
            offered.setdefault(place.index, []).append(Mutation(place, each.operator, place.node, each))
    return offered


def _may_act(operator: Operator, name: str, place: Place) -> bool:
    if methods := _SWAPPED_METHODS.get(operator):
        called = cst.ensure_type(place.node, cst.Call).func
        return type(called) is cst.Attribute and called.attr.value in methods
    return not (type(place.node) is cst.UnaryOperation and name == "operator" and _in_pattern(place))


def _in_pattern(place: Place) -> bool:
    return any(isinstance(up.node, cst.MatchPattern) for up in place.upwards())


_configuring = threading.Lock()


def ignored_code(outline: Outline, filters: Filters) -> tuple[IgnoredCode, IgnoredCode]:
    # mutmut reads its settings from a global, which it would fill from the working directory.
    with _configuring:
        configuration._config = SimpleNamespace(do_not_mutate_patterns=filters.patterns)  # type: ignore[assignment]
        try:
            patterns = get_lines_ignored_by_pattern(outline.text)
        finally:
            configuration.reset_config()
    pragmas = PragmaVisitor(outline.source.path)
    if "no mutate" in outline.text:
        try:
            outline.wrapper.visit(pragmas)
        except PragmaParseError as error:
            raise CannotCheck(" ".join(str(error).split()) + ".", "Mend the pragma.") from error
    return (
        IgnoredCode(set(), set(), patterns),
        IgnoredCode(pragmas.no_mutate_lines, pragmas.ignore_node_lines, patterns),
    )


class _Rules(MutationVisitor):
    """mutmut's decisions about what to leave alone, asked one node at a time."""

    def __init__(self, outline: Outline, ignored: IgnoredCode, mutant_set: MutantSet) -> None:
        super().__init__([], ignored)
        self._positions = outline.positions
        self._stock, self._extended = mutant_set is MutantSet.STOCK, mutant_set is MutantSet.EXTENDED

    def get_metadata(self, key: Any, node: cst.CSTNode, default: Any = None) -> Any:
        return self._positions.get(node, default)

    def skips(self, node: cst.CSTNode) -> bool:
        if type(node) is cst.Import or type(node) is cst.ImportFrom:
            self._record_protocol_import(node)
        if type(node) is cst.FunctionDef and not self._stock:
            # mutmut's other reasons to skip a function are limits of its trampolines.
            names = [cst.helpers.get_full_name_for_node(each.decorator) or "" for each in node.decorators]
            is_overload = any(name.split(".")[-1] == "overload" for name in names)
            return is_overload or self._positions[node].start.line in self._ignored_node_lines
        if self._extended and type(node) in _READ_AT_IMPORT:
            return False
        return self._skip_node_and_children(node)

    def allows(self, mutation: Mutation) -> bool:
        node = mutation.place.node
        if self._stock and (mutation.own or _trampolined_function(mutation.place) is None):
            return False
        if self._extended and not _is_worth_it_at_import(mutation):
            return False
        if mutation.own:
            return (
                self._should_mutate_node(node)
                and self._positions[node].start.line not in self._ignored_pattern_lines
            )
        return self._should_mutate_node(node) and not self._removes_ignored_code(node, mutation.node)


def _is_worth_it_at_import(mutation: Mutation) -> bool:
    """Of a decorator, and of a call in an annotation, the values count. mutmut leaves all of these alone."""
    place = mutation.place
    if not (holder := place.nearest(cst.Annotation, cst.Decorator)):
        return True
    argument = place.nearest(cst.Arg)
    keyword = argument and cst.ensure_type(argument.node, cst.Arg).keyword
    is_value = argument and argument.index > holder.index and not (keyword and keyword.value in _PROSE)
    return bool(is_value) and mutation.operator in _OF_VALUES


def _allowed(
    outline: Outline, offered: dict[int, list[Mutation]], ignored: IgnoredCode, mutant_set: MutantSet
) -> Iterator[Mutation]:
    rules = _Rules(outline, ignored, mutant_set)
    index = 0
    while index < len(outline.places):
        place = outline.places[index]
        if rules.skips(place.node):
            index = place.end
        else:
            yield from filter(rules.allows, offered.get(index, ()))
            index += 1


def _trampolined_function(place: Place) -> Place | None:
    """mutmut keeps only mutations in top-level functions and in methods of top-level classes."""
    downwards = list(place.upwards())[::-1]
    kinds = [type(each.node) for each in downwards[1:4]]
    if kinds[:1] == [cst.FunctionDef]:
        return downwards[1]
    return downwards[3] if kinds == [cst.ClassDef, cst.IndentedBlock, cst.FunctionDef] else None


def _give_mutmut_names(stock: list[Mutation], path: str) -> None:
    numbers: dict[int, int] = {}
    for mutation in stock:
        function = _trampolined_function(mutation.place)
        assert function
        number = numbers[function.index] = numbers.get(function.index, 0) + 1
        owner, _, name = qualified_name(function).rpartition(".")
        mangled = mangle_function_name(name=name, class_name=owner or None)
        mutation.mutmut_name = get_mutant_name(Path(path), f"{mangled}__mutmut_{number}")
