"""Arguments that say what would be assumed without them."""

import ast

import libcst as cst

from mutgate.mutants.edits import Edit, is_positional, parameter_of
from mutgate.mutants.noise.names import Names, last_name
from mutgate.mutants.places import Place

UNKNOWN = object()
_Defaults = dict[str | int, object]
_CODEC: _Defaults = {"encoding": "utf-8", "errors": "strict", 1: "strict"}
_SPLIT: _Defaults = {"maxsplit": -1, 1: -1}
# A table, since the signatures that `inspect` can read differ between versions of Python.
_FUNCTIONS: dict[str, _Defaults] = {
    "open": {1: "r", "mode": "r", "buffering": -1, "encoding": None, "errors": None, "newline": None},
    "sorted": {"key": None, "reverse": False},
    "enumerate": {1: 0, "start": 0},
    "sum": {1: 0, "start": 0},
    "round": {1: None, "ndigits": None},
    "zip": {"strict": False},
    "print": {"sep": " ", "end": "\n", "file": None, "flush": False},
    "json.dumps": {"indent": None, "sort_keys": False, "ensure_ascii": True, "allow_nan": True},
    "os.getenv": {1: None, "default": None},
    "os.makedirs": {"exist_ok": False},
    "subprocess.run": {"check": False, "shell": False, "capture_output": False},
    "dataclasses.dataclass": {"init": True, "repr": True, "eq": True, "order": False, "frozen": False},
    "dataclasses.field": {"init": True, "repr": True, "compare": True},
    "functools.lru_cache": {"maxsize": 128, "typed": False},
}
_METHODS: dict[str, _Defaults] = {
    "get": {1: None},
    "setdefault": {1: None},
    "encode": _CODEC,
    "decode": _CODEC,
    "split": _SPLIT,
    "rsplit": _SPLIT,
    "sort": {"key": None, "reverse": False},
}


def drops_a_default(names: Names, edit: Edit) -> bool:
    call, argument, given = cst.ensure_type(edit.place.node, cst.Call), edit.argument, literal(edit.part.node)
    if not argument or given is UNKNOWN or any(each.star for each in call.args):
        return False
    parameter = parameter_of(argument, call)
    if names.origin(call.func) == "range":
        return (parameter, repr(given), len(call.args)) in ((0, "0", 2), (2, "1", 3))
    if edit.shifts_arguments:
        return False
    if declared := own_parameter(names, call, argument):
        default = literal(cst.ensure_type(declared.node, cst.Param).default)
    else:
        is_method = is_builtin_method(names, call)
        known = _METHODS.get(last_name(call.func)) if is_method else _FUNCTIONS.get(names.origin(call.func))
        default = (known or {}).get(parameter, UNKNOWN)
    return repr(default) == repr(given)


def is_builtin_method(names: Names, call: cst.Call) -> bool:
    """Taken to be one of str, list or dict, unless its receiver is imported or this module defines it."""
    if not isinstance(call.func, cst.Attribute) or names.bindings(call.func):
        return False
    receiver = call.func.value
    return last_name(receiver) not in ("self", "cls") and names.origin(receiver) in ("", "os.environ")


def own_parameter(names: Names, call: cst.Call, argument: cst.Arg) -> Place | None:
    """Where the call is of an undecorated function that this module defines once."""
    bindings = names.bindings(call.func) if isinstance(call.func, cst.Name) else []
    function = bindings[0].parent_node if len(bindings) == 1 else None
    if (
        not isinstance(function, cst.FunctionDef)
        or function.decorators
        or any(each.star for each in call.args)
    ):
        return None
    parameters, wanted = function.params, parameter_of(argument, call)
    if is_positional(argument):
        found = dict(enumerate([*parameters.posonly_params, *parameters.params])).get(int(wanted))
    else:
        named = (*parameters.params, *parameters.kwonly_params)
        found = next((each for each in named if each.name.value == wanted), None)
    return names.outline.place_of(found) if found else None


def literal(node: cst.CSTNode | None) -> object:
    """The value of a number, a string, True, False or None. Otherwise UNKNOWN."""
    match node:
        case cst.UnaryOperation(operator=cst.Minus(), expression=cst.Integer() as number):
            return -number.evaluated_value
        case cst.Integer() | cst.Float() | cst.SimpleString() | cst.Name("True" | "False" | "None"):
            return ast.literal_eval(node.value)
    return UNKNOWN
