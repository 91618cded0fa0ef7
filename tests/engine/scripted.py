"""A suite whose tests are functions of their situation, so that the engine can run with no process."""

import ast
import textwrap
from collections import Counter
from dataclasses import dataclass, field, replace

from mutgate.cache.verdicts import Hints
from mutgate.engine.context import SuiteContext
from mutgate.engine.job import Job
from mutgate.engine.readers import Readers
from mutgate.engine.runner import SuiteRunner, Workers
from mutgate.execution.requests import COMPUTING, WAITING, RunResult, Status
from mutgate.execution.slots import Slots
from mutgate.mutants.model import Function, Mutant, Site, Source
from mutgate.results.causes import Cause
from mutgate.results.coverage import CoverageRun
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST, READ, READ_LEFTOVER, WENT_OUTSIDE, line_slot
from mutgate.worker.protocol import Failure, RecordedTest, Recording, Report, WideFixture

PASS, FAIL, CRASH, SPIN, WAIT, SLOW = "pass", "fail", "crash", "spin", "wait", "slow"
TEXT = textwrap.dedent("""\
    LIMIT = 1
    SEEN = []
    def work():
        return SEEN.append(1)
    def limit():
        return LIMIT
""")
LINES = {"LIMIT": 1, "work": 3, "body": 4, "limit": 5}
SLOTS = Slots({"app.py": 6}, "", ["app.py"])
_MOST_RUNS = 1000


def slot(name):
    events = {"outside": WENT_OUTSIDE, "leftover": READ_LEFTOVER, "source": SLOTS.offset("app.py") + READ}
    return events.get(name) or line_slot(SLOTS.offset("app.py"), LINES[name])


def mutant_at(name, identifier="m", start=0):
    line, function = LINES[name], Function("work", 3, 3, 4) if name == "body" else None
    site = Site.BODY if function else Site.MODULE
    return Mutant(identifier, "app.py", start, start + 1, "", line, "number", site, line, function, "")


@dataclass(frozen=True)
class Situation:
    """What a scripted test can tell about the run that it is in."""

    edits: frozenset  # the ids of the mutants
    state: dict  # of its process, which it may change
    route: Route
    alone: bool
    count: int  # of this test's runs so far, this one included


def passes(_situation):
    return PASS


def fails_if(condition):
    return lambda now: FAIL if condition(now) else PASS


def with_edit(outcome):
    return lambda now: outcome if now.edits else PASS


kills = with_edit(FAIL)


@dataclass
class Scripted:
    """A test. `behave` gives its outcome, where None is a pass."""

    behave: object = passes
    runs: tuple = ("work", "body")
    seconds: float = 0.001
    facts: dict = field(default_factory=dict)  # further fields of its RecordedTest


def unrelated(behave=passes, **more):
    return Scripted(behave, **{"runs": (), **more})


def coverage_of(tests, *, at_import=(), in_hook=(), fixtures=None, **facts):
    recording = Recording(
        tests=[
            RecordedTest(f"test_app.py::{name}#0", name, test.seconds, number, **test.facts)
            for number, (name, test) in enumerate(tests.items())
        ],
        slot_sets=[sorted(map(slot, test.runs)) for test in tests.values()],
        entries=[SLOTS.offset("app.py"), *map(slot, ("outside", "work", "limit"))],
        import_slots=[*map(slot, ("LIMIT", *at_import))],
        hook_slots=[*map(slot, in_hook)],
        fixtures={
            name: WideFixture([*map(slot, runs)], 1, is_for_session=name.startswith("session"))
            for name, runs in (fixtures or {}).items()
        },
        loaded=[SLOTS.offset("app.py")],
        fork_stage="start",
        patterns=(),
        libraries={},
    )
    return CoverageRun(recording, **facts)


