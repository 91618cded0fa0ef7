"""The messages between mutgate and the tests that it runs in the project's interpreter.

Both ends import this file, so mypy checks both. Messages travel as lines of JSON, since the two
ends may be different versions of Python. Tests are numbered in the order of the coverage run.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from .coverage_map import NO_TEST
from .node_id import NodeId

# The stages of pytest's start-up at which a process can be forked, earliest first.
Stage = Literal["start", "conftests", "collection"]

_MEMORY = re.compile(r"(?i)memory|alloc|exhausted|cublas|cudnn|cuda error")
_TYPES: dict[str, type[Message]] = {}
_TYPE_KEY = "$"


class Message:
    def __init_subclass__(cls) -> None:
        _TYPES[cls.__name__] = cls


Expected = TypeVar("Expected", bound=Message)


def _as_object(message: Message) -> dict[str, Any]:
    return {_TYPE_KEY: [type(message).__name__, vars(message)]}


def _from_object(found: dict[str, Any]) -> object:
    tagged = found.get(_TYPE_KEY)
    return _TYPES[tagged[0]](**tagged[1]) if type(tagged) is list else found


# Made now, since a test may replace the functions of `json`.
_encode = json.JSONEncoder(default=_as_object).encode
_decode = json.JSONDecoder(object_hook=_from_object).decode


def encode(message: Message) -> bytes:
    return _encode(message).encode() + b"\n"


def decode(line: bytes, expected: type[Expected]) -> Expected:
    message = _decode(line.decode())
    if not isinstance(message, expected):
        raise TypeError(f"expected {expected.__name__}, received {type(message).__name__}")
    return message


# To the worker


@dataclass(frozen=True)
class SuiteSettings(Message):
    """How to start pytest, and what the coverage run found."""

    arguments: Sequence[str]
    gpu_marker: str | None
    leave_out_gpu: bool
    only: Sequence[str] = ()  # if any: only these files, or functions as `file::name`
    keys: Sequence[str] = ()  # of the tests, by number
    unseeded: Sequence[int] = ()  # tests for which `random` must not be seeded
    patterns: Sequence[tuple[str, int]] = ()  # regular expressions to compile in advance, with their flags
    fork_stage: Stage = "start"  # of the fresh route


@dataclass(frozen=True)
class FunctionEdit(Message):
    """The edited text of one outermost function."""

    file: int  # its offset in the coverage map
    name: str  # with its classes
    first_line: int
    text: str
    defaults: bool  # the edit is to a default value


@dataclass(frozen=True)
class Preload(Message):
    modules: Sequence[str]


@dataclass(frozen=True)
class Advance(Message):
    """Tests for the swap server itself to run, unedited, so that later forks inherit their state."""

    tests: Sequence[int]
    next_test: int
    fixtures: Sequence[str]  # wide ones of the next test, to set up afterwards


@dataclass(frozen=True)
class PytestRequest(Message):
    """Tests to run."""

    tests: Sequence[int] | None = None  # None: all, in pytest's order
    tolerate: Sequence[int] = ()  # their failures do not count
    most_failures: int | None = 1  # that end the run
    repeat: int = NO_TEST  # if this test fails, run it once more in the same process
    before: Sequence[int] = ()  # to run first, only for the state that they leave
    record: bool = False
    explain: bool = False  # print tracebacks
    largest_file: int | None = None
    swap: FunctionEdit | None = None


# From the worker


@dataclass(frozen=True)
class Reply(Message):
    """A server's answer to any message."""

    refused: str | None = None  # why it cannot fork
    test: int = NO_TEST  # of an Advance, after which it can no longer fork
    exit_code: int | None = None  # of the child


@dataclass(frozen=True)
class Origin(Message):
    """Of a test's failure."""

    is_check: bool = False  # of the test's own, where anything else is a crash
    is_in_product: bool = False  # or in a library that it called
    lines: Sequence[tuple[str, int]] = ()  # of test code, each with its file, outermost first


@dataclass(frozen=True)
class Failure(Message):
    test: int
    name: str  # pytest's id for the test, or for what did not collect
    origin: Origin = Origin()
    may_lack_memory: bool = False  # on a device, which another worker may have filled


def speaks_of_memory(error: BaseException) -> bool:
    texts = (type(error).__name__, *(each for each in error.args if type(each) is str))
    return any(map(_MEMORY.search, texts))


@dataclass(frozen=True)
class Skip(Message):
    test: int
    name: str
    reason: str


def skip_reason(report: Any) -> str:
    """Of one of pytest's reports."""
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr
    return str(reason).removeprefix("Skipped: ")


@dataclass
class RecordedTest(Message):
    key: str  # FILE::FUNCTION#CASE. It is the same in every process, which pytest's id need not be.
    id: str
    seconds: float  # without its wide fixtures: those of class, module, package or session scope
    slots: int  # an index into Recording.slot_sets
    fixtures: Sequence[str] = ()  # the wide ones, in the order of their set-up
    is_function: bool = True  # a doctest is not, and what it reads is not in any function
    skipped: bool = False
    failed: bool = False
    draws: bool = False  # from `random`
    waits: int = 0  # how often, for anything: a timer, a thread, a process or a server
    blocks_fork: bool = False  # it leaves a thread or a connection, which a fork would not inherit

    @property
    def file(self) -> str:
        """From pytest's rootdir."""
        return NodeId.of(self.key).file

    def is_in(self, path: str) -> bool:
        """`path` is from the project root, which may lie above or below the rootdir."""
        return f"/{path}".endswith(f"/{self.file}") or self.file.endswith(f"/{path}")

    @property
    def function(self) -> str:
        """With its classes, as in pytest's id."""
        return NodeId.of(self.key.rpartition("#")[0]).name


@dataclass
class WideFixture(Message):
    slots: Sequence[int]  # marked by its set-up and its teardown
    seconds: float
    is_for_session: bool = False


@dataclass(frozen=True)
class Selected(Message):
    """What the determinism plugin did to the selection of tests."""

    added_arguments: Sequence[str] = ()
    unknown_markers: Sequence[str] = ()
    gpu_tests: Sequence[str] = ()


@dataclass(frozen=True)
class Recording(Message):
    tests: Sequence[RecordedTest]
    slot_sets: Sequence[Sequence[int]]  # many tests mark the same slots
    entries: Sequence[int]  # the slots that stand for a function, a file or an event
    import_slots: Sequence[int]  # marked while modules were imported and tests collected
    hook_slots: Sequence[int]  # marked outside tests at any other time, such as the session's end
    fixtures: Mapping[str, WideFixture]
    loaded: Sequence[int]  # the offsets of the project's files, in the order of their import
    fork_stage: Stage
    patterns: Sequence[tuple[str, int]]
    libraries: Mapping[str, str]  # the file of each module from outside the worktree


@dataclass
class Report(Message):
    """How a request's tests went. It is saved at each failure, so that it outlasts a later hang."""

    failed: list[Failure] = field(default_factory=list)
    has_tolerated: bool = False
    skipped: list[Skip] = field(default_factory=list)
    exit_code: int | None = None  # None until the run has ended
    failed_again: bool | None = None  # None if the failed test was not repeated
    cannot_swap: str = ""  # why the edit could not be made in this process
    selected: Selected = Selected()
    recording: Recording | None = None
