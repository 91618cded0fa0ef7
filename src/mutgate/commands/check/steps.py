"""`mutgate check`: each adopted gate, as suits a change or the default branch."""

import os
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mutgate.commands import ratchet
from mutgate.commands.audit import steps as audit
from mutgate.commands.check.services import Occasion, find_occasion
from mutgate.commands.diff import steps as diff
from mutgate.commands.diff.pushed import change_to_judge
from mutgate.commands.floors.steps import run_floors
from mutgate.commands.guard import steps as guard
from mutgate.commands.stubs import run_stubs
from mutgate.errors import CannotCheck
from mutgate.files import read_text
from mutgate.gates.adopted import FILES, Baselines, combine, compare
from mutgate.gates.audit_settings import Rule
from mutgate.gates.findings import Finding, GateResult, Level
from mutgate.project.layout import is_within
from mutgate.project.tables import read_toml
from mutgate.selection.change import Change
from mutgate.selection.options import Selection
from mutgate.session.resources import UneditedRuns
from mutgate.session.task import Progress
from mutgate.workspace.snapshot import Snapshot

_ON_DEFAULT_BRANCH = "It runs on the default branch, and on a change to its baseline or to the settings."


@dataclass(frozen=True)
class Request:
    selection: Selection
    ref: str | None = None
    coverage: Path | None = None
    junit: tuple[Path, ...] = ()
    without: tuple[str, ...] = ()


def run_check(
    snapshot: Snapshot, request: Request, progress: Progress, say: Callable[[str], None]
) -> GateResult:
    try:
        occasion = find_occasion(os.environ, snapshot.repository)
        if request.ref and not occasion.bases:  # outside CI, to name a base is to ask about a change
            occasion = Occasion("a change", False)
        ref = request.ref or occasion.base(snapshot.repository)
        with change_to_judge(snapshot, ref, request.selection.python) as change:
            return _Check(change, occasion, request, progress, say).run()
    except CannotCheck as error:
        return combine([_not_checked("baselines", error)], {}, "this commit", is_blocking=True)


