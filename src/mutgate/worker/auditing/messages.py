"""What the audit and the guards ask of a run of the tests, and what they are told."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..protocol import Message


@dataclass(frozen=True)
class AuditRequest(Message):
    arguments: Sequence[str]
    gpu_marker: str | None
    files: Sequence[str]
    product: Sequence[str]  # those of the files that are not test code
    checks: Sequence[str]  # further functions that count as assertions
    leave_out_gpu: bool = True
    only: Sequence[str] = ()  # if any: only these files
    written_at: Sequence[tuple[str, int, int, str]] = ()  # if any: only tests in these lines, or with this id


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
    checked_in_vain: bool
    calls_only_mocks: bool
    xfailed: bool
    caught_a_fault: bool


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
    in_vain: Sequence[tuple[int, str]]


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
