"""The `messages` kind: prose that only reaches an exception, a warning, an `assert` or a help text."""

import builtins
import re
from functools import cache
from itertools import takewhile

import libcst as cst

from mutgate.mutants.edits import Change, Edit, parameter_of
from mutgate.mutants.noise.loggers import is_log_call
from mutgate.mutants.noise.names import Names, assigned_value, last_name
from mutgate.mutants.noise.text import has_effects, has_words, is_text, surrounding_text
from mutgate.mutants.outline import statement_of
from mutgate.mutants.places import Place
from mutgate.project.config import NoiseKind

_EXCEPTION_NAME = re.compile(r"_?[A-Z]\w*(Error|Exception|Warning)|Exception|Warning")
_CODE = re.compile(r"\w+([_.:-]\w+)+|[A-Z0-9]{2,}|[a-z]+[A-Z]\w*")
# Their argument is a result or an exit status.
_NOT_ERRORS = ("SystemExit", "StopIteration", "StopAsyncIteration")
_WARNING = ("warnings.warn", "warnings.warn_explicit", "warnings.deprecated")
_PROSE_KEYWORDS = ("message", "msg", "detail", "description", "reason", "hint")
_HELP = ("help", "help_text")
_STACK_LEVELS = ("stacklevel", 2)
_MESSAGE, _LOG = frozenset({NoiseKind.MESSAGES}), frozenset({NoiseKind.LOGGING})
_ELSEWHERE: frozenset[NoiseKind] = frozenset()


class Messages:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._following: set[Place] = set()
        self._is_prose = cache(self._holds_prose)

    def kinds(self, edit: Edit) -> frozenset[NoiseKind]:
        """Those that must be in force to skip the edit. Prose in a variable may be both raised and logged."""
        part = edit.part
        if self._is_stack_level(part):
            return _MESSAGE
        if edit.operator == "assignment.augmented" and isinstance(part.node, cst.AugAssign):
            part = self._names.outline.place_of(part.node.value)
        elif edit.change is Change.ALTERED and not isinstance(part.node, cst.SimpleString):
            return _ELSEWHERE
        kinds = (
            _ELSEWHERE
            if edit.shifts_arguments and not surrounding_text(self._names, part)
            else self._reached(part)
        )
        # A call inside an f-string is there for its text.
        is_literal = isinstance(part.node, cst.FormattedString | cst.ConcatenatedString) and kinds == _MESSAGE
        return _ELSEWHERE if kinds and not is_literal and has_effects(self._names, part) else kinds

    def holds(self, edit: Edit) -> bool:
        """Whether the part is a message, lies inside one, or is a statement that only puts one together."""
        node = edit.part.node
        if isinstance(node, cst.Assign | cst.AugAssign):
            return bool(self._reached(self._names.outline.place_of(node.value)))
        expressions = takewhile(lambda up: up is not statement_of(edit.part), edit.part.upwards())
        return any(isinstance(up.node, cst.BaseExpression) and self._is_message(up) for up in expressions)

    def _is_message(self, place: Place) -> bool:
        """Also the default of one, as in `raise Invalid(self.message or "...")`."""
        choice, call = place.parent, place.nearest(cst.Call)
        is_default = (
            choice and isinstance(choice.node, cst.BooleanOperation) and choice.node.right is place.node
        )
        if is_default and call and isinstance(call.node, cst.Call) and _makes_exception(call.node, call):
            return self._is_prose(place, needs_words=True)
        return bool(self._reached(place))

    def _is_stack_level(self, part: Place) -> bool:
        argument = part.nearest(cst.Arg)
        match argument and (argument.node, argument.parent_node):
            case cst.Arg() as given, cst.Call() as call if self._names.origin(call.func) == "warnings.warn":
                return parameter_of(given, call) in _STACK_LEVELS
        return False

    def _reached(self, place: Place) -> frozenset[NoiseKind]:
        """Empty unless the expression is part of a message and of nothing else."""
        while outer := surrounding_text(self._names, place):
            place = outer
        match place.parent_node:
            case cst.Assert(msg=message) if message is place.node:
                return _MESSAGE
            case cst.Arg() as argument if call := place.nearest(cst.Call, cst.ClassDef):
                return self._as_argument(place, argument, call)
        variable = self._names.receiver(place)
        return (
            self._through(variable) if variable and self._is_prose(place, needs_words=False) else _ELSEWHERE
        )

    def _through(self, variable: Place) -> frozenset[NoiseKind]:
        local = self._names.local(variable)
        if not local or not local[1]:
            return _ELSEWHERE
        first = local[0][0]
        if first in self._following:  # `text = text + "more"`
            return _MESSAGE
        self._following.add(first)
        reached = [self._reached(read) for read in local[1]]
        self._following.remove(first)
        return _ELSEWHERE.union(*reached) if all(reached) else _ELSEWHERE

    def _as_argument(self, value: Place, argument: cst.Arg, place: Place) -> frozenset[NoiseKind]:
        call = place.node
        if not isinstance(call, cst.Call) or argument.star:
            return _ELSEWHERE
        if is_log_call(self._names, call):
            return _LOG
        parameter, origin = parameter_of(argument, call), self._names.origin(call.func)
        if origin in _WARNING:
            is_message = parameter in (0, "message") and self._is_prose(value, needs_words=False)
        elif parameter in _HELP:
            is_message = self._is_prose(value, needs_words=True)
        elif not _makes_exception(call, place) or (argument.keyword and parameter not in _PROSE_KEYWORDS):
            is_message = False
        else:
            # Elsewhere a single word may be a code or a key.
            is_builtin = hasattr(builtins, origin) and origin != "KeyError" and len(call.args) == 1
            is_code = isinstance(value.node, cst.SimpleString) and _CODE.fullmatch(value.node.raw_value)
            is_free = (is_builtin or parameter in ("message", "msg")) and not is_code
            is_message = self._is_prose(value, needs_words=not is_free)
        return _MESSAGE if is_message else _ELSEWHERE

    def _holds_prose(self, place: Place, *, needs_words: bool) -> bool:
        names = self._names
        local = names.local(place)
        values = [assigned_value(each) for each in local[0]] if local else [place.node]
        texts = [names.outline.place_of(each) for each in values if each and is_text(names, each)]
        return bool(texts) and (not needs_words or any(has_words(names, each) for each in texts))


def _makes_exception(call: cst.Call, place: Place) -> bool:
    name = last_name(call.func)
    if name == "__init__" and (owner := place.nearest(cst.ClassDef)):
        definition = cst.ensure_type(owner.node, cst.ClassDef)
        classes = (definition.name, *(base.value for base in definition.bases))
        return any(_EXCEPTION_NAME.fullmatch(last_name(each)) for each in classes)
    is_raised = isinstance(place.parent_node, cst.Raise) and name.lstrip("_")[:1].isupper()
    return name not in _NOT_ERRORS and (
        is_raised or name == "add_note" or bool(_EXCEPTION_NAME.fullmatch(name))
    )
