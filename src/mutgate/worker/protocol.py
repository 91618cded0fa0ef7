"""Every message between mutgate and the code that it runs in the project's interpreter.

Both ends import this file, so mypy checks both. Messages travel as lines of JSON, since the two
ends may be different versions of Python. Tests are numbered in the order of the coverage run.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from .coverage_map import NO_TEST

# The stages of pytest's start-up at which a process can be forked, earliest first.
Stage = Literal["start", "conftests", "collection"]

# A place is somewhere that holds state between tests. A variable's place is `path:name`, with the
# path from the top of the worktree. Any other place is a description that has no colon.
FIXTURE_PLACE, PARAMETERS_PLACE = "fixture ", "parameters of test "
# What is there between two tests depends on the garbage collector and the scheduler.
RESOURCE_PLACES = frozenset({"threads", "open files", "unraisable exceptions"})
# The checksum of a place that is too large to compare.
UNKNOWN_CHECKSUM = -1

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


@dataclass(frozen=True)
class PytestRequest(Message):
    """Tests to run."""

    tests: Sequence[int] | None = None  # None: all, in pytest's order
    tolerate: Sequence[int] = ()  # their failures do not end the run
    keep_going: bool = False
    repeat: bool = False  # run a failed test once more; with `reuse`, only if it was the first
    reuse: bool = False  # use the waiting child, control a failure there, and wait again if clean
    record: bool = False
    explain: bool = False  # print tracebacks
    compare_state: bool = False
    largest_file: int | None = None
    swap: FunctionEdit | None = None


@dataclass(frozen=True)
class AuditRequest(Message):
    arguments: Sequence[str]
    gpu_marker: str | None
    files: Sequence[str]
    product: Sequence[str]  # those of the files that are not test code
    checks: Sequence[str]  # further functions that count as assertions


# From the worker


@dataclass(frozen=True)
class Reply(Message):
    """A server's answer to any message."""

    refused: str | None = None  # why it cannot fork
    test: int = NO_TEST  # of an Advance, after which it can no longer fork
    exit_code: int | None = None  # of the child
    staying: int | None = None  # the process id of a child that waits for another request


@dataclass(frozen=True)
class Failure(Message):
    test: int
    name: str  # pytest's id for the test, or for what did not collect
    is_crash: bool = False  # the measured code raised, so this is no check of the test's own


@dataclass(frozen=True)
class Skip(Message):
    test: int
    name: str
    reason: str


def skip_reason(report: Any) -> str:
    """Of one of pytest's reports."""
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr
    return str(reason).removeprefix("Skipped: ")


@dataclass(frozen=True)
class Look(Message):
    after: int  # a test
    changes: Mapping[str, int]  # since the look before


@dataclass
class RecordedTest(Message):
    key: str  # the same in every process, which pytest's id need not be
    id: str
    seconds: float  # without its wide fixtures: those of class, module, package or session scope
    slots: int  # an index into Recording.slot_sets
    fixtures: Sequence[str] = ()  # the wide ones
    changes: Sequence[str] = ()  # the places where it leaves state
    checksums: Sequence[int] = ()  # of what it leaves there
    is_function: bool = True  # a doctest is not, and what it reads is not in any function
    imports: bool = False  # it is the first to import some module of the project
    skipped: bool = False
    failed: bool = False
    draws: bool = False  # from `random`
    waits: bool = False  # for anything: a timer, a thread, a process or a server
    blocks_fork: bool = False  # it leaves a thread or a connection, which a fork would not inherit
    judged_at_end: str | None = None  # a plugin that can fail the session for what the test did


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
    fixture_slots: Mapping[str, Sequence[int]]  # marked by each wide fixture
    fixture_seconds: Mapping[str, float]
    untracked_places: Sequence[str]  # places that were too large, or changed too often, to follow
    loaded_by_libraries: Sequence[int]  # the offsets of project files that a library imported
    fork_stage: Stage
    patterns: Sequence[tuple[str, int]]
    libraries: Mapping[str, str]  # the file of each module from outside the worktree
    import_state: Mapping[str, int] = field(default_factory=dict)  # of the project's variables, as collected


