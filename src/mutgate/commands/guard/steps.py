"""`mutgate guard`: the check on unchanged code, under each wrong implementation, and unchanged again."""

import contextlib
import posixpath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from mutgate.commands.guard.runner import GuardRunner
from mutgate.errors import CannotCheck, suggest
from mutgate.gates.findings import Finding, GateResult, Level
from mutgate.gates.guards import ledger as ledger_file
from mutgate.gates.guards.definition import Guard, read_guards
from mutgate.gates.guards.observed import Use, observed_names, observed_triggers
from mutgate.gates.guards.proof import Attempt, judge, require_unedited_pass
from mutgate.gates.guards.triggers import Tree, Triggers, own_files, triggers_of
from mutgate.mutants.model import Source
from mutgate.project.config import Lane
from mutgate.project.model import Suite
from mutgate.project.pytest_settings import PYTEST_SETTINGS, pytest_settings, settings_in
from mutgate.session.resources import Session
from mutgate.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Request:
    names: tuple[str, ...] = ()
    update: bool = False
    status: bool = False
    retire: Sequence[tuple[str, str]] = ()
    python: str | None = None


def run_guards(snapshot: Snapshot, request: Request, say: Callable[[str], None]) -> GateResult:
    root, tree = snapshot.project.root, _tree(snapshot, within=snapshot.prefix)
    declared = read_guards(snapshot.project.config.guards)
    ledger = ledger_file.load_ledger(root)
    if request.retire:
        for name, reason in request.retire:
            ledger = ledger.retiring(name, reason, declared)
        ledger_file.save_ledger(root, ledger)
        return GateResult("guard", f"Retired {', '.join(name for name, _ in request.retire)}.")
    if not declared and not ledger.guards:
        raise CannotCheck(
            "No guard is declared.", "Declare one under [tool.mutgate.guards] in pyproject.toml."
        )
    for name in set(request.names) - {*declared, *ledger.guards}:
        raise CannotCheck(
            f"No guard is named {name!r}.", suggest(name, declared, "--status lists the guards.")
        )
    chosen = [guard for guard in declared.values() if guard.name in (request.names or declared)]
    triggers = {guard.name: triggers_of(guard, tree) for guard in chosen}
    everywhere = _tree(snapshot, within="")
    recorded = {name: observed_triggers(entry.triggers, everywhere) for name, entry in ledger.guards.items()}
    present = {name: recorded.get(name, {}) | each for name, each in triggers.items()}
    if request.status:
        return ledger_file.status(ledger, declared, present)
    rows, findings = [], []
    with Session(snapshot) as session, contextlib.ExitStack() as pools:
        prover = _GuardCheck(session, pools, tree, request.python)
        for guard in chosen:
            say(f"proving {guard.name}")
            found = prover.prove(guard, triggers[guard.name])
            code = GateResult("guard", "", tuple(found)).exit_code
            rows.append((guard.name, ("defended", "not defended", "not checked")[code], guard.claim))
            findings += found
            if request.update and code == 0:
                seen = observed_names(prover.uses(guard), everywhere, triggers[guard.name])
                ledger = ledger.defending(guard, observed_triggers(seen, everywhere) | triggers[guard.name])
                ledger_file.save_ledger(root, ledger)
            elif request.update and code == 1 and guard.name in ledger.guards:
                ledger_file.save_ledger(root, ledger := ledger.doubting(guard.name))
            elif code == 0 and (
                guard.name not in ledger.guards or ledger.fired(guard.name, present[guard.name])
            ):
                message = f"{guard.name}: this proof is not in the ledger. --update records it."
                findings.append(Finding("unrecorded", Level.NOTE, message, subject=guard.name))
    return ledger_file.guard_result(rows, findings, ledger, declared)


def _tree(snapshot: Snapshot, *, within: str) -> Tree:
    """The files under a folder of the repository."""
    root, top = snapshot.project.root, snapshot.repository.top
    paths = {
        posixpath.relpath(path, snapshot.prefix or "."): path
        for path in snapshot.files
        if path.startswith(within) and not snapshot.is_baseline(path) and (top / path).is_file()
    }
    modules = set(snapshot.project.layout.modules)
    return Tree(
        paths, modules, lambda path: snapshot.read(paths[path]), lambda path: pytest_settings(root / path)
    )


@dataclass(frozen=True)
class _Wrong:
    label: str
    changes: dict[str, bytes | None]
    line: int | None = None  # of the target


