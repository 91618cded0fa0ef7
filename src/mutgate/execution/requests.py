"""The messages between the coordinator and a worker's supervisor."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from mutgate.results.verdict import Route
from mutgate.worker.confining.allowance import Access
from mutgate.worker.coverage_map import NO_TEST
from mutgate.worker.protocol import PytestRequest, Report, SuiteSettings

COMPUTING, WAITING = "never stops computing", "never stops waiting"


@dataclass(frozen=True)
class Setup:
    home: Path
    short_home: Path  # the same folder, perhaps through a link
    top: Path
    root: Path  # where pytest is started
    master: Path
    python: Path
    writable: tuple[Path, ...]  # besides its home
    originals: Path  # the folder that holds copies of the user's files


@dataclass(frozen=True)
class Assignment:
    """What a worker's processes are started with. It may change when the worker joins another pool."""

    environment: Mapping[str, str]
    files: bytes  # the table of their slots
    settings: SuiteSettings


@dataclass(frozen=True)
class SuiteFacts:
    """What a worker needs to know of the suite. All but the first come from the coverage run."""

    settings: SuiteSettings
    usual: tuple[tuple[float, int], ...] = ()  # each test's seconds and waits, from which its limits are set
    startup_seconds: float = 0
    preloads: Mapping[Route, tuple[str, ...]] | None = None  # the libraries that each server imports


@dataclass(frozen=True)
class TimeLimit:
    """A test hangs if it computes, or waits, for this long beyond `factor` times its usual time."""

    computing: float
    waiting: float
    factor: float


@dataclass(frozen=True)
class Limits:
    memory: int
    time: TimeLimit | None = None
    confined: bool = True  # otherwise the code is unedited, and mutants may do whatever it does


@dataclass(frozen=True)
class Edit:
    path: str  # from the top of the worktree
    content: bytes
    file: int = 0  # its offset in the coverage map


@dataclass(frozen=True)
class RunRequest:
    route: Route
    for_pytest: PytestRequest
    limits: Limits
    edits: tuple[Edit, ...] = ()
    links: tuple[tuple[str, Path], ...] = ()  # to make in the worktree: each path, and where it leads
    start: int = 0  # the swap server first runs the tests before this one,
    fixtures: tuple[str, ...] = ()  # and sets up these fixtures of it


@dataclass(frozen=True)
class ServerTests:
    """The tests that the swap server must leave out, and the limits for the others."""

    left_out: frozenset[int]
    limits: Limits


@dataclass(frozen=True)
class Learnt:
    """What unedited tests have done outside their worktrees."""

    accesses: tuple[Access, ...]


@dataclass(frozen=True)
class WarmUp:
    """Start the swap server, which collects the tests, before it is needed."""

    to_record: bool = False  # it will make the coverage run


@dataclass(frozen=True)
class StopServers:
    """Those that have begun on mutants, so that they tear their fixtures down."""


@dataclass(frozen=True)
class Command:
    """Any program, run in the worktree. `keep` names files to bring back, as patterns from the root."""

    arguments: tuple[str, ...]
    limits: Limits
    edits: tuple[Edit, ...] = ()
    keep: tuple[str, ...] = ()
    probed: bool = False  # the result's entries then say what its Python processes ran and read

    @classmethod
    def changing(
        cls,
        files: Mapping[str, bytes | None],
        prefix: str,
        arguments: tuple[str, ...],
        limits: Limits,
        keep: str,
    ) -> "Command":
        """A file with no content is deleted. `prefix` leads from the top of the worktree to the root."""
        edits = tuple(Edit(path, content) for path, content in files.items() if content is not None)
        if deleted := [path for path, content in files.items() if content is None]:
            removal = shlex.join(["rm", "--", *("../" * prefix.count("/") + path for path in deleted)])
            arguments = ("sh", "-c", f'{removal} && exec "$@"', "sh", *arguments)
        return cls(arguments, limits, edits, (keep,))


class Status(Enum):
    PASSED = auto()
    FAILED = auto()
    CRASHED = auto()
    HUNG = auto()
    CANNOT_FORK = auto()
    CANNOT_SWAP = auto()
    OWN_ERROR = auto()  # mutgate's code raised in the test process


class Activity(Enum):
    """Sent during a run, when its tests begin to wait and when they stop."""

    IDLE = auto()
    BUSY = auto()


@dataclass(frozen=True)
class RunResult:
    status: Status
    test: int = NO_TEST  # that failed, crashed, hung, or left the server unable to fork
    detail: str = ""  # the id of the test that failed, or what happened instead
    exit_code: int | None = None
    seconds: float = 0
    server_seconds: float = 0  # before that, to start the server and have it run earlier tests
    peak_memory: int = 0
    waited: bool = False  # it was cut short for waiting, even if only after a failure
    entries: tuple[int, ...] = ()
    report: Report = field(default_factory=Report)
    output: str = ""
    kept: Mapping[str, bytes] = field(default_factory=dict)
    learnt: tuple[Access, ...] = ()
    refused: Access | None = None  # the first thing, in the failed test if possible
    weakness: str = ""  # of the confinement on this system

    @property
    def passed(self) -> bool:
        return self.status is Status.PASSED

    @property
    def is_refused(self) -> bool:
        """Whether the route could not run the tests at all."""
        return self.status in (Status.CANNOT_FORK, Status.CANNOT_SWAP, Status.OWN_ERROR)

    @property
    def refusal(self) -> str:
        return f"it was not allowed to {self.refused}" if self.refused else ""

    def output_tail(self, lines: int = 25) -> str:
        return "\n".join(self.output.strip().splitlines()[-lines:])


Notice = Setup | Assignment | SuiteFacts | ServerTests | Learnt | WarmUp  # these get no answer
Request = RunRequest | Command | StopServers
