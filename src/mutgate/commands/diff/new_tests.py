"""Asks of each new or changed test whether it can fail, and whether it needs the change to pass."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

from mutgate.commands.audit.observe import WrittenAt, observe, observe_with
from mutgate.commands.diff.module_mutants import ModuleMutants
from mutgate.commands.diff.reach import Line, Reach, line_of
from mutgate.engine.catching import search_for_a_catch
from mutgate.engine.runs import Run, Steps
from mutgate.engine.scheduler import unobserved
from mutgate.errors import CannotCheck
from mutgate.execution.pool import WorkerPool
from mutgate.gates import new_tests as rules
from mutgate.gates.audit.discovery import base_classes, never_collected
from mutgate.gates.audit.observed import Case, Observed
from mutgate.gates.findings import Finding
from mutgate.gates.new_tests import NewTest
from mutgate.mutants.model import Mutant, Site
from mutgate.project.model import Suite
from mutgate.results.catches import Search
from mutgate.results.coverage import CoverageRun
from mutgate.results.verdict import Route
from mutgate.selection.change import Change
from mutgate.selection.exposed_tests import words_in
from mutgate.selection.tests_of_change import ChangedTest, with_importers
from mutgate.session.coverage_run import run_with_coverage
from mutgate.session.resources import Session
from mutgate.session.suite import prepare_engine

_MOST_CASES = 30
_MOST_STUBS, _MOST_MUTANTS, _MUTANTS_OF_A_LINE = 12, 30, 2
_SECONDS_PER_TEST, _RUNS_PER_TEST = 2, 5  # whichever takes longer


@dataclass
class Judged:
    count: int = 0  # of the new or changed tests
    findings: list[Finding] = field(default_factory=list)

    @classmethod
    def not_at_all(cls, tests: Sequence[ChangedTest]) -> "Judged":
        ids = [test.id for test in tests if test.is_named_as_test]
        return cls(len(ids), rules.not_run(ids))


def judge_tests(
    session: Session,
    change: Change,
    tests: Sequence[ChangedTest],
    suites: Sequence[Suite],
    mutants: ModuleMutants,
    *,
    beside: int | None,
) -> Judged:
    """Each is judged in the first suite that runs it. `beside` numbers the one worker, if others are busy."""
    judged, left = Judged(), list(tests)
    for suite in suites:
        if left:
            suite = replace(suite, only=tuple(sorted(with_importers(change, {test.path for test in left}))))
            judge = _Judge(session, change, suite, mutants, beside)
            of_suite, left = judge.run(left)
            judged = Judged(judged.count + of_suite.count, judged.findings + of_suite.findings)
    not_run = Judged.not_at_all(left)
    return Judged(judged.count + not_run.count, judged.findings + not_run.findings)


class _Judge:
    def __init__(
        self, session: Session, change: Change, suite: Suite, mutants: ModuleMutants, beside: int | None
    ) -> None:
        self._session, self._change, self._suite, self._mutants = session, change, suite, mutants
        self._pool = partial(session.pool, jobs=None if beside is None else 1, first_number=beside or 0)
        self._needs_whole_files = False

    def run(self, changed: Sequence[ChangedTest]) -> tuple[Judged, list[ChangedTest]]:
        """Also returns those that this suite does not run."""
        with self._pool(self._suite) as pool:
            observed = self._observe(pool, changed)
            written = {
                test: each for test, cases in observed.tests.items() if (each := _owner(cases, changed))
            }
            tests = [_new_test(observed, test, each) for test, each in written.items()]
            tests = self._with_merge_base(pool, observed, [each for each in tests if each.has_run], written)
        searches = self._search([each for each in tests if each.needs_a_search], written)
        dropped = {each: finding for finding, each in self._dropped(observed, changed)}
        findings = [finding for each in tests for finding in rules.judge(each, searches.get(each.id))]
        seen = {written[each.id] for each in tests}
        return (
            Judged(len(tests) + len(dropped.keys() - seen), [*findings, *dropped.values()]),
            [each for each in changed if each not in seen and each not in dropped],
        )

    def _observe(self, pool: WorkerPool, changed: Sequence[ChangedTest]) -> Observed:
        try:
            return observe(pool, list(map(_written_at, changed)))
        except CannotCheck:  # a test may need those before it in its file
            self._needs_whole_files = True
            return observe(pool)

    def _with_merge_base(
        self, pool: WorkerPool, observed: Observed, tests: list[NewTest], written: dict[str, ChangedTest]
    ) -> list[NewTest]:
        change, prefix = self._change, self._change.snapshot.prefix
        paths = set(change.snapshot.project.layout.modules).intersection(change.own_files)
        functions = [written[each.id] for each in tests if written[each.id].name]
        if not (functions and paths):
            return tests
        wanted = [] if self._needs_whole_files else list(map(_written_at, functions))
        before = observe_with(pool, wanted, {prefix + path: change.before(path) for path in paths}, observed)
        if before is None:  # on the old code they hang or crash, as a test of such a fault should
            return [replace(each, fails_without_change=True) for each in tests]
        return [each.with_earlier_outcome(before.tests.get(each.id, ())) for each in tests]

    def _dropped(
        self, observed: Observed, changed: Sequence[ChangedTest]
    ) -> Iterator[tuple[Finding, ChangedTest]]:
        parse, change = self._session.parser(self._suite), self._change
        paths = {each.path for each in changed if each.name}
        loaded = {each.path for each in observed.functions}.intersection(self._suite.only)
        trees = {path: parse(path, change.after(path) or b"") for path in paths | loaded}
        for path in sorted(paths):
            for finding in never_collected(path, trees[path], observed, base_classes(trees.values())):
                for each in changed:
                    if each.path == path and finding.line in each.lines:
                        yield rules.not_collected(finding), each

    def _search(self, tests: Sequence[NewTest], written: dict[str, ChangedTest]) -> dict[str, Search]:
        if not tests:
            return {}
        only = self._suite.only if self._needs_whole_files else tuple(each.id for each in tests)
        modules, found = self._session.snapshot.project.layout.modules, dict[str, Search]()
        with self._pool(replace(self._suite, only=only), modules) as pool:
            coverage = run_with_coverage(pool, for_forks=True)
            context, workers = prepare_engine(pool, coverage, self._mutants.sources)
            reach = Reach(coverage, pool.config)

            def search(test: NewTest, cases: tuple[int, ...]) -> Steps[None]:
                edits = self._edits(reach, cases, written[test.id], is_hollow=bool(test.why_hollow))
                seconds = max(_SECONDS_PER_TEST, _RUNS_PER_TEST * coverage.seconds(cases))
                found[test.id] = yield from search_for_a_catch(context, cases, edits, seconds)

            work = ((each, cases) for each in tests if (cases := _cases_of(each.id, coverage)))
            replace(workers, spares=()).carry_out(
                context,
                ((Run(Route.SWAP, start=cases[0]), search(each, cases), unobserved) for each, cases in work),
            )
        return found

    def _edits(
        self, reach: Reach, cases: Sequence[int], test: ChangedTest, *, is_hollow: bool
    ) -> Iterator[Mutant]:
        """Noise counts too, since a test may be there to check a message."""
        mutants, changed = self._mutants, set(self._change.own_files)

        def rank(path: str) -> tuple[bool, bool, str]:
            return path not in changed, path.rpartition("/")[2].strip("_") not in test.path, path

        def is_named(edit: Mutant) -> bool:
            return edit.function is not None and f"{edit.function.name.rpartition('.')[2]}(" in test.text

        def at(lines: Collection[Line], *, stubs: bool = False) -> Iterator[Mutant]:
            for path in sorted({path for path, _ in lines}, key=rank):
                edits = (each for each in mutants.of(path, stubs=stubs) if line_of(each) in lines)
                yield from sorted(
                    edits, key=lambda each: (each.site is Site.MODULE, not is_named(each), each.role)
                )

        def likely() -> Iterator[Mutant]:
            """A test is usually there for a changed line, or for one that shares a rare word with it."""
            ours = sorted(line for line in run if line[0] in changed)
            new = [line for line in ours if reach.text_of(line) not in (self._change.before(line[0]) or b"")]
            words = set(words_in(test.text.encode()))
            for path, number in dict.fromkeys([*new, *reach.rarely_saying(words, {path for path, _ in run})]):
                edits = (each for each in mutants.of(path) if each.line == number and line_of(each) in run)
                yield from islice(edits, _MUTANTS_OF_A_LINE)

        run = reach.run_by(cases, mutants.paths)
        yield from islice(at(run, stubs=True), _MOST_STUBS)
        if not is_hollow:  # for a hollow one, stubs are enough to show a check that is known by no name
            yield from (first := list(islice(likely(), _MOST_STUBS)))
            yield from islice((each for each in at(run) if each not in first), _MOST_MUTANTS)
            named = [
                line for line in reach.named_by(cases, mutants.paths) if reach.name_set_by(line) in test.text
            ]
            yield from islice(at(named), _MOST_STUBS)


def _written_at(test: ChangedTest) -> WrittenAt:
    return test.path, test.lines[0], test.lines[-1], test.id


def _owner(cases: Sequence[Case], changed: Sequence[ChangedTest]) -> ChangedTest | None:
    """A decorator can make a test seem to be written elsewhere, and then only its id tells."""
    case = cases[0]
    for each in changed:
        if case.line in each.lines if case.path == each.path else case.test == each.id:
            return each if case.is_function == bool(each.name) else None
    return None


def _new_test(observed: Observed, test: str, written: ChangedTest) -> NewTest:
    facts = (written.path, written.line, written.is_new, written.is_self_contained, written.had_no_check)
    return NewTest.of(observed, test, *facts)


def _cases_of(test: str, coverage: CoverageRun) -> tuple[int, ...]:
    cases = coverage.cases_of(test)
    return tuple(cases[:: len(cases) // _MOST_CASES + 1])
