"""mutgate's own operators, for the mistakes that mutmut's never make: a lost step, guard, wrapper or part."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import libcst as cst

from mutgate.mutants import logic_in_text
from mutgate.mutants.edits import ORDERINGS
from mutgate.mutants.noise.names import last_name
from mutgate.mutants.outline import Outline
from mutgate.mutants.places import Place

_JUMPS = (cst.Return, cst.Raise, cst.Break, cst.Continue)
# Each gives back much what it was given, so that a test which misses its loss still runs.
_LINKS = frozenset(
    """strip lstrip rstrip lower upper casefold title replace removeprefix removesuffix copy clone detach
    masked_fill clamp clip abs round filter filter_by exclude where distinct order_by limit offset dropna
    fillna drop_duplicates sort_values resolve expanduser astimezone normalize quantize""".split()  # noqa: SIM905
)
_WRAPPERS = frozenset(
    {"sorted", "reversed", "abs", "round", "copy", "deepcopy", "escape", "quote", "normpath"}
)
_PAIRS = [("min", "max"), ("any", "all"), ("argmin", "argmax"), ("floor", "ceil"), ("startswith", "endswith")]
_TWINS = {one: other for pair in _PAIRS for one, other in (pair, pair[::-1])}
_METHOD_TWINS = {**_TWINS, "sum": "mean", "mean": "sum"}
# Without one of these, the code either stops working at once, or differs in nothing that a test should pin.
_PLAIN_DECORATORS = re.compile(
    r"property|setter|deleter|(static|class|abstract)method|overload|override|final|wraps|dataclass|define"
    r"|(async)?contextmanager|(lru_)?cache(d\w*)?|memoi[sz]e\w*|runtime_checkable|no_type_check|n?jit|compile"
)
_LOCK = re.compile(r"(?i)(?<![a-z])r?lock|mutex|semaphore|[a-z]Lock")
_GUARDS = ("isinstance", "hasattr", "callable")


@dataclass(frozen=True, slots=True)
class Replacement:
    operator: str
    part: cst.CSTNode  # what is lost or different
    text: str
    span: tuple[int, int] | None = None  # in Outline.text, if it is not that of the node


def replacements(outline: Outline, place: Place) -> Iterator[Replacement]:
    if operator := _OPERATORS.get(type(place.node)):
        yield from operator(outline, place, place.node)


def _drop_call(_outline: Outline, _place: Place, node: cst.Expr) -> Iterator[Replacement]:
    call = node.value.expression if isinstance(node.value, cst.Await) else node.value
    if isinstance(call, cst.Call):
        yield Replacement("statement.drop", node.value, "pass")


def _drop_raise(_outline: Outline, _place: Place, node: cst.Raise | cst.Del) -> Iterator[Replacement]:
    if not isinstance(node, cst.Del) or isinstance(node.target, cst.Subscript | cst.Attribute):
        yield Replacement("statement.drop", node, "pass")


def _drop_return(outline: Outline, place: Place, node: cst.Return) -> Iterator[Replacement]:
    """At a function's end, the loss of a false value is no loss to a caller that tests it."""
    is_false = not node.value or last_name(node.value) in ("None", "False")
    if not ((is_false or _has_telling_mutants(node.value)) and _ends_function(place)):
        yield Replacement("statement.drop", node.value or node, "pass")


def _has_telling_mutants(value: cst.BaseExpression | None) -> bool:
    """Those of a comparison or of a sum with a number change its value, and cannot die by crashing."""
    if isinstance(value, cst.BinaryOperation):
        return any(isinstance(each, cst.BaseNumber) for each in (value.left, value.right))
    return isinstance(value, cst.Comparison)


def _ends_function(place: Place) -> bool:
    for up in place.upwards():
        holder = up.parent_node
        if isinstance(holder, cst.FunctionDef):
            return True
        body = getattr(holder, "body", None)
        is_followed = isinstance(body, list | tuple) and body[-1] is not up.node
        if is_followed or isinstance(holder, cst.For | cst.While):
            return False
    return False


