"""Makes every import of a project file run probed code."""

from __future__ import annotations

import _imp
import builtins
import marshal
import os
import sys
import threading
from _io import FileIO  # `open` may be a mock
from collections.abc import Callable, Iterator
from importlib.machinery import SourceFileLoader
from os import getcwd, stat  # bound now: a test may replace them in `os`
from os import open as open_descriptor
from os.path import dirname, isabs, join, normpath, realpath
from types import CodeType, FrameType
from typing import Any, NamedTuple

from .. import current
from ..coverage_map import ENTRY, LOADED, READ, STATEMENT, line_slot
from .probes import MAP_NAME, compile_probed, statement_starts

_CO_OPTIMIZED = 0x1  # set on functions, not on modules and class bodies
_IMPORT_MACHINERY = ("importlib", "_frozen_importlib", "_frozen_importlib_external", "pkgutil")
_COMPILER = f"{sys.hexversion}.{sys.implementation.name}.{sys.flags.optimize}"


class File(NamedTuple):
    offset: int
    lines: int
    is_source: bool

    def slot(self, line: int) -> int:
        return line_slot(self.offset, min(line, self.lines))  # a test may have added lines


def read_bytes(path: str) -> bytes:
    with FileIO(path) as file:
        return file.readall()


def read_source(path: str) -> bytes:
    """Without moving its access time, by which other programs' reads are seen."""
    with FileIO(open_descriptor(path, os.O_RDONLY | getattr(os, "O_NOATIME", 0))) as file:
        return file.readall()


_files: dict[str, tuple[int, int, bool]] = {}
# The code that each file was imported as, by offset; more than one if it was imported twice.
loaded: dict[int, list[CodeType]] = {}
_traced: dict[str, Callable[[FrameType, str, Any], Any]] = {}


def install() -> None:
    _files.update(marshal.loads(read_bytes(join(current.home, "files"))))
    setattr(builtins, MAP_NAME, current.coverage_map.slots)
    original = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        path = self.get_filename(fullname)
        file = find(path)
        # A loader with a compiler of its own keeps it, and its code is traced instead.
        if file is None or type(self).source_to_code is not SourceFileLoader.source_to_code:
            return original(self, fullname)
        current.coverage_map.slots[file.offset + LOADED] = ENTRY
        code = _code(path, file, is_test_module=_importer(sys._getframe(1)) == "_pytest")
        loaded.setdefault(file.offset, []).append(code)
        return code

    SourceFileLoader.get_code = get_code  # type: ignore[assignment,method-assign]


def _importer(frame: FrameType | None) -> str | None:
    """The package whose code imports."""
    while frame:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package not in _IMPORT_MACHINERY:
            return package
        frame = frame.f_back
    return None


def source_files() -> dict[str, File]:
    """Those whose mutants are being measured, by absolute path."""
    return {join(current.top, path): File(*entry) for path, entry in _files.items() if entry[2]}


def absolute(path: str) -> str:
    return normpath(path if isabs(path) else join(getcwd(), path))


def find(path: str) -> File | None:
    path = absolute(path)
    if not path.startswith(current.top):
        return None
    inside = len(current.top) + 1
    entry = _files.get(path[inside:]) or _files.get(realpath(path)[inside:])
    return File(*entry) if entry else None


def _code(path: str, file: File, *, is_test_module: bool) -> CodeType:
    if current.coverage_map.is_edited(file.offset):
        # Probing a file costs more than the tests. Without probes, all of the file counts as used.
        current.coverage_map.slots[file.offset + READ] = ENTRY
        return compile(read_bytes(path), path, "exec", dont_inherit=True)
    status = stat(path)
    # Beside the workers' homes, so that a file is compiled once for all of them.
    variant = f"{file.is_source:d}{is_test_module:d}"
    name = f"{file.offset}-{variant}-{status.st_mtime_ns}-{status.st_size}.{_COMPILER}"
    kept = join(dirname(current.home), "code", name)
    try:
        code: CodeType = marshal.loads(read_bytes(kept))
    except (OSError, EOFError, ValueError):  # not there, or its writer was killed
        code = _compile(path, file, is_test_module=is_test_module)
        with FileIO(kept, "w") as cache:
            cache.write(marshal.dumps(code))
    _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
    return code


def _compile(path: str, file: File, *, is_test_module: bool) -> CodeType:
    source = read_source(path)
    try:
        return compile_probed(
            source, path, file.slot, statements=file.is_source, is_test_module=is_test_module
        )
    except Exception as error:
        from .. import own_errors  # imported late, since every child process loads this file

        compile(source, path, "exec", dont_inherit=True)  # raises if the fault is the file's
        own_errors.report(error)
        raise


def notice_execution(code: CodeType) -> None:
    """Code that no import made has no probes: a script, or a file given to `exec`."""
    file = find(code.co_filename) if code.co_filename.endswith(".py") else None
    if file is None or any(code is known for known in loaded.get(file.offset, ())):
        return
    current.coverage_map.slots[file.offset + LOADED] = current.coverage_map.slots[file.offset + READ] = ENTRY
    if file.is_source and not current.coverage_map.is_edited(file.offset):
        _traced[code.co_filename] = _line_tracer(code.co_filename, file)
        if sys.gettrace() is None:
            sys.settrace(_trace_call)
            threading.settrace(_trace_call)


def _trace_call(frame: FrameType, event: str, argument: Any) -> Any:
    tracer = _traced.get(frame.f_code.co_filename)
    return tracer and tracer(frame, event, argument)


def _line_tracer(path: str, file: File) -> Callable[[FrameType, str, Any], Any]:
    source = read_source(path)
    starts, slot, slots = statement_starts(source), file.slot, current.coverage_map.slots
    lines = source.splitlines()

    def trace(frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line" and starts.get(frame.f_lineno):
            here = slot(starts[frame.f_lineno])
            slots[here] = slots[here] or STATEMENT
        elif event == "call" and frame.f_code.co_flags & _CO_OPTIMIZED and frame.f_code.co_name[0] != "<":
            slots[slot(def_line(lines, frame.f_code))] = ENTRY
        return trace

    return trace


def def_line(lines: list[bytes], code: CodeType) -> int:
    """A function's code begins at its first decorator."""
    onwards = range(code.co_firstlineno, len(lines) + 1)
    found = (line for line in onwards if lines[line - 1].lstrip().startswith((b"def", b"async")))
    return next(found, code.co_firstlineno)


def module_file(module: object) -> str | None:
    """Without waking a lazy module."""
    try:
        file = object.__getattribute__(module, "__dict__").get("__file__")
    except AttributeError:
        return None
    return file if isinstance(file, str) else None


def is_in_worktree(path: str | None) -> bool:
    return path is not None and path.startswith(current.top + os.sep)


def loaded_libraries() -> dict[str, str]:
    """The file of each imported module from outside the worktree, except mutgate's own."""
    files = {name: module_file(module) for name, module in sys.modules.copy().items()}
    others = ((name, file) for name, file in files.items() if file and "mutgate_worker" not in file)
    return {name: file for name, file in others if not is_in_worktree(file)}


def inner_code(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if type(constant) is CodeType]


def all_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in inner_code(code):
        yield from all_code(inner)
