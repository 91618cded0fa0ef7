"""The messages between the coordinator and a worker's supervisor."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST
from mutgate.worker.protocol import FunctionEdit, Report

COMPUTING, WAITING = "never stops computing", "never stops waiting"


@dataclass(frozen=True)
class Setup:
    home: Path
    top: Path
    root: Path  # where pytest is started
    master: Path
    python: Path
    environment: Mapping[str, str]


@dataclass(frozen=True)
class UsualTimes:
    """What the unedited tests need, which is what limits are set from."""

    test_seconds: tuple[float, ...]
    startup_seconds: float


@dataclass(frozen=True)
class TimeLimit:
    """A test hangs if it computes, or waits, for this long beyond `factor` times its usual time."""

    computing: float
    waiting: float
    factor: float


@dataclass(frozen=True)
class Edit:
    path: str  # from the top of the worktree
    content: bytes
    file: int = 0  # its offset on the board
    swap: FunctionEdit | None = None


@dataclass(frozen=True)
class RunRequest:
    route: Route
    memory: int
    edit: Edit | None = None
    tests: tuple[int, ...] | None = None  # None: the whole selection, in pytest's order
    tolerate: tuple[int, ...] = ()
    time_limit: TimeLimit | None = None
    keep_going: bool = False
    repeat: bool = False
    control: bool = False  # in the same process, which may then stay for another trial
    reuse: bool = False  # run in the process that stayed, if one did
    record: bool = False
    explain: bool = False
    compare_state: bool = False
    settled: Mapping[str, int] = field(default_factory=dict)  # state that does not count as a change
    want_statements: bool = False


@dataclass(frozen=True)
class Command:
    """Any program, run in the worktree. `keep` names files to bring back, as patterns from the root."""

    arguments: tuple[str, ...]
    memory: int
    edits: tuple[Edit, ...] = ()
    time_limit: TimeLimit | None = None
    keep: tuple[str, ...] = ()


@dataclass(frozen=True)
class StartServer:
    route: Route
    preload: tuple[str, ...] | None = None  # None: only start; the survey is still running


class Status(Enum):
    PASSED = auto()
    FAILED = auto()
    CRASHED = auto()
    HUNG = auto()
    REFUSED = auto()  # the route cannot try this edit


class Activity(Enum):
    """Sent during a trial, when its tests begin to wait and when they stop."""

    IDLE = auto()
    BUSY = auto()


@dataclass(frozen=True)
class RunResult:
    status: Status
    test: int = NO_TEST  # that failed, crashed or hung
    detail: str = ""  # the id of the test that failed, or what happened instead
    exit_code: int | None = None
    seconds: float = 0
    peak_memory: int = 0
    waited: bool = False  # it was cut short for waiting, even if only after a failure
    stayed: bool = False  # its process was left clean, and waits for another trial
    reused: bool = False
    entries: tuple[int, ...] = ()
    statements: tuple[int, ...] = ()
    state: Mapping[str, int] = field(default_factory=dict)
    report: Report = field(default_factory=Report)
    output: str = ""
    kept: Mapping[str, bytes] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return self.status is Status.PASSED

    def output_tail(self, lines: int = 25) -> str:
        return "\n".join(self.output.strip().splitlines()[-lines:])


Request = RunRequest | Command | StartServer | UsualTimes
