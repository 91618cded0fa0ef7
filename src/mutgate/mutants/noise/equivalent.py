"""The `equivalent` kind: edits that provably change nothing."""

import codecs
import contextlib
import re
import warnings

import libcst as cst

from mutgate.mutants.edits import ORDERINGS, Change, Edit, parameter_of
from mutgate.mutants.noise.defaults import UNKNOWN, drops_a_default, is_builtin_method, literal, own_parameter
from mutgate.mutants.noise.names import Names, last_name
from mutgate.mutants.outline import statement_of
from mutgate.mutants.places import Place
from mutgate.mutants.sql import is_sql

# Where each function or method takes a codec's name, besides `encoding=`.
_CODEC_FUNCTIONS = {"str": 1, "bytes": 1, "bytearray": 1, "open": 3, "io.open": 3, "io.TextIOWrapper": 1}
_CODEC_FUNCTIONS |= {"codecs.encode": 1, "codecs.decode": 1, "codecs.lookup": 0, "codecs.open": 2}
_CODEC_METHODS = {"encode": 0, "decode": 0, "read_text": 0, "write_text": 1, "open": 2}
_USUAL_HEADER = re.compile(
    r"(X|Content|Accept|Cache|If|Access-Control)(-[A-Z][A-Za-z]*)+|User-Agent|Retry-After"
)
_FOLDED = (cst.BinaryOperation, cst.UnaryOperation)
_MOST_FOLDED_NODES = 40
_BLOCKS = (cst.IndentedBlock, cst.SimpleStatementSuite, cst.SimpleStatementLine)
_JUMPS = (cst.Return, cst.Raise, cst.Break, cst.Continue)


def is_equivalent(names: Names, edit: Edit) -> bool:
    if edit.change is Change.ALTERED and is_never_run(edit):
        return True
    if edit.change is Change.DROPPED:
        return drops_a_default(names, edit) or _splits_enough(names, edit)
    if edit.change is Change.REPLACED:
        return _stays_false(names, edit)
    if edit.operator in ("string.lower", "string.upper") and _ignores_case(names, edit.part):
        return True
    if isinstance(edit.part.node, cst.Break):
        return _ends_function(edit.part)
    return _is_equal_case_taken(edit) or _splits_enough(names, edit) or _folds_to_the_same(names, edit)


def is_never_run(edit: Edit) -> bool:
    """The compiler leaves out such code. A `yield` or `:=` there still changes what the function is."""
    statement = statement_of(edit.part)
    if isinstance(edit.part.node, cst.Break):
        return False
    if isinstance(statement.node, cst.Expr) and literal(statement.node.value) is not UNKNOWN:
        return not _may_be_docstring(statement)
    for up in statement.upwards():
        match up.parent_node:
            case cst.If(test=test, body=body) | cst.While(test=test, body=body) if body is up.node:
                if not literal(test):
                    return True
    line = statement.parent if isinstance(statement.parent_node, cst.SimpleStatementLine) else statement
    match line and line.parent_node:
        case cst.IndentedBlock(body=[*_, cst.SimpleStatementLine(body=[jump]), last]) if line:
            return last is line.node and isinstance(jump, _JUMPS)
    return False


def _may_be_docstring(statement: Place) -> bool:
    block = statement.nearest(cst.IndentedBlock, cst.SimpleStatementSuite, cst.Module)
    return block is None or statement.index <= block.index + 2


def _ignores_case(names: Names, string: Place) -> bool:
    argument, place, text = string.parent_node, string.nearest(cst.Call), literal(string.node)
    if _is_sql_without_words(names, string) or _is_header_name(names, string):
        return True
    if not (isinstance(argument, cst.Arg) and place and isinstance(call := place.node, cst.Call)):
        return False
    origin = names.origin(call.func)
    if origin == "float":
        return True
    is_method = is_builtin_method(names, call)
    position = _CODEC_METHODS.get(last_name(call.func)) if is_method else _CODEC_FUNCTIONS.get(origin)
    if (
        position is not None
        and parameter_of(argument, call) in (position, "encoding")
        and isinstance(text, str)
    ):
        with contextlib.suppress(LookupError, ValueError):
            return bool(codecs.lookup(text))
    return False


def _is_sql_without_words(names: Names, string: Place) -> bool:
    """SQL ignores case, except in quoted text, and in the names that rows are later read by."""
    whole = next(up for up in string.upwards() if not isinstance(up.parent_node, cst.ConcatenatedString))
    parts = (each.node for each in names.outline.inside(whole) if isinstance(each.node, cst.SimpleString))
    text = literal(string.node)
    has_words = isinstance(text, str) and re.search(r"""'[^']*[^\W\d_][^']*'|"[^"]+\"""", text)
    return is_sql(f'"{"".join(each.raw_value for each in parts)}') and not has_words