class _GuardCheck:
    def __init__(self, session: Session, pools: contextlib.ExitStack, tree: Tree, python: str | None) -> None:
        self._session, self._pools, self._tree, self._python = session, pools, tree, python
        self._snapshot = session.snapshot
        self._runners: dict[Suite, GuardRunner] = {}
        self._runner_of: dict[str, GuardRunner] = {}

    def prove(self, guard: Guard, triggers: Triggers) -> list[Finding]:
        """One guard that cannot be checked does not hide what the others show."""
        try:
            return self._prove(guard, triggers)
        except CannotCheck as error:
            message = f"{guard.name}: {error.cause}"
            finding = Finding("error", Level.UNCHECKED, message, "pyproject.toml", subject=guard.name)
            return [replace(finding, remedy=error.remedy, detail=error.detail)]

    def uses(self, guard: Guard) -> list[Use]:
        """Of a guard that was just proven. Without files that git ignores, which another machine may lack."""
        prefix, ignored = self._snapshot.prefix, self._snapshot.ignored
        uses = self._runner_of[guard.name].uses(guard)
        return [each for each in uses if posixpath.normpath(prefix + each.path) not in ignored]

    def _prove(self, guard: Guard, triggers: Triggers) -> list[Finding]:
        for name in (name for name, digest in triggers.items() if digest is None):
            raise CannotCheck(f"The {name} is gone or was never there.", "Mend the name in the guard.")
        target = self._tree.module(guard.target.partition(":")[0]) if guard.target else None
        wrongs = [*self._stubs(guard, target), *self._patches(guard, target)]
        runner = self._runner_of[guard.name] = self._runner_for(
            {path for wrong in wrongs for path in wrong.changes}
        )
        require_unedited_pass(unedited := runner.check(guard, {}), "the check")
        unedited_controls = runner.tests(guard.controls, {}) if guard.controls else None
        if unedited_controls:
            require_unedited_pass(unedited_controls, "a control")
        tried = []
        for wrong in wrongs:
            attempt = Attempt(wrong.label, runner.check(guard, wrong.changes, unedited))
            if attempt.check.failure and not attempt.check.is_broken:
                attempt = replace(attempt, broken_import=runner.broken_import(wrong.changes, unedited))
                if unedited_controls and not attempt.broken_import:
                    attempt = replace(
                        attempt, controls=runner.tests(guard.controls, wrong.changes, unedited_controls)
                    )
            tried.append(attempt)
        # A check that passes only once, or that was spoiled outside the tree, fails under anything.
        require_unedited_pass(runner.check(guard, {}, unedited), "the check, run once more,")
        return judge(guard, unedited, tried, target or guard.patches[0], wrongs[0].line)

    def _stubs(self, guard: Guard, target: str | None) -> Iterator[_Wrong]:
        from mutgate.mutants.wrong import find_body, stubbed  # libcst would slow --status

        if guard.stubs and guard.target and target:
            body = find_body(Source.decode(target, self._tree.read(target)), guard.target.partition(":")[2])
            for stub in guard.stubs:
                changes: dict[str, bytes | None] = {self._snapshot.prefix + target: stubbed(body, stub)}
                yield _Wrong(f"`{' '.join(stub.split())}`", changes, body.outline.line(body.place))

    def _patches(self, guard: Guard, target: str | None) -> Iterator[_Wrong]:
        from mutgate.mutants.wrong import patched

        check = own_files(guard, self._tree) - {target}
        for patch in guard.patches:
            changes = patched(self._snapshot, patch)
            for whole, content in changes.items():
                path, name = whole.removeprefix(self._snapshot.prefix), posixpath.basename(whole)
                before = self._snapshot.read(whole) if whole in self._snapshot.files else None
                # pytest's settings say what a check by pytest is, but their file may hold much else.
                is_of_pytest = (
                    guard.tests
                    and name in PYTEST_SETTINGS
                    and settings_in(name, before) != settings_in(name, content)
                )
                if (
                    path in check
                    or is_of_pytest
                    or (guard.tests and name == "conftest.py" and before is None)
                ):
                    cause = f"The patch {patch} edits the check: {path}."
                    raise CannotCheck(cause, "Take that file out of the patch.")
            yield _Wrong(patch, changes)

    def _runner_for(self, changed: set[str]) -> GuardRunner:
        """In the lane and the interpreter of the code that is made wrong."""
        modules = self._snapshot.project.modules
        theirs = next(
            (each.suite for each in modules if self._snapshot.prefix + each.path in changed), Suite()
        )
        suite = Suite(lane=theirs.lane, python=theirs.python or self._python)
        if suite.lane is Lane.GPU and not self._session.devices:
            raise CannotCheck(
                "Its target is in the gpu lane, which has no device.", "Run it where there is one."
            )
        if suite not in self._runners:
            self._runners[suite] = GuardRunner(self._pools.enter_context(self._session.pool(suite, jobs=1)))
        return self._runners[suite]
