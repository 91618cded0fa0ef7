"""`mutgate guard`: the null arm, then each wrong implementation, then the null arm again."""

import contextlib
import posixpath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from mutgate.errors import CannotCheck, suggest
from mutgate.gates.findings import Finding, GateResult, Level
from mutgate.gates.guards import ledger as book
from mutgate.gates.guards.definition import Guard, read_guards
from mutgate.gates.guards.proof import Arm, judge, require_null_arm
from mutgate.gates.guards.triggers import Tree, Triggers, check_files, triggers_of
from mutgate.measuring.workshop import Workshop
from mutgate.mutants.model import Source
from mutgate.project.config import Lane
from mutgate.project.layout import is_test_code
from mutgate.project.model import Suite
from mutgate.project.pytest_settings import PYTEST_SETTINGS
from mutgate.runners.arms import Arms
from mutgate.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Request:
    names: tuple[str, ...] = ()
    update: bool = False
    status: bool = False
    retire: Sequence[tuple[str, str]] = ()
    python: str | None = None


def run_guards(snapshot: Snapshot, request: Request, say: Callable[[str], None]) -> GateResult:
    root, tree = snapshot.project.root, _tree(snapshot)
    declared = read_guards(snapshot.project.config.guards)
    ledger = book.load_ledger(root)
    if request.retire:
        for name, reason in request.retire:
            ledger = ledger.retiring(name, reason, declared)
        book.save_ledger(root, ledger)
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
    if request.status:
        return book.status(ledger, declared, triggers)
    rows, findings = [], []
    with Workshop(snapshot) as workshop, contextlib.ExitStack() as crews:
        prover = _Prover(workshop, crews, tree, request.python)
        for guard in chosen:
            say(f"proving {guard.name}")
            found = prover.prove(guard, triggers[guard.name])
            code = GateResult("guard", "", tuple(found)).exit_code
            rows.append((guard.name, ("defended", "not defended", "not checked")[code], guard.claim))
            findings += found
            if request.update and (code == 0 or (code == 1 and guard.name in ledger.guards)):
                ledger = (
                    ledger.doubting(guard.name) if code else ledger.defending(guard, triggers[guard.name])
                )
                book.save_ledger(root, ledger)
            elif code == 0 and (
                guard.name not in ledger.guards or ledger.fired(guard.name, triggers[guard.name])
            ):
                message = f"{guard.name}: this proof is not in the ledger. --update records it."
                findings.append(Finding("unrecorded", Level.NOTE, message, subject=guard.name))
    return book.guard_result(rows, findings, ledger, declared)


def _tree(snapshot: Snapshot) -> Tree:
    prefix, root = snapshot.prefix, snapshot.project.root
    files = {
        path
        for path in snapshot.project_files()
        if not snapshot.is_baseline(prefix + path) and (root / path).is_file()
    }
    return Tree(files, set(snapshot.project.layout.modules), lambda path: snapshot.read(prefix + path))


@dataclass(frozen=True)
class _Wrong:
    label: str
    changes: dict[str, bytes | None]
    line: int | None = None  # of the target


class _Prover:
    def __init__(
        self, workshop: Workshop, crews: contextlib.ExitStack, tree: Tree, python: str | None
    ) -> None:
        self._workshop, self._crews, self._tree, self._python = workshop, crews, tree, python
        self._snapshot = workshop.snapshot
        self._arms: dict[Suite, Arms] = {}

    def prove(self, guard: Guard, triggers: Triggers) -> list[Finding]:
        """One guard that cannot be checked does not hide what the others show."""
        try:
            return self._prove(guard, triggers)
        except CannotCheck as error:
            message = f"{guard.name}: {error.cause}"
            finding = Finding("error", Level.UNCHECKED, message, "pyproject.toml", subject=guard.name)
            return [replace(finding, remedy=error.remedy, detail=error.detail)]

    def _prove(self, guard: Guard, triggers: Triggers) -> list[Finding]:
        for name in (name for name, digest in triggers.items() if digest is None):
            raise CannotCheck(f"The {name} is gone or was never there.", "Mend the name in the guard.")
        target = self._tree.module(guard.target.partition(":")[0]) if guard.target else None
        wrongs = [*self._stubs(guard, target), *self._patches(guard, target)]
        arms = self._arms_for({path for wrong in wrongs for path in wrong.changes})
        require_null_arm(null := arms.check(guard, {}), "the check")
        null_controls = arms.tests(guard.controls, {}) if guard.controls else None
        if null_controls:
            require_null_arm(null_controls, "a control")
        tried = []
        for wrong in wrongs:
            arm = Arm(wrong.label, arms.check(guard, wrong.changes, null))
            if arm.check.failure and not arm.check.is_broken:
                arm = replace(arm, broken_import=arms.broken_import(wrong.changes, null))
                if null_controls and not arm.broken_import:
                    arm = replace(arm, controls=arms.tests(guard.controls, wrong.changes, null_controls))
            tried.append(arm)
        # A check that passes only once, or that an arm spoiled from outside the tree, fails under anything.
        require_null_arm(arms.check(guard, {}, null), "the check, run once more,")
        return judge(guard, null, tried, target or guard.patches[0], wrongs[0].line)

    def _stubs(self, guard: Guard, target: str | None) -> Iterator[_Wrong]:
        from mutgate.mutants.wrong import find_body, stubbed  # libcst would slow --status

        if guard.stubs and guard.target and target:
            body = find_body(Source.decode(target, self._tree.read(target)), guard.target.partition(":")[2])
            for stub in guard.stubs:
                changes: dict[str, bytes | None] = {self._snapshot.prefix + target: stubbed(body, stub)}
                yield _Wrong(f"`{' '.join(stub.split())}`", changes, body.outline.line(body.place))

    def _patches(self, guard: Guard, target: str | None) -> Iterator[_Wrong]:
        from mutgate.mutants.wrong import patched

        check = check_files(guard, self._tree).keys() - {target}
        for patch in guard.patches:
            changes = patched(self._snapshot, patch)
            for path in (each.removeprefix(self._snapshot.prefix) for each in changes):
                if path in check or is_test_code(path) or posixpath.basename(path) in PYTEST_SETTINGS:
                    cause = f"The patch {patch} edits the check: {path}."
                    raise CannotCheck(cause, "Take that file out of the patch.")
            yield _Wrong(patch, changes)

    def _arms_for(self, changed: set[str]) -> Arms:
        """In the lane and the interpreter of the code that is made wrong."""
        modules = self._snapshot.project.modules
        theirs = next(
            (each.suite for each in modules if self._snapshot.prefix + each.path in changed), Suite()
        )
        suite = Suite(lane=theirs.lane, python=theirs.python or self._python)
        if suite.lane is Lane.GPU and not self._workshop.devices:
            raise CannotCheck(
                "Its target is in the gpu lane, which has no device.", "Run it where there is one."
            )
        if suite not in self._arms:
            self._arms[suite] = Arms(self._crews.enter_context(self._workshop.crew(suite, jobs=1)))
        return self._arms[suite]