class ScriptedExecutor:
    def __init__(self, tests, *, on_import=None, refuse=None):
        """`on_import` gives the state after an import. `refuse` may answer in the tests' place."""
        self._names, self._tests, self._counts = list(tests), list(tests.values()), Counter()
        self._on_import, self._refuse = on_import or (lambda _edits: {}), refuse
        self.runs, self.met = [], Counter()  # the second counts each test's runs with an edit

    def has_core(self):
        return True

    def run(self, run, left_out):
        self.runs.append(run)
        assert len(self.runs) < _MOST_RUNS
        if refusal := self._refuse and self._refuse(run, left_out):
            return refusal
        edits, is_swap = frozenset(each.id for each in run.mutants), run.route is Route.SWAP
        now = Situation(edits, self._on_import(frozenset() if is_swap else edits), run.route, run.alone, 0)
        for number in sorted(set(range(run.start * is_swap)) - left_out):
            self._tests[number].behave(replace(now, edits=frozenset(), count=-1))
        for number in run.before:
            if self._outcome(number, now) == WAIT:
                return RunResult(Status.HUNG, number, WAITING, waited=True)
        report, entries = Report(), set()
        for number in range(len(self._tests)) if run.tests is None else run.tests:
            outcome = self._outcome(number, now)
            entries.update(map(slot, set(self._tests[number].runs) - {"body"}))
            if outcome == FAIL and number not in run.tolerate:
                report.failed.append(
                    Failure(number, self._names[number], may_lack_memory="memory" in self._names[number])
                )
                report.failed_again = self._outcome(number, now) == FAIL if number == run.repeat else None
                if len(report.failed) == run.most_failures:
                    break
            elif outcome == CRASH and not report.failed:
                return RunResult(Status.CRASHED, number, "ended the process")
            elif (outcome in (SPIN, WAIT) or (outcome == SLOW and run.quick)) and not report.failed:
                detail = WAITING if outcome == WAIT else COMPUTING
                return RunResult(Status.HUNG, number, detail, waited=outcome == WAIT)
        if failed := report.failed:
            return RunResult(
                Status.FAILED, failed[0].test, failed[0].name, entries=tuple(entries), report=report
            )
        return RunResult(Status.PASSED, entries=tuple(entries))

    def _outcome(self, number, now):
        self._counts[number] += 1
        self.met[self._names[number]] += bool(now.edits)
        return self._tests[number].behave(replace(now, count=self._counts[number])) or PASS


def collection_error(name="test_app.py"):
    return RunResult(Status.FAILED, NO_TEST, name, report=Report([Failure(NO_TEST, name)]))


class NoCache:
    def __init__(self, hints=None):
        self.rests_on, self.passed, self._hints = {}, [], hints or {}
        self.leads = {}

    def recall(self, mutant, _covering, proof_by):
        self.proof_by = proof_by
        return self._hints.get(mutant.id, Hints())

    def times_cut_short(self, mutant):
        return mutant.id.count("slow")

    def note_cut_short(self, mutant):
        pass

    def note_leads(self, leads):
        self.leads |= leads

    def keep(self, mutant, _judgement, last_test, entries, _proof):
        self.entries = set(entries)
        self.rests_on[mutant.id] = last_test

    def keep_pass(self, mutant, *_):
        self.passed.append(mutant.id)

    def forget(self, mutants):
        for mutant in mutants:
            del self.rests_on[mutant.id]


class Measured:
    """Judges mutants of a scripted suite, and keeps all that a test may ask about."""

    def __init__(
        self, tests, *mutants, on_import=None, refuse=None, options=(), hints=None, job=(), **coverage
    ):
        self.mutants, options = mutants or (mutant_at("body"),), {"workers": 1, **dict(options)}
        self.executor = ScriptedExecutor(tests, on_import=on_import, refuse=refuse)
        sources = {"app.py": Source("app.py", TEXT)}
        recorded = coverage_of(tests, **coverage)
        readers = Readers(recorded, SLOTS, lambda _: TEXT.encode(), lambda _, text: ast.parse(text))
        context = SuiteContext(recorded, SLOTS, readers, sources, **options)
        self.job = job if isinstance(job, Job) else Job({}, NoCache(hints), **dict(job))
        self.cache = self.job.cache
        workers = Workers([self.executor] * options["workers"], (), lambda tasks: [task() for task in tasks])
        SuiteRunner(self.job, context, self.cache, workers).run(self.mutants)
        self.judgement, self.runs = self.job.verdicts[self.mutants[0].id], self.executor.runs
        self.notes = " ".join(self.job.notes)

    @property
    def summary(self):
        """The first mutant's verdict, its test and reason, its route, and the Cause of a slower one."""
        each, because = self.judgement, self.judgement.slower_because
        for cause in Cause:
            because = because.replace(cause.text, cause.name)
        return " | ".join(filter(None, (each.verdict, each.test, each.reason, each.route, because)))

    @property
    def detected(self):
        return {key for key, each in self.job.verdicts.items() if each.verdict in ("killed", "timeout")}

    @property
    def whole_runs(self):
        return sum(run.tests is None for run in self.runs)