class _Check:
    def __init__(
        self,
        change: Change,
        occasion: Occasion,
        request: Request,
        progress: Progress,
        say: Callable[[str], None],
    ) -> None:
        self._change, self._occasion, self._request = change, occasion, request
        self._snapshot, self._progress, self._say = change.snapshot, progress, say
        root = self._snapshot.project.root
        earlier = {name: self._earlier_text(path) for name, path in FILES.items()}
        self._earlier = Baselines({name: text for name, text in earlier.items() if text is not None})
        self._present = Baselines(
            {
                name: read_text(root / path, "Mend it.")
                for name, path in FILES.items()
                if (root / path).exists()
            }
        )
        self._settings = read_toml(root / "pyproject.toml").table("tool").values
        self._earlier_settings = _tools(self._earlier_text("pyproject.toml"))
        self._runs = UneditedRuns()

    def _earlier_text(self, path: str) -> str | None:
        return self._snapshot.repository.text_at_merge_base(
            self._change.base, self._snapshot.project.root, path
        )

    def run(self) -> GateResult:
        gates, not_run = self._choose()
        if len(gates.keys() & {"diff", "ratchet", "stubs"}) > 1:
            self._runs.probed = frozenset(
                each.path for each in self._snapshot.project.modules if not each.excluded
            )
        results = []
        for name, run in gates.items():
            self._progress(f"checking {name}", 0, 0, 0)
            try:
                results.append(run())
            except CannotCheck as error:
                results.append(_not_checked(name, error))
        return combine(results, not_run, self._occasion.name, is_blocking=self._is_blocking())

    def _choose(self) -> tuple[dict[str, Callable[[], GateResult]], dict[str, str]]:
        """The gates to run, and why each other adopted one is not. `baselines` answers for a deleted one."""
        adopted, config, is_merged = (
            self._present.gates,
            self._snapshot.project.config,
            self._occasion.is_merged,
        )
        has_new_settings = any(
            self._settings.get(each) != self._earlier_settings.get(each) for each in ("mutgate", "mutmut")
        )
        gates: dict[str, Callable[[], GateResult]] = {}
        not_run = {}
        if self._earlier.texts or self._present.texts:
            gates["baselines"] = lambda: compare(self._earlier, self._present, self._change.ref)
        if not (is_merged and "ratchet" in adopted):
            gates["diff"] = self._diff
        if "ratchet" in adopted and (
            is_merged or has_new_settings or self._present.differs(self._earlier, "ratchet")
        ):
            gates["ratchet"] = self._ratchet
        elif "ratchet" in adopted:
            not_run["ratchet"] = _ON_DEFAULT_BRANCH
        elif is_merged:
            not_run["ratchet"] = "It has no baseline. `mutgate ratchet --update` records one."
        if "floors" in adopted:
            gates["floors"] = self._floors
        if "stubs" in adopted:
            is_whole = is_merged or has_new_settings or self._present.differs(self._earlier, "accepted")
            modules = (each.path for each in self._snapshot.project.modules if not each.excluded)
            paths = [path for path in modules if any(is_within(path, each) for each in adopted["stubs"])]
            if paths := [path for path in paths if is_whole or path in self._change.own_files]:
                gates["stubs"] = lambda: self._stubs(paths)
            else:
                not_run["stubs"] = "The change edits none of its modules."
        if "guard" in adopted or config.guards.values:
            gates["guard"] = self._guard
        if "audit" in adopted or config.audit.values:
            gates["audit"] = self._audit
        not_run |= {
            name: "It is left out by --without." for name in self._request.without if gates.pop(name, None)
        }
        if not gates:
            raise CannotCheck("No gate is left to run.", "Leave out --without.")
        return gates, not_run

    def _diff(self) -> GateResult:
        request = diff.Request(self._request.selection, runs=self._runs)
        return diff.judge_change(self._change, request, self._progress, self._say)

    def _ratchet(self) -> GateResult:
        request = ratchet.Request(self._request.selection, against=self._against(), runs=self._runs)
        return ratchet.run_ratchet(self._snapshot, request, self._progress, self._say)

    def _floors(self) -> GateResult:
        if not self._request.coverage:
            remedy = "Give it --coverage FILE, from `pytest --cov --cov-branch --cov-report=json:FILE`."
            raise CannotCheck(f"{FILES['floors']} exists, and there is no coverage report to check.", remedy)
        return run_floors(
            self._snapshot.project.root, self._request.coverage, update=False, against=self._against()
        )

    def _stubs(self, paths: Sequence[str]) -> GateResult:
        selection = replace(self._request.selection, scopes=tuple(paths))
        return run_stubs(
            self._snapshot, selection, self._progress, update=False, runs=self._runs, may_be_empty=True
        )

    def _guard(self) -> GateResult:
        """With a ledger, the proofs are on record, and may be too slow to make again."""
        if not (self._snapshot.project.config.guards.values or self._present.ledger.guards):
            return GateResult("guard", "Every claim is retired.")
        request = guard.Request(status="guard" in self._present.texts, python=self._request.selection.python)
        return guard.run_guards(self._snapshot, request, self._say)

    def _audit(self) -> GateResult:
        request = audit.Request(self._request.junit, self._against(), python=self._request.selection.python)
        result = audit.run_audit(self._snapshot, request, self._say)
        if Rule.IN_NO_LANE not in self._present.gates or request.junit:
            return result
        message = (
            f"The audit was recorded with --junit, and {Rule.IN_NO_LANE} cannot be checked without that."
        )
        lacking = Finding("no-input", Level.UNCHECKED, message, remedy="Give --junit FILE for each CI job.")
        return replace(result, findings=(*result.findings, lacking))

    def _against(self) -> str:
        """By name if that means the same commit, which it need not under a push hook."""
        ref, base = self._change.ref, self._change.base
        return (
            ref
            if self._snapshot.repository.commit(ref) and self._snapshot.repository.merge_base(ref) == base
            else base
        )

    def _is_blocking(self) -> bool:
        """A change cannot excuse itself, unless it is the one that brings mutgate in."""
        earlier = self._earlier_settings.get("mutgate")
        was_blocking = (earlier is not None or self._earlier.texts) and (earlier or {}).get("blocking", True)
        return self._snapshot.project.config.blocking or bool(was_blocking)


def _tools(pyproject: str | None) -> dict[str, Any]:
    try:
        tools: dict[str, Any] = tomllib.loads(pyproject or "").get("tool", {})
    except tomllib.TOMLDecodeError:  # the change mends it
        return {}
    return tools


def _not_checked(gate: str, error: CannotCheck) -> GateResult:
    finding = Finding("error", Level.UNCHECKED, error.cause, remedy=error.remedy, detail=error.detail)
    return GateResult(gate, error.cause, (finding,))
