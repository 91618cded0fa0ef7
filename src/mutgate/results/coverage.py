"""What the unedited tests did in the coverage run."""

from array import array
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class CoveredTest:
    key: str  # the same in every process, as an id need not be
    id: str
    seconds: float
    wide_seconds: float  # to set up its class, module and session fixtures
    skipped: bool
    judged_at_end: bool  # a plugin can fail the session for what it did, after it has passed
    slots: "array[int]"
    entries: tuple[int, ...]

    @property
    def file(self) -> str:
        return self.key.partition("::")[0]


@dataclass(frozen=True)
class CoverageRun:
    tests: tuple[CoveredTest, ...]
    outside_tests: frozenset[int]  # slots marked at import, at collection or at exit
    outside_entries: frozenset[int]
    libraries: Mapping[str, str]  # the file of each module from outside the worktree
    asked: frozenset[str]  # the variables and programs that the project's code looked up, as inputs
    added_arguments: tuple[str, ...]
    gpu_tests: tuple[str, ...]
    flukes: frozenset[int]  # failed, then passed
    unwatchable: frozenset[int]  # pass only without probes
    peak_memory: int
