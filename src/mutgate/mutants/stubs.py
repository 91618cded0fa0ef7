"""Mutants that replace the whole body of a function."""

import ast
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator

import libcst as cst

from mutgate.mutants import constants
from mutgate.mutants.bodies import Body, bodies, last_name
from mutgate.mutants.model import Mutant, Site, Source, mutant_id
from mutgate.mutants.operators import ignored_code
from mutgate.project.config import Filters

_NOTHING, _NO_ITEMS = "return None", "return; yield"
_SAME_AS = {
    **dict.fromkeys(("", "pass", "...", "return"), _NOTHING),
    **dict.fromkeys(("return\nyield", "yield from ()", "yield from []", "if False:\n    yield"), _NO_ITEMS),
    "yield": "yield None",
    "return list()": "return []",
    "return dict()": "return {}",
    "return tuple()": "return ()",
    "return iter([])": "return iter(())",
    "return 0.0": "return 0",
    "return 1.0": "return 1",
}


def generate_stubs(source: Source) -> list[Mutant]:
    functions = list(bodies(source))
    if not functions:
        return []
    outline = functions[0].outline
    _, pragmas = ignored_code(outline, Filters())
    namesakes: Counter[str] = Counter()
    stubs = []
    for body in functions:
        namesakes[body.name] += 1
        (start, end), function = body.span, outline.function(body.place)
        suppressed = _is_suppressed(body, pragmas.no_mutate_lines, pragmas.ignore_node_lines)
        run = (each for each in body.statements if type(each) is not cst.FunctionDef)
        reach_line = next((outline.positions[each].start.line for each in run), function.line)
        stubs += [
            Mutant(
                id=mutant_id(source.path, "stub", body.name, namesakes[body.name], code),
                path=source.path,
                start=start,
                end=end,
                replacement=code,
                line=source.position(start)[0],
                operator="stub",
                site=Site.BODY,
                reach_line=reach_line,
                function=function,
                code=outline.digest(body.place),
                suppressed=suppressed,
            )
            for code in _stubs_of(body)
        ]
    return stubs


def _stubs_of(body: Body) -> list[str]:
    start, end = body.span
    real = _meaning(body.outline.source.text[start:end], body.indent) if body.statements else _NOTHING
    if real == _NOTHING:  # a placeholder: there is no behaviour to miss
        return []
    stubs: dict[str, str] = {}
    for code in _candidates(body):
        stubs.setdefault(_meaning(code), code)
    return [code for meaning, code in stubs.items() if meaning != real]


def _meaning(code: str, indent: str = "") -> str:
    """The same for two spellings of one body."""
    try:
        with warnings.catch_warnings(action="ignore"):
            block = ast.parse(f"if 1:\n{indent or ' '}{code}").body[0]
    except SyntaxError:  # newer than our Python, and so no stub
        return code
    assert isinstance(block, ast.If)
    text = "\n".join(ast.unparse(statement) for statement in block.body)
    return _SAME_AS.get(text, text)


def _candidates(body: Body) -> Iterator[str]:
    nodes, arguments = body.own_nodes, _arguments(body)
    yields = [node for node in nodes if isinstance(node, cst.Yield)]
    if yields:
        yield _NO_ITEMS
        items = [node.value for node in yields if node.value]
        yield from (f"yield {value}" for value in (*(arguments if items else ()), "None"))
        yield from (f"yield {value}" for value in _values(items, nodes))
        if items and not body.node.asynchronous:
            yield from (f"yield from {name}" for name in arguments)
        return
    returned = [node.value for node in nodes if isinstance(node, cst.Return) and node.value]
    returned = [value for value in returned if last_name(value) != "None"]
    yield _NOTHING
    if returned:  # otherwise nobody reads the result, and every stub is that one
        own = [name for name in ("self", "cls") if name in map(last_name, returned)]
        annotated = constants.for_annotation(body.node.returns.annotation) if body.node.returns else ()
        values = (*own, *arguments, *annotated, *_values(returned, nodes))
        yield from (f"return {value}" for value in values)


def _values(expressions: Iterable[cst.CSTNode], nodes: list[cst.CSTNode]) -> Iterator[str]:
    for expression in expressions:
        yield from constants.for_expression(expression, nodes)
        yield from constants.literal(expression)


def _arguments(body: Body) -> list[str]:
    declared = body.node.params
    in_order = (*declared.posonly_params, *declared.params, declared.star_arg, *declared.kwonly_params)
    names = [each.name.value for each in (*in_order, declared.star_kwarg) if isinstance(each, cst.Param)]
    is_bound = "." in body.name and "staticmethod" not in body.decorators
    return names[is_bound:]


def _is_suppressed(body: Body, lines: set[int], blocks: set[int]) -> bool:
    """Whether pragmas cover every statement."""
    outline = body.outline
    if not (lines or blocks):
        return False
    start = outline.source.position(body.span[0])[0]
    return all(
        outline.line(place) in lines or any(outline.line(up) in blocks for up in place.upwards() if up.parent)
        for place in outline.places[body.place.index : body.place.end]
        if isinstance(place.node, cst.BaseSmallStatement) and outline.line(place) >= start
    )