def _is_header_name(names: Names, string: Place) -> bool:
    """HTTP ignores its case. It must be a key with a usual name, or in a statement about headers."""
    text, holder = literal(string.node), string.parent_node
    call = string.parent.parent_node if string.parent else None
    is_key = isinstance(holder, cst.Index | cst.Comparison) or getattr(holder, "key", None) is string.node
    is_key |= isinstance(call, cst.Call) and bool(call.args) and call.args[0] is holder
    if not (is_key and isinstance(text, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9-]*", text)):
        return False
    owners = (last_name(each.node) for each in _header_context(names, string))
    return bool(_USUAL_HEADER.fullmatch(text)) or any("headers" in each.lower() for each in owners)


def _header_context(names: Names, string: Place) -> list[Place]:
    """The subscript, call or comparison that the key is in, or what stands around its dictionary."""
    near = string.nearest(cst.Subscript, cst.Call, cst.Comparison, cst.Dict) or string
    if not (type(near.node) is cst.Dict and near.parent):
        return names.outline.inside(near)
    places = names.outline.places
    return places[near.parent.index : near.index] + places[near.end : near.parent.end]


def _stays_false(names: Names, edit: Edit) -> bool:
    """One false value for another, in a variable that is only ever tested for truth."""
    if literal(edit.part.node):
        return False
    variable = names.receiver(edit.part)
    if edit.argument and isinstance(call := edit.place.node, cst.Call):
        parameter = own_parameter(names, call, edit.argument)
        variable = parameter and names.outline.place_of(cst.ensure_type(parameter.node, cst.Param).name)
    local = variable and names.local(variable)
    if not local or any(isinstance(binding.parent_node, cst.AugAssign) for binding in local[0]):
        return False
    return all(map(_is_only_tested, local[1]))


def _is_only_tested(read: Place) -> bool:
    while read.parent and isinstance(read.parent.node, cst.BooleanOperation):
        read = read.parent
    match read.parent_node:
        case cst.UnaryOperation(operator=cst.Not()):
            return True
    return getattr(read.parent_node, "test", None) is read.node


def _is_equal_case_taken(edit: Edit) -> bool:
    """`>` is `>=` in an `elif` that follows a test of the same name and number for equality."""
    branch, test = edit.part.parent, edit.part.node
    match test:
        case cst.Comparison(
            left=cst.Name(), comparisons=[cst.ComparisonTarget(comparator=cst.Integer()) as target]
        ):
            is_ordering = edit.operator == "operator" and isinstance(target.operator, ORDERINGS)
            equality = test.with_changes(comparisons=[target.with_changes(operator=cst.Equal())])
        case _:
            return False
    while (
        is_ordering
        and branch
        and isinstance(earlier := branch.parent_node, cst.If)
        and earlier.orelse is branch.node
    ):
        if earlier.test.deep_equals(equality):
            return True
        branch = branch.parent
    return False


def _ends_function(jump: Place) -> bool:
    """`break` is `return` where nothing follows the loop."""
    place = jump.nearest(cst.For, cst.While)
    while place and place.parent:
        holder = place.parent.node
        if isinstance(holder, cst.FunctionDef):
            return True
        is_last = isinstance(holder, _BLOCKS) and holder.body[-1] is place.node
        if not (is_last or isinstance(holder, cst.If | cst.Else | cst.With)):
            return False
        place = place.parent
    return False


def _splits_enough(names: Names, edit: Edit) -> bool:
    """`text.split(separator, 1)[0]` is the same with more splits, as is the last part of `rsplit`."""
    argument, place = edit.part.parent_node, edit.part.nearest(cst.Call)
    if not (isinstance(argument, cst.Arg) and place and isinstance(call := place.node, cst.Call)):
        return False
    match place.parent_node:
        case cst.Subscript(slice=[cst.SubscriptElement(slice=cst.Index(value=index))]):
            is_outer_part = (last_name(call.func), literal(index)) in (("split", 0), ("rsplit", -1))
            is_count = parameter_of(argument, call) in (1, "maxsplit") and isinstance(
                edit.part.node, cst.Integer
            )
            return (
                is_outer_part
                and is_count
                and bool(literal(edit.part.node))
                and is_builtin_method(names, call)
            )
    return False


def _folds_to_the_same(names: Names, edit: Edit) -> bool:
    """Arithmetic on literals, which the compiler works out."""
    outline, whole = names.outline, None
    for up in edit.place.upwards():
        if up.end - up.index > _MOST_FOLDED_NODES or (
            up is not edit.place and not isinstance(up.node, _FOLDED)
        ):
            break
        if not all(
            isinstance(each.node, (*_FOLDED, cst.BaseNumber, cst.BaseBinaryOp, cst.BaseUnaryOp))
            for each in outline.inside(up)
        ):
            break
        whole = up if isinstance(up.node, _FOLDED) else None
    if not whole:
        return False
    edited = whole.node.deep_replace(edit.place.node, edit.new)
    with warnings.catch_warnings(action="ignore"):
        before, after = (
            compile(f"({outline.code(whole, node)})", "", "eval") for node in (whole.node, edited)
        )
    return (before.co_code, repr(before.co_consts)) == (after.co_code, repr(after.co_consts))
