"""A suite whose tests are functions of their situation, so that the engine can run with no process."""

import textwrap
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import groupby

from parsing import parse

from mutgate.cache.verdicts import Hints
from mutgate.engine.context import SuiteContext
from mutgate.engine.job import Job
from mutgate.engine.runner import SuiteRunner, Workers
from mutgate.execution.requests import COMPUTING, WAITING, RunResult, Status
from mutgate.execution.slots import Slots
from mutgate.mutants.model import Function, Mutant, Site, Source
from mutgate.results.causes import Cause
from mutgate.results.coverage import CoverageRun
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import LOADED, NO_TEST, READ, WENT_OUTSIDE, line_slot
from mutgate.worker.protocol import Failure, Look, RecordedTest, Recording, Report, Skip

PASS, FAIL, SKIP, CRASH, SPIN, WAIT, SLOW = "pass", "fail", "skip", "crash", "spin", "wait", "slow"
FILES = {
    "app.py": """
        LIMIT = 1
        SEEN = []
        def work():
            return SEEN.append(1)
        def limit():
            return LIMIT
        def seen():
            return SEEN
        register(1)
        SETTING = 1
    """
}
LINES = {"LIMIT": 1, "work": 3, "body": 4, "limit": 5, "seen": 7, "register": 9, "SETTING": 10}
_MOST_RUNS = 400
_OTHER_STATE = 99  # so that a test needs a control, unless its facts have checksums


def text_of(files, path):
    return textwrap.dedent(files[path]).lstrip("\n").encode()


def slots_of(files):
    return Slots({path: len(text_of(files, path).splitlines()) for path in files}, "", files)


SLOTS = slots_of(FILES)


def slot(name):
    events = {"outside": WENT_OUTSIDE, "source": SLOTS.offset("app.py") + READ}
    return events.get(name) or line_slot(SLOTS.offset("app.py"), LINES[name])


def mutant_at(name, identifier="m"):
    line, function = LINES[name], Function("work", 3, 3, 4) if name == "body" else None
    site = Site.BODY if function else Site.MODULE
    return Mutant(identifier, "app.py", 0, 0, "", line, "number", site, line, function, "")


@dataclass(frozen=True)
class Situation:
    """What a scripted test can tell about the run that it is in."""

    edited: bool
    route: Route
    before: frozenset  # the names of the tests that ran earlier, in the server or in this process
    with_edit: frozenset  # those of them that ran with the edit
    alone: bool
    count: int  # of this test's runs so far, this one included


def passes(_situation):
    return PASS


def with_edit(outcome):
    return lambda now: outcome if now.edited else PASS


kills = with_edit(FAIL)


@dataclass
class Scripted:
    """A test. `behave` gives its outcome, and `leaves` the state that it leaves."""

    behave: object = passes
    runs: tuple = ("work", "body")
    leaves: object = None
    seconds: float = 0.001
    facts: dict = field(default_factory=dict)  # further fields of its RecordedTest


def unrelated(behave=passes, **more):
    return Scripted(behave, **{"runs": (), **more})


def coverage_of(tests, *, at_import=(), in_hook=(), fixtures=None, recorded=None, **facts):
    usual = Situation(False, Route.PLAIN, frozenset(), frozenset(), False, 0)
    fixtures = fixtures or {}
    recording = Recording(
        tests=[
            RecordedTest(
                **{
                    "key": f"test_app.py::{name}#0",
                    "id": name,
                    "seconds": test.seconds,
                    "slots": number,
                    "changes": (
                        changes := test.facts.get(
                            "changes", sorted(test.leaves(usual) if test.leaves else ())
                        )
                    ),
                    "checksums": [_OTHER_STATE] * len(changes),
                    **test.facts,
                }
            )
            for number, (name, test) in enumerate(tests.items())
        ],
        slot_sets=[sorted(map(slot, test.runs)) for test in tests.values()],
        entries=[SLOTS.offset("app.py") + LOADED, *map(slot, ("outside", "work", "limit", "seen"))],
        import_slots=[*map(slot, ("LIMIT", "register", "SETTING", *at_import))],
        hook_slots=[*map(slot, in_hook)],
        fixture_slots={name: [*map(slot, runs)] for name, runs in fixtures.items()},
        fixture_seconds=dict.fromkeys(fixtures, 0.001),
        untracked_places=(),
        loaded_by_libraries=(),
        fork_stage="start",
        patterns=(),
        libraries={},
    )
    return CoverageRun(replace(recording, **recorded or {}), **facts)