@dataclass
class Report(Message):
    """How a request's tests went. It is saved at each failure, so that it outlasts a later hang."""

    failed: list[Failure] = field(default_factory=list)
    tolerated: list[int] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    exit_code: int | None = None  # None until the run has ended
    passed_unedited: bool = False  # the failed test, in the same process
    failed_again: bool | None = None  # None if the failed test was not repeated
    state: Mapping[str, int] = field(default_factory=dict)  # a checksum of each place that was changed
    looks: list[Look] = field(default_factory=list)  # that make up `state`
    import_state: Mapping[str, int] = field(default_factory=dict)  # of every place, after collection
    cannot_swap: str = ""  # why the edit could not be made in this process
    entries_by_test: Sequence[tuple[int, Sequence[int]]] = ()
    selected: Selected = Selected()
    recording: Recording | None = None


@dataclass(frozen=True)
class Outcomes(Message):
    """How each test of a guard's check or of the audit ended, by id."""

    passed: Sequence[str]
    failed: Sequence[str]
    uncollected: Sequence[str]
    skipped: Mapping[str, str]  # the reason
    named: Sequence[str]  # the ids and paths that pytest was given
    libraries: Mapping[str, str]


@dataclass(frozen=True)
class AuditedTest(Message):
    id: str
    path: str
    line: int
    is_function: bool
    checked: bool
    markers: Sequence[str]
    has_own_marks: bool
    has_lax_xfail: bool
    skipped_subtests: Sequence[str]  # their reasons


@dataclass(frozen=True)
class AuditedFunction(Message):
    path: str
    name: str
    first_line: int
    line: int
    last_line: int
    ran: bool
    mocked_by: str | None
    unrun: Sequence[tuple[int, str]]  # assertions: the line and the text


@dataclass(frozen=True)
class AuditedSession(Message):
    tests: Sequence[AuditedTest]
    registered: Sequence[str]  # markers
    own_markers: Sequence[str]
    settings_file: str | None
    naming: Sequence[Sequence[str]]  # python_files, python_classes and python_functions


@dataclass(frozen=True)
class AuditReport(Message):
    outcomes: Outcomes
    session: AuditedSession | None  # None if pytest stopped before its session began
    functions: Sequence[AuditedFunction]
    gpu_tests: Sequence[str]


@dataclass(frozen=True)
class ExplainRequest(Message):
    path: str  # from the folder that pytest is started in
    module: str
    original: str
    edited: str
    with_edit: bool
    tests: Sequence[str]
    arguments: Sequence[str]


@dataclass(frozen=True)
class Watched(Message):
    """An expression whose values are recorded. Each lies inside the next one with the same `chain`."""

    code: str
    chain: int  # 0 holds the edit; the others use the variable that the edited statement sets
    operators: Sequence[str] = ()  # between its operands, if it has any


@dataclass(frozen=True)
class Array(Message):
    shape: Sequence[int]
    elements: Sequence[Any]  # the first ones, row by row
    rest: int  # a checksum of the others


@dataclass(frozen=True)
class Sighting(Message):
    """One evaluation of a watched expression, or one return of a function that was running then."""

    parts: Mapping[str, str]  # the text of each, by a path such as `self.items[0]`
    operands: Sequence[str] = ()
    arrays: Mapping[str, Array] = field(default_factory=dict)  # by path; each element is a text
    unseen: Sequence[str] = ()  # what the value holds that could not be read


@dataclass(frozen=True)
class Sightings(Message):
    seen: list[Sighting] = field(default_factory=list)
    is_cut: bool = False  # there were more
    depth: int | None = (
        None  # for a function: how many of the project's functions lie between it and the test
    )


@dataclass(frozen=True)
class Observations(Message):
    watched: Sequence[Watched]
    by_test: Mapping[str, Mapping[str, Sightings]]  # then by the expression's number or the function's name
    failed: Sequence[str]
