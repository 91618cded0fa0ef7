"""The `logging` kind: the arguments of calls on a real logger."""

import libcst as cst
from libcst.helpers import get_full_name_for_node

from mutgate.mutants.edits import Change, Edit
from mutgate.mutants.noise.names import Names, assigned_value, last_name
from mutgate.mutants.noise.text import builds_text, has_effects
from mutgate.mutants.outline import statement_of
from mutgate.mutants.places import Place
from mutgate.project.scopes import dotted

_LEVELS = frozenset({"debug", "info", "warning", "warn", "error", "exception", "critical", "fatal", "log"})
_METHODS = _LEVELS | {"trace", "success"}  # loguru's
_LOGGERS = frozenset({"logging", "logging.root", "loguru.logger", "flask.current_app.logger"})
_CLASSES = frozenset({"logging.Logger", "logging.LoggerAdapter"})
_FACTORIES = _CLASSES | {
    *("logging.getLogger", "structlog.get_logger", "structlog.getLogger", "structlog.stdlib.get_logger"),
    "celery.utils.log.get_task_logger",
}
_DERIVING = frozenset({"getChild", "bind", "opt"})
_MOST_ALIASES = 4


def is_logging(names: Names, edit: Edit) -> bool:
    part = edit.part
    if edit.change is Change.REPLACED and isinstance(part.node, cst.Call) and not edit.argument:
        return names.origin(part.node.func) in _FACTORIES and not part.nearest(cst.FunctionDef)
    statement = statement_of(part)
    for up in part.upwards():
        if up is statement or isinstance(up.node, cst.NamedExpr | cst.Await | cst.Yield | cst.Lambda):
            return False
        if isinstance(up.node, cst.Arg) and isinstance(call := up.parent_node, cst.Call):
            # In a function, the logger's name may be part of what it returns or configures.
            is_set_up = names.origin(call.func) in _FACTORIES - _CLASSES and not up.nearest(cst.FunctionDef)
            if is_set_up or is_log_call(names, call):
                return not has_effects(names, _no_longer_run(edit))
            if not builds_text(names, call):
                return False
    return False


def is_in_logging(names: Names, edit: Edit) -> bool:
    """Whether the part is in a log call, or is a statement or condition that only serves one."""
    statement = statement_of(edit.part)
    calls = (up.node for up in edit.part.upwards() if isinstance(up.node, cst.Call))
    return any(is_log_call(names, call) for call in calls) or _only_logs(names, statement.node)


def _only_logs(names: Names, node: cst.CSTNode) -> bool:
    match node:
        case cst.Expr(value=cst.Call() as call):
            return is_log_call(names, call)
        case cst.Assign(value=cst.Call(func=function)):
            return names.origin(function) in _FACTORIES
        case cst.If(body=body, orelse=orelse):
            return _only_logs(names, body) and (orelse is None or _only_logs(names, orelse))
        case cst.Else(body=body):
            return _only_logs(names, body)
        case (
            cst.IndentedBlock(body=inside)
            | cst.SimpleStatementLine(body=inside)
            | cst.SimpleStatementSuite(body=inside)
        ):
            return all(_only_logs(names, each) for each in inside)
    return False


def _is_named(names: Names, node: cst.CSTNode) -> bool:
    """By `loggers`: as it is written, as it is imported, or as this module defines it."""
    if not names.loggers or not isinstance(node, cst.Name | cst.Attribute):
        return False
    written, origin = get_full_name_for_node(node) or "", names.origin(node).lstrip(".")
    own = f"{dotted(names.outline.source.path).removesuffix('.__init__')}.{written}"
    is_relative = names.origin(node).startswith(".")
    return any(
        f".{each}".endswith(f".{name}") or (is_relative and name.endswith(f".{origin}"))
        for name in names.loggers
        for each in (own, origin)
    )


def _no_longer_run(edit: Edit) -> Place:
    """An edited condition decides what else runs."""
    return edit.part.nearest(cst.IfExp, cst.BooleanOperation, cst.CompFor) or edit.part


def is_log_call(names: Names, call: cst.Call) -> bool:
    function = call.func
    if _is_named(names, function):
        return True
    if isinstance(function, cst.Attribute):
        return function.attr.value in _METHODS and _is_logger(names, function.value, _MOST_ALIASES)
    module, _, name = names.origin(function).partition(".")
    return module == "logging" and name in _LEVELS


def _is_logger(names: Names, node: cst.CSTNode | None, depth: int) -> bool:
    if node is None or not depth:
        return False
    if isinstance(node, cst.Call):
        if isinstance(node.func, cst.Attribute) and last_name(node.func) in _DERIVING:
            return _is_logger(names, node.func.value, depth - 1)
        return names.origin(node.func) in _FACTORIES
    if isinstance(node, cst.BooleanOperation):  # `given or logging.getLogger()`
        return isinstance(node.operator, cst.Or) and _is_logger(names, node.right, depth - 1)
    if names.origin(node) in _LOGGERS or _is_named(names, node):
        return True
    if isinstance(node, cst.Attribute) and last_name(node.value) not in ("self", "cls"):
        return False
    local = names.local(names.outline.place_of(node))
    bindings = local[0] if local else names.bindings(node)
    return bool(bindings) and all(
        _is_declared(names, each) or _is_logger(names, assigned_value(each), depth - 1) for each in bindings
    )


def _is_declared(names: Names, binding: Place) -> bool:
    annotation: cst.Annotation | None = getattr(binding.parent_node, "annotation", None)
    declared = annotation and annotation.annotation
    if isinstance(declared, cst.BinaryOperation) and last_name(declared.right) == "None":
        declared = declared.left
    if isinstance(declared, cst.SimpleString):
        return declared.raw_value in _CLASSES
    return declared is not None and names.origin(declared) in _CLASSES