class ScriptedExecutor:
    def __init__(self, tests, *, on_import=None, refuse=None):
        """`on_import` gives the state after a fresh import. `refuse` may answer in the tests' place."""
        self._names, self._tests, self._counts = list(tests), tests, Counter()
        self._on_import, self._refuse = on_import, refuse
        self.runs, self.ran = [], []  # the second has the name of each test that met an edit

    def has_core(self):
        return True

    def run(self, run, earlier):
        self.runs.append((run, earlier))
        assert len(self.runs) < _MOST_RUNS
        if refusal := self._refuse and self._refuse(run, earlier):
            return refusal
        report, state, entries, done = Report(), {}, set(), []
        for number in range(len(self._names)) if run.tests is None else run.tests:
            name = self._names[number]
            now = self._situation(run, name, earlier, done)
            outcome, test = self._tests[name].behave(now), self._tests[name]
            entries.update(map(slot, set(test.runs) - {"body"}))
            self.ran += [name] * now.edited
            done.append(name)
            if run.compare_state:
                report.looks.append(Look(number, test.leaves(now) if test.leaves else {}))
                state.update(report.looks[-1].changes)
            if outcome == SKIP:
                report.skipped.append(Skip(number, name, ""))
            elif outcome == FAIL and number in run.tolerate:
                report.tolerated.append(number)
            elif outcome != PASS and (outcome != SLOW or run.quick):
                result = self._failure(run, number, outcome, earlier, done)
                return replace(result, entries=tuple(entries), seconds=test.seconds)
            report.entries_by_test = [
                *report.entries_by_test,
                (number, [*map(slot, set(test.runs) - {"body"})]),
            ]
        if run.route is Route.FRESH and run.compare_state and self._on_import:
            report.import_state = self._on_import(bool(run.mutant))
        return RunResult(Status.PASSED, entries=tuple(entries), state=state, report=report, seconds=0.001)

    def _situation(self, run, name, earlier, done):
        self._counts[name] += 1
        before = frozenset({*(self._names[number] for number in earlier), *done})
        edited = bool(run.mutant)
        return Situation(edited, run.route, before, frozenset(done * edited), run.alone, self._counts[name])

    def _failure(self, run, number, outcome, earlier, done):
        name = self._names[number]
        if outcome == CRASH:
            return RunResult(Status.CRASHED, number, "ended the process")
        if outcome != FAIL:
            return RunResult(
                Status.HUNG, number, WAITING if outcome == WAIT else COMPUTING, waited=outcome == WAIT
            )
        report, behave = Report([Failure(number, name)]), self._tests[name].behave
        if run.repeat and (not run.reuse or number == run.tests[0]):
            report.failed_again = behave(self._situation(run, name, earlier, done)) == FAIL
        if run.reuse:
            unedited = replace(self._situation(run, name, earlier, done), edited=False)
            report.passed_unedited = behave(unedited) == PASS
        return RunResult(Status.FAILED, number, name, report=report)


def collection_error(name="test_app.py"):
    return RunResult(Status.FAILED, NO_TEST, name, report=Report([Failure(NO_TEST, name)]))


class NoCache:
    def __init__(self, hints=None):
        self.decisions, self._hints = {}, hints or {}

    def recall(self, mutant, covering, can_stand):
        found = self._hints.get(mutant.id, Hints())
        return found(can_stand) if callable(found) else found

    def times_cut_short(self, mutant):
        return mutant.id.count("slow")

    def note_cut_short(self, mutant):
        pass

    def keep(self, mutant, decision, _covering):
        self.decisions[mutant.id] = decision

    def forget(self, mutants):
        for mutant in mutants:
            del self.decisions[mutant.id]


def context_of(coverage, *, workers=1, **options):
    return SuiteContext(
        coverage,
        SLOTS,
        lambda path: text_of(FILES, path),
        parse,
        {"app.py": Source("app.py", "")},
        workers=workers,
        **options,
    )


class Measured:
    """Judges mutants of a scripted suite, and keeps all that a test may ask about."""

    def __init__(
        self,
        tests,
        *mutants,
        on_import=None,
        refuse=None,
        options=None,
        hints=None,
        forced=(),
        on_record=(),
        **coverage,
    ):
        self.mutants = mutants or (mutant_at("body"),)
        self.executor = ScriptedExecutor(tests, on_import=on_import, refuse=refuse)
        self.context = context_of(coverage_of(tests, **coverage), **options or {})
        self.cache = NoCache(hints)
        self.job = Job({}, self.cache, forced, on_record)
        executors = [self.executor] * (options or {}).get("workers", 1)
        workers = Workers(executors, (), lambda tasks: [task() for task in tasks])
        SuiteRunner(self.job, self.context, self.cache, workers).run(self.mutants)
        self.judgement = self.job.verdicts[self.mutants[0].id]
        self.decision = self.cache.decisions.get(self.mutants[0].id)
        self.notes = " ".join(self.job.notes)

    @property
    def summary(self):
        """The verdict, its test and reason, its route, and the name of the Cause of a slower one."""
        each, because = self.judgement, self.judgement.slower_because
        for cause in Cause:
            because = because.replace(cause.text, cause.name)
        return " | ".join(filter(None, (each.verdict, each.test, each.reason, each.route, because)))

    @property
    def runs(self):
        """Such as `sE01@2!x3`: the route's first letter, E if edited, the tests' numbers or * for all,
        @ how many tests the server ran first, ! if alone, and x how many times running.
        """
        each = (
            f"{run.route[0]}{'E' * bool(run.mutant)}"
            + ("*" if run.tests is None else "".join(map(str, run.tests)))
            + (f"@{len(earlier)}" if earlier else "")
            + "!" * run.alone
            for run, earlier in self.executor.runs
        )
        repeats = ((text, len(list(group))) for text, group in groupby(each))
        return " ".join(text if count == 1 else f"{text}x{count}" for text, count in repeats)
