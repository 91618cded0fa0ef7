"""Asks of each new or changed test whether it can fail, and whether it needs the change to pass."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from mutgate.cache.mutants import MutantRequest, load_mutants
from mutgate.commands.guard.runner import GuardRunner
from mutgate.engine.context import SuiteContext
from mutgate.engine.own_checks import Checks, Search, search_for_a_catch
from mutgate.engine.readers import Readers
from mutgate.errors import CannotCheck, NoTests
from mutgate.execution.limits import mutant_limits
from mutgate.execution.pool import WorkerPool
from mutgate.gates import diff as rules
from mutgate.gates.findings import Finding
from mutgate.mutants.model import Mutant, Site, Source
from mutgate.project.config import Filters, MutantSet
from mutgate.project.model import Suite
from mutgate.results.coverage import CoverageRun
from mutgate.selection.change import Change
from mutgate.selection.options import read_source
from mutgate.selection.tests_of_change import ChangedTest
from mutgate.session.coverage_run import run_with_coverage
from mutgate.session.executor import WorkerExecutor
from mutgate.session.resources import Session
from mutgate.worker.coverage_map import READ
from mutgate.workspace.syntax import parse

_MOST_CASES = 30
# For a test that names none of its modules' values: it sees them through functions, which were edited first.
_FEW_AT_IMPORT = 10
_SECONDS_PER_TEST, _RUNS_PER_TEST = 5, 40  # whichever takes longer
_SIGN_OF_A_CHECK = re.compile(
    r"assert|raises|warns|fail|expect|check|verify|validate|compare|\braise\b", re.I
)


def judge_tests(
    session: Session, change: Change, tests: Sequence[ChangedTest], suites: Sequence[Suite], first_number: int
) -> list[Finding]:
    """Each test is judged in the first of the suites that runs it."""
    findings, left = list[Finding](), {test.id: test for test in tests}
    for suite in suites:
        # A test may need those before it in its file.
        for only in (tuple(left), tuple({test.path: None for test in left.values()})) if left else ():
            modules = [module.path for module in session.snapshot.project.modules]
            with session.pool(replace(suite, only=only), modules, jobs=1, first_number=first_number) as pool:
                try:
                    coverage = run_with_coverage(pool, for_forks=True)
                except NoTests:
                    break
                except CannotCheck:
                    if only == tuple(left):
                        continue
                    raise
                trial = _Trial(session, change, pool, coverage)
                ran = [left.pop(test.id) for test in list(left.values()) if trial.cases_of(test)]
                findings += (finding for test in ran for finding in trial.judge(test))
                findings += _pinning_nothing(change, pool, [test for test in ran if test.is_new])
                break
    return [*findings, *rules.not_run(list(left))]


class _Trial:
    def __init__(self, session: Session, change: Change, pool: WorkerPool, coverage: CoverageRun) -> None:
        self._session, self._coverage = session, coverage
        self._slots, self._changed = pool.config.slots, set(change.own_files)
        self._python = pool.config.interpreter.path
        self._sources: dict[str, Source] = {}
        self._made: dict[tuple[str, MutantSet | None], list[Mutant]] = {}
        project = session.snapshot.project
        self._modules = {session.snapshot.prefix + module.path: module.path for module in project.modules}
        limits = mutant_limits(project.config, coverage.peak_memory, 1)
        self._executor = WorkerExecutor(pool, pool.workers[0], self._sources, limits)
        self._suite = SuiteContext(
            coverage,
            self._slots,
            Readers(coverage, self._slots, session.snapshot.read, partial(parse, self._python)),
            self._sources,
            workers=1,
            has_devices=bool(pool.config.devices),
        )
        self._cases: dict[tuple[str, str], list[int]] = defaultdict(list)
        for number, test in enumerate(coverage.tests):
            self._cases[test.file, test.function] += [] if test.skipped else [number]

    def cases_of(self, test: ChangedTest) -> tuple[int, ...]:
        """pytest's ids are from its rootdir, which may lie above or below the project's."""
        for (file, name), cases in self._cases.items():
            if name == test.name and (f"/{test.path}".endswith(f"/{file}") or file.endswith(f"/{test.path}")):
                return tuple(cases[:: len(cases) // _MOST_CASES + 1])
        return ()

    def judge(self, test: ChangedTest) -> Iterator[Finding]:
        cases = self.cases_of(test)
        slots = {
            slot
            for case in cases
            for slot in self._coverage.recording.slot_sets[self._coverage.tests[case].slots]
        }
        entered = self._entered_modules(slots, test)
        seconds = max(_SECONDS_PER_TEST, _RUNS_PER_TEST * self._coverage.seconds(cases))

        def search(mutants: MutantSet | None) -> Search:
            return search_for_a_catch(
                self._suite, self._executor, cases, self._edits(entered, slots, mutants, test), seconds
            )

        found = stubs = search(None)
        if stubs.checks in (Checks.CAUGHT_NOTHING, Checks.OUT_OF_TIME):
            found = search(MutantSet.EXTENDED)
        tried = stubs.tried + (found.tried if found is not stubs else 0)
        is_exhaustive = found.checks is stubs.checks is Checks.CAUGHT_NOTHING
        # With no check in sight, the edits that there was no time for cannot matter.
        is_hopeless = found.checks is Checks.OUT_OF_TIME and not _SIGN_OF_A_CHECK.search(
            test.text.partition("(")[2]
        )
        if tried and (is_exhaustive or is_hopeless):
            yield rules.cannot_fail(test.id, test.path, test.line, tried)
        elif tried and found.checks is not Checks.CAN_FAIL:
            is_dependent = found.checks is Checks.NEEDS_OTHER_TESTS
            why = (
                "it fails when it is run by itself"
                if is_dependent
                else f"it caught none of the {tried} edits that there was time for"
            )
            yield rules.not_decided(test.id, test.path, test.line, why)

    def _entered_modules(self, slots: set[int], test: ChangedTest) -> list[str]:
        """Those whose functions it runs. The changed ones come first, then its file's namesakes."""
        places = map(self._slots.place, filter(self._slots.is_in_file, slots))
        paths = {
            self._modules[path] for path, distance in places if distance > READ and path in self._modules
        }

        def rank(path: str) -> tuple[bool, bool, str]:
            return path not in self._changed, path.rpartition("/")[2].strip("_") not in test.path, path

        return sorted(paths, key=rank)

    def _edits(
        self, paths: Sequence[str], slots: set[int], mutants: MutantSet | None, test: ChangedTest
    ) -> Iterator[Mutant]:
        """Made only as they are needed. Noise counts too, since a test may be there to check a message."""

        def is_named(edit: Mutant) -> bool:
            return edit.function is not None and f"{edit.function.name.rpartition('.')[2]}(" in test.text

        for path in paths:
            reached = (each for each in self._of(path, mutants) if self._slots.reach_slot(each) in slots)
            yield from sorted(reached, key=lambda each: not is_named(each))
        at_import = (each for path in paths for each in self._of(path, mutants) if each.site is Site.MODULE)
        words = set(re.findall(r"\w+", test.text))
        names_a_value = any(words & _values(self._parse(path, self._source(path))) for path in paths)
        yield from islice(at_import, None if names_a_value else _FEW_AT_IMPORT)

    def _parse(self, path: str, source: Source) -> ast.Module:
        return parse(self._python, path, source.text.encode(source.encoding))

    def _source(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = read_source(self._session.snapshot, path)
        return self._sources[path]

    def _of(self, path: str, mutants: MutantSet | None) -> list[Mutant]:
        if (path, mutants) not in self._made:
            request = MutantRequest(self._source(path), Filters(), mutants)
            self._made[path, mutants] = load_mutants({path: request}, self._session.store, 1).by_path[path]
        return self._made[path, mutants]


def _values(module: ast.Module) -> set[str]:
    """The names of its classes, and of the variables outside its functions."""
    names, nodes = set[str](), list[ast.AST]([module])
    for node in nodes:  # it grows
        match node:
            case ast.ClassDef(name=name) | ast.Name(id=name, ctx=ast.Store()):
                names.add(name)
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            nodes += ast.iter_child_nodes(node)
    return names


def _pinning_nothing(change: Change, pool: WorkerPool, tests: Sequence[ChangedTest]) -> list[Finding]:
    """The new tests that pass on the merge base's sources too."""
    project, prefix = change.snapshot.project, change.snapshot.prefix
    changed = {module.path for module in project.modules}.intersection(change.own_files)
    if not (tests and changed):
        return []
    names = " or ".join({test.name.rpartition("::")[2] for test in tests})
    arguments = (*{test.path: None for test in tests}, "-k", names, "--continue-on-collection-errors")
    outcomes = GuardRunner(pool).outcomes(arguments, {prefix + path: change.before(path) for path in changed})
    passed, failed = ({each.partition("[")[0] for each in ids} for ids in outcomes)
    return [rules.passes_without_change(t.id, t.path, t.line) for t in tests if t.id in passed - failed]
