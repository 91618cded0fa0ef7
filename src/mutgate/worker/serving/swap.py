"""Putting an edited function's code into the function objects that already exist."""

from __future__ import annotations
import __future__

import ast
import gc
import types
import warnings
from collections import defaultdict
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any
from weakref import WeakSet

from ..probing import loader
from ..probing.loader import all_code, inner_code
from ..protocol import FunctionEdit

_KIND_FLAGS = 0x20 | 0x80 | 0x200  # generator, coroutine, asynchronous generator
_SUSPENDED = {
    id(types.GeneratorType): "gi_code",
    id(types.CoroutineType): "cr_code",
    id(types.AsyncGeneratorType): "ag_code",
}
_Definition = ast.FunctionDef | ast.AsyncFunctionDef


class CannotSwap(Exception):
    """Only a new import would give what the edit on disk gives."""


class LiveCode:
    """An index of the project's function objects. It holds them weakly, so tests see them go as usual."""

    def __init__(self) -> None:
        self._functions: dict[int, WeakSet[FunctionType]] = defaultdict(WeakSet)  # by the id of their code
        # Copied functions and started generators, whose code no swap reaches: by file and first line.
        self._out_of_reach: dict[tuple[str, int], WeakSet[Any]] = defaultdict(WeakSet)
        self._definitions: dict[tuple[int, str, int], list[CodeType]] = defaultdict(list)
        self._imported: set[int] = set()  # ids of code
        gc.unfreeze()
        self.add_new_objects()

    def add_new_objects(self) -> None:
        """Those made since the collector was last frozen."""
        for offset, modules in loader.loaded.items():
            new = [module for module in modules if id(module) not in self._imported]
            for code in (inner for module in new for inner in all_code(module)):
                self._imported.add(id(code))
                self._definitions[offset, code.co_name, code.co_firstlineno].append(code)
        gc.collect()
        for thing in gc.get_objects():
            if type(thing) is FunctionType and loader.is_in_worktree(str(thing.__globals__.get("__file__"))):
                code = thing.__code__
                if id(code) in self._imported:
                    self._functions[id(code)].add(thing)
                else:
                    self._out_of_reach[code.co_filename, code.co_firstlineno].add(thing)
            elif attribute := _SUSPENDED.get(id(type(thing))):
                code = getattr(thing, attribute)
                self._out_of_reach[code.co_filename, code.co_firstlineno].add(thing)
        gc.freeze()

    def swap(self, edit: FunctionEdit) -> None:
        *classes, short_name = edit.name.split(".")
        originals = self._definitions.get((edit.file, short_name, edit.first_line), [])
        if not originals and edit.file in loader.loaded:
            raise CannotSwap("the function's code was not found")
        changes: list[tuple[FunctionType, str, Any]] = []
        for original in originals:
            if any(
                self._out_of_reach.get((code.co_filename, code.co_firstlineno)) for code in all_code(original)
            ):
                raise CannotSwap("the function's code is copied or already running")
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("error")
                    changes += self._changes(
                        original, _parse(edit.text, edit.first_line), classes, edit.defaults
                    )
            except (SyntaxError, Warning) as error:
                raise CannotSwap("the edit does not compile cleanly") from error
        for function, attribute, value in changes:
            setattr(function, attribute, value)

    def _changes(
        self, original: CodeType, definition: _Definition, classes: list[str], defaults: bool
    ) -> Iterator[tuple[FunctionType, str, Any]]:
        pairs = list(self._pairs(original, _compile(definition, classes, original)))
        if shrunk := [(old, new) for old, new in pairs if old.co_freevars != new.co_freevars]:
            _keep_closures(definition, shrunk)
            pairs = list(self._pairs(original, _compile(definition, classes, original)))
        for old, new in pairs:
            if old.co_freevars != new.co_freevars or (old.co_flags ^ new.co_flags) & _KIND_FLAGS:
                raise CannotSwap("the edit changes the function's closure or kind")
            for function in self._functions[id(old)]:
                yield function, "__code__", new
                if defaults and old is original:
                    yield from _default_changes(function, definition.args)

    def _pairs(self, old: CodeType, new: CodeType) -> Iterator[tuple[CodeType, CodeType]]:
        """Old code that a function holds, with its edited twin. Closures outlive their maker."""
        if self._functions.get(id(old)):
            yield old, new
        for name in {code.co_name for code in inner_code(old)}:
            olds, news = (
                [code for code in inner_code(outer) if code.co_name == name] for outer in (old, new)
            )
            if len(olds) == len(news):
                for pair in zip(olds, news, strict=True):
                    yield from self._pairs(*pair)
            elif any(self._functions.get(id(code)) for inner in olds for code in all_code(inner)):
                raise CannotSwap("the edit removes a function that exists already")


def _parse(text: str, first_line: int) -> _Definition:
    if text[0] in " \t":
        block: Any = ast.parse("\n" * (first_line - 2) + "if 1:\n" + text).body[0]
    else:
        block = ast.parse("\n" * (first_line - 1) + text)
    definition: _Definition = block.body[0]
    return definition


def _compile(definition: _Definition, classes: list[str], original: CodeType) -> CodeType:
    """Inside its classes, for `super()`, private names and `__qualname__`."""
    statement: ast.stmt = definition
    for name in reversed(classes):
        holder: Any = ast.parse(f"class {name}: pass").body[0]
        holder.body = [statement]
        statement = holder
    flags = original.co_flags & __future__.annotations.compiler_flag
    module = compile(ast.Module([statement], []), original.co_filename, "exec", flags, dont_inherit=True)
    identity = (original.co_name, original.co_firstlineno)
    return next(code for code in all_code(module) if (code.co_name, code.co_firstlineno) == identity)


def _keep_closures(definition: _Definition, pairs: list[tuple[CodeType, CodeType]]) -> None:
    """A function's closure is fixed, so a variable that the edit dropped gets a mention that never runs."""
    wanted = {(new.co_name, new.co_firstlineno): old.co_freevars for old, new in pairs}
    for node in ast.walk(definition):
        if isinstance(node, _Definition):
            first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            if names := wanted.get((node.name, first_line)):
                mention = ast.parse(f"if 0: {', '.join(names)}")
                node.body += ast.increment_lineno(mention, (node.end_lineno or first_line) - 1).body


def _default_changes(
    function: FunctionType, arguments: ast.arguments
) -> Iterator[tuple[FunctionType, str, Any]]:
    def value(node: ast.expr | None, present: Any) -> Any:
        return node.value if isinstance(node, ast.Constant) else present

    if function.__defaults__:
        yield function, "__defaults__", tuple(map(value, arguments.defaults, function.__defaults__))
    if present := function.__kwdefaults__:
        values = map(value, filter(None, arguments.kw_defaults), present.values())
        yield function, "__kwdefaults__", dict(zip(present, values, strict=True))