def _drop_store(_outline: Outline, place: Place, node: cst.Assign) -> Iterator[Replacement]:
    """A constructor's store is there to be read, and mutmut's None in its place shows whether it is."""
    function = place.nearest(cst.FunctionDef)
    is_constructor = function and cst.ensure_type(function.node, cst.FunctionDef).name.value.endswith(
        "init__"
    )
    target = node.targets[0].target
    is_shared = isinstance(target, cst.Subscript) or (
        isinstance(target, cst.Attribute) and not is_constructor
    )
    if len(node.targets) == 1 and is_shared:
        yield Replacement("statement.drop", target, "pass")


def _drop_handler(_outline: Outline, place: Place, node: cst.Pass) -> Iterator[Replacement]:
    """Any other handler has statements, whose own mutants show whether it is tested."""
    holder = place.nearest(
        cst.ExceptHandler, cst.If, cst.Else, cst.For, cst.While, cst.FunctionDef, cst.ClassDef
    )
    if holder and isinstance(holder.node, cst.ExceptHandler):
        yield Replacement("handler.drop", holder.node, "raise")


def _drop_class(outline: Outline, place: Place, node: cst.Tuple) -> Iterator[Replacement]:
    if isinstance(place.parent_node, cst.ExceptHandler) and len(node.elements) > 1:
        for dropped in node.elements:
            kept = (outline.code(place, each.value) for each in node.elements if each is not dropped)
            yield Replacement("handler.class", dropped.value, ", ".join(kept))


def _force_if(outline: Outline, place: Place, node: cst.If) -> Iterator[Replacement]:
    """Where a side has statements of its own, no test that misses that side reaches them."""
    last = node.body.body[-1]
    last = last.body[-1] if isinstance(last, cst.SimpleStatementLine) else last
    subject = outline.code(place, _subject_of_type_check(node.test) or node.test)
    # A check of what the block hands on is there to prevent a crash, or to save work.
    if re.search(rf"(\(|\bin ){re.escape(subject)}[,):]", outline.text[slice(*outline.span(node.body))]):
        return
    if node.orelse is None and (not isinstance(last, _JUMPS) or _ends_function(place)):
        yield from _force(outline, place, node)


def _force(outline: Outline, _place: Place, node: cst.If | cst.CompIf) -> Iterator[Replacement]:
    """An `and` loses each operand in turn, and an ordering has its boundary, so both are left out."""
    test = node.test
    is_and = isinstance(test, cst.BooleanOperation) and isinstance(test.operator, cst.And)
    is_ordering = isinstance(test, cst.Comparison) and isinstance(test.comparisons[0].operator, ORDERINGS)
    binds = any(type(each.node) is cst.NamedExpr for each in outline.inside(outline.place_of(test)))
    if not (is_and or is_ordering or binds or last_name(test) in ("True", "TYPE_CHECKING")):
        yield Replacement("condition.true", test, "True", outline.span(test))


def _drop_operand(
    outline: Outline, place: Place, node: cst.BooleanOperation | cst.BinaryOperation
) -> Iterator[Replacement]:
    if not isinstance(node.operator, cst.And | cst.Or | cst.Multiply | cst.BitAnd):
        return
    for lost, kept in ((node.right, node.left), (node.left, node.right)):
        is_chain = lost is node.left and type(getattr(lost, "operator", None)) is type(node.operator)
        has_literal = isinstance(node, cst.BinaryOperation) and any(map(_is_literal, (lost, kept)))
        if not (is_chain or has_literal or _only_guards(outline, place, lost)):
            yield Replacement("operand.drop", lost, outline.code(place, kept))


def _is_literal(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.BaseNumber | cst.BaseString | cst.List | cst.Tuple)


def _only_guards(outline: Outline, place: Place, operand: cst.BaseExpression) -> bool:
    """As in `user is not None and user.is_staff`. A check of a type or size is most often defensive."""
    whole = next(up for up in place.upwards() if not isinstance(up.parent_node, cst.BooleanOperation))
    later = outline.text[outline.span(operand)[1] : outline.span(whole.node)[1]]
    subject = operand.expression if isinstance(operand, cst.UnaryOperation) else operand
    if isinstance(subject, cst.Call) and last_name(subject.func) in (*_GUARDS, "len"):
        return True
    return _mentions(later, outline.code(place, _subject_of_type_check(operand) or subject))


