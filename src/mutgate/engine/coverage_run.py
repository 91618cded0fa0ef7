"""The unedited run: proof that the suite is green in the worktree, and what each test reaches."""

import os
import sys
from array import array
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from mutgate.errors import CannotCheck
from mutgate.results.verdict import Route
from mutgate.runners import proofs
from mutgate.runners.crew import Crew, Worker
from mutgate.runners.limits import Limits
from mutgate.runners.post import Briefing
from mutgate.runners.trials import Baseline, Outcome, Trial
from mutgate.worker.board import NO_TEST, SPAWNED, WENT_OUTSIDE

_CHANCES = 4  # for a failing test to pass before the suite counts as red


@dataclass(frozen=True, slots=True)
class Test:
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
class Survey:
    tests: tuple[Test, ...]
    outside_tests: frozenset[int]  # slots marked at import, at collection or at exit
    outside_entries: frozenset[int]
    libraries: Mapping[str, str]  # the file of each module from outside the worktree
    asked: frozenset[str]  # the variables and programs that the project's code looked up, as inputs
    added_arguments: tuple[str, ...]
    gpu_tests: tuple[str, ...]
    flukes: frozenset[int]  # failed, then passed
    unwatchable: frozenset[int]  # pass only without probes
    limits: Limits


def take_survey(crew: Crew, *, warm_up: bool) -> Survey:
    snapshot = crew.post.scratch.snapshot
    memory = Limits.before_survey(snapshot.project.config).memory
    trial = Trial(Route.PLAIN, memory, keep_going=True, record=True, explain=True)
    tasks = [lambda worker: worker.run(trial), *([Worker.warm_up] if warm_up else [])]
    first = outcome = crew.together(*tasks)[0]
    assert first
    assert outcome
    worker = crew.workers[0]
    if "tests" in first.report:
        proofs.require_own_code(first.report["libraries"], snapshot)
        proofs.require_known_markers(first.report["unknown_markers"])
    proofs.require_tests(first, crew.post)
    _brief(crew, first)
    failed = lasting = _failed(first)
    if failed:
        _require_green_in_plain(worker, first, memory)
        for _ in range(_CHANCES):
            outcome = worker.run(trial)
            proofs.require_tests(outcome, crew.post)
            lasting, failed = lasting & _failed(outcome), failed | _failed(outcome)
            if not lasting:
                break
    limits = Limits.after_survey(snapshot.project.config, outcome.peak_memory, crew.post.jobs)
    if limits.memory < outcome.peak_memory:
        cause = f"The unedited tests use {outcome.peak_memory // 2**20} MB, which is over memory-limit."
        raise CannotCheck(cause, "Raise it in [tool.mutgate].")
    return _survey(worker, first, outcome, failed - lasting, lasting, limits)


def _failed(outcome: Outcome) -> frozenset[int]:
    return frozenset(number for number, test in enumerate(outcome.report["tests"]) if test["failed"])


def _require_green_in_plain(worker: Worker, survey: Outcome, memory: int) -> None:
    """A suite is red if one of its tests never passes. One that sometimes does is flaky."""
    failing = _failed(survey)
    for attempt in range(_CHANCES + 1):
        outcome = worker.run(Trial(Route.PLAIN, memory, keep_going=True, explain=True))
        failed_now = {number for number, _ in outcome.report.get("failed", ())}
        # A failure that belongs to no known test cannot be put down to a flaky one.
        if not outcome.passed and (outcome.exit_code != 1 or NO_TEST in failed_now or not failed_now):
            break
        failing &= failed_now
        if not failing:
            return
        # Before more runs of the whole suite, see cheaply whether they could help.
        one = Trial(Route.PLAIN, memory, tests=(min(failing),))
        if attempt == 0 and not any(worker.run(one).passed for _ in range(_CHANCES)):
            break
    raise proofs.red_suite(outcome)


def _brief(crew: Crew, outcome: Outcome) -> None:
    tests, libraries = outcome.report["tests"], outcome.report["libraries"]
    # Alone in a process, a test pays for the fixtures that it shared in the survey.
    seconds = tuple(test["seconds"] + test["wide_seconds"] for test in tests)
    startup = max(outcome.seconds - sum(test["seconds"] for test in tests), 0)
    names = [name for name in libraries if not name.startswith(("__main__", "mutgate_worker"))]
    # Before pytest is configured, a package's submodules may need settings that are not there yet.
    outermost = [name for name in names if "." not in name or name.split(".")[0] in sys.stdlib_module_names]
    preloads = {Route.SWAP: tuple(names), Route.FRESH: tuple(outermost)}
    crew.briefing = Briefing(
        Baseline(seconds, startup),
        preloads,
        keys=tuple(test["key"] for test in tests),
        drawing=tuple(number for number, test in enumerate(tests) if _needs_chance(test)),
        patterns=tuple(outcome.report["patterns"]),
        pause=outcome.report["pause"],
    )


def _needs_chance(test: dict[str, Any]) -> bool:
    """Outside the worktree, a name that was drawn may have to differ from the last trial's."""
    return bool(test["draws"] or {WENT_OUTSIDE, SPAWNED}.intersection(test["slots"]))


def _survey(
    worker: Worker,
    first: Outcome,
    last: Outcome,
    flukes: frozenset[int],
    unwatchable: frozenset[int],
    limits: Limits,
) -> Survey:
    entries = {*first.report["entries"], *last.report["entries"]}

    def test(*runs: dict[str, Any]) -> Test:
        slots = sorted({slot for run in runs for slot in run["slots"]})
        names = ("key", "id", "seconds", "wide_seconds", "skipped", "judged_at_end")
        facts = (runs[0][name] for name in names)
        return Test(*facts, array("I", slots), tuple(slot for slot in slots if slot in entries))  # type: ignore[call-arg]

    outside = frozenset(last.report["outside_tests"])
    return Survey(
        # A test that failed stopped early, so what it reaches is known only from both runs.
        tests=tuple(map(test, first.report["tests"], last.report["tests"])),
        outside_tests=outside,
        outside_entries=outside & entries,
        libraries={
            name: file for name, file in last.report["libraries"].items() if "mutgate_worker" not in file
        },
        asked=frozenset(_asked(worker)),
        added_arguments=tuple(last.report["added_arguments"]),
        gpu_tests=tuple(last.report["gpu_tests"]),
        flukes=flukes,
        unwatchable=unwatchable,
        limits=limits,
    )


def _asked(worker: Worker) -> Iterable[str]:
    assert worker.home
    file = worker.home / "asked"
    return os.fsdecode(file.read_bytes()).split("\0")[:-1] if file.exists() else ()