def _subject_of_type_check(test: cst.BaseExpression) -> cst.BaseExpression | None:
    match test:
        case cst.Comparison(left=left, comparisons=[cst.ComparisonTarget(comparator=cst.Name("None"))]):
            return left
        case cst.Call(func=cst.Name(name), args=[first, *_]) if name in _GUARDS:
            return first.value
        case cst.UnaryOperation(operator=cst.Not(), expression=inner):
            return _subject_of_type_check(inner)
    return None


def _mentions(text: str, code: str) -> bool:
    return bool(re.search(rf"(?<![\w.]){re.escape(code)}(?!\w)", text))


def _change_call(outline: Outline, place: Place, node: cst.Call) -> Iterator[Replacement]:
    name, is_value = last_name(node.func), not isinstance(place.parent_node, cst.Expr | cst.Decorator)
    is_method = isinstance(node.func, cst.Attribute)
    if twin := (_METHOD_TWINS if is_method else _TWINS).get(name):
        word = node.func.attr if isinstance(node.func, cst.Attribute) else node.func
        yield Replacement("call.twin", node.func, twin, outline.span(word))
    arguments = [each.value for each in node.args if not (each.star or each.keyword)]
    if (
        is_value
        and name in _WRAPPERS
        and len(arguments) == 1
        and not isinstance(arguments[0], cst.GeneratorExp)
    ):
        code, is_atom = (
            outline.code(place, arguments[0]),
            isinstance(arguments[0], cst.Name | cst.Attribute | cst.Call),
        )
        yield Replacement("link.drop", node.func, code if is_atom and "\n" not in code else f"({code})")
    elif is_value and isinstance(node.func, cst.Attribute) and name in _LINKS:
        yield Replacement("link.drop", node.func, outline.code(place, node.func.value))


def _drop_bound(outline: Outline, _place: Place, node: cst.Slice) -> Iterator[Replacement]:
    """mutmut moves a bound that is a number."""
    for bound in filter(None, (node.lower, node.upper)):
        if not any(isinstance(each.node, cst.BaseNumber) for each in outline.inside(outline.place_of(bound))):
            yield Replacement("slice.bound", bound, "None", outline.span(bound))


def _drop_decorator(outline: Outline, _place: Place, node: cst.Decorator) -> Iterator[Replacement]:
    called = node.decorator.func if isinstance(node.decorator, cst.Call) else node.decorator
    if not _PLAIN_DECORATORS.fullmatch(last_name(called)):
        yield Replacement("decorator.drop", node.decorator, "")


def _drop_with(outline: Outline, place: Place, node: cst.With) -> Iterator[Replacement]:
    """No ordinary test can show the loss of a lock."""
    header = (outline.span(node)[0], outline.text.index(":", outline.span(node.items[-1])[1]))
    for item in (each for each in node.items if not each.asname):
        kept = [outline.code(place, each).strip().rstrip(",") for each in node.items if each is not item]
        if not _LOCK.search(outline.code(place, item.item)):
            keyword = "async with" if node.asynchronous else "with"
            yield Replacement(
                "with.drop", item.item, f"{keyword} {', '.join(kept)}" if kept else "if True", header
            )


def _change_text(
    outline: Outline, place: Place, node: cst.FormattedString | cst.SimpleString
) -> Iterator[Replacement]:
    code = outline.text[slice(*outline.span(node))]
    for operator, text in logic_in_text.changes(place, code):
        yield Replacement(operator, node, text)


_OPERATORS: dict[type, Callable[[Outline, Place, Any], Iterator[Replacement]]] = {
    cst.Expr: _drop_call,
    cst.Raise: _drop_raise,
    cst.Del: _drop_raise,
    cst.Return: _drop_return,
    cst.Assign: _drop_store,
    cst.Pass: _drop_handler,
    cst.Tuple: _drop_class,
    cst.If: _force_if,
    cst.CompIf: _force,
    cst.BooleanOperation: _drop_operand,
    cst.BinaryOperation: _drop_operand,
    cst.Call: _change_call,
    cst.Slice: _drop_bound,
    cst.Decorator: _drop_decorator,
    cst.With: _drop_with,
    cst.FormattedString: _change_text,
    cst.SimpleString: _change_text,
}
