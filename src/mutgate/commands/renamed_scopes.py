"""Keeps code in the gate when it is moved out of the gated scopes."""

import contextlib
from dataclasses import replace
from itertools import takewhile
from pathlib import PurePosixPath

from mutgate.gates.findings import Finding, Level
from mutgate.gates.ratchet.baseline import PATH, Baseline
from mutgate.gates.ratchet.check import UPDATE
from mutgate.project.layout import is_within
from mutgate.workspace.repository import GitFailed, run_git
from mutgate.workspace.snapshot import Snapshot


def follow_renamed_scopes(snapshot: Snapshot, baseline: Baseline) -> tuple[Baseline, list[Finding]]:
    """The baseline with the new places among its scopes. Recorded mutants then follow their code as usual."""
    files = set(snapshot.project_files())
    gone = sorted(baseline.modules.keys() - files)
    ungated = [module.path for module in snapshot.project.modules if not baseline.gates(module.path)]
    by_git = _renames(snapshot) if gone and ungated else {}
    new_files = [path for path in ungated if snapshot.prefix + path in snapshot.untracked]
    moves = {}
    for old in gone:
        # git knows no rename to a file that was never added, nor any in a clone with no history.
        namesakes = [
            path for path in (new_files if by_git is not None else ungated) if _name(path) == _name(old)
        ]
        new = (by_git or {}).get(old) or max(namesakes, key=lambda path: _shared_end(old, path), default=None)
        if new in ungated:
            moves[old] = new
    scopes = {_new_scope(old, new, baseline, files) for old, new in moves.items()}
    findings = [
        Finding(
            "moved",
            Level.NOTE,
            "Gated code has moved here, and stays gated.",
            scope,
            remedy=f"Record that with {UPDATE}.",
        )
        for scope in sorted(scopes)
    ]
    empty = [scope for scope in baseline.scopes if not any(is_within(path, scope) for path in files)]
    lost = [scope for scope in empty if not any(is_within(old, scope) for old in moves)]
    findings += (
        Finding(
            "empty-scope",
            Level.WARNING,
            f"The gated scope {scope} matches no file.",
            subject=scope,
            remedy=f"If its code has moved, gate that with {UPDATE} and --scope.",
        )
        for scope in lost
    )
    kept = (scope for scope in baseline.scopes if scope in lost or scope not in empty)
    return replace(baseline, scopes=(*kept, *sorted(scopes))), findings


def _renames(snapshot: Snapshot) -> dict[str, str] | None:
    """Since the baseline was last committed. None if git cannot tell."""
    root = snapshot.project.root
    with contextlib.suppress(GitFailed):
        if run_git(root, "rev-parse", "--is-shallow-repository").strip() == "false":
            commit = run_git(root, "log", "-1", "--format=%H", "--", PATH).strip() or "HEAD"
            options = ("-z", "--name-status", "--find-renames=30%", "--diff-filter=R", "--relative")
            fields = run_git(root, "diff-index", *options, commit, "--").split("\0")
            return dict(zip(fields[1::3], fields[2::3], strict=True))
    return None


def _name(path: str) -> str:
    return PurePosixPath(path).name


def _shared_end(one: str, other: str) -> int:
    """How many components the two paths end in alike."""
    pairs = zip(reversed(one.split("/")), reversed(other.split("/")), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _new_scope(old: str, new: str, baseline: Baseline, files: set[str]) -> str:
    """If a whole gated package has moved, its future modules are gated too."""
    for scope in baseline.scopes:
        inside = old.removeprefix(scope)
        is_gone = is_within(old, scope) and not any(is_within(path, scope) for path in files)
        folder = new.removesuffix(inside)
        if is_gone and inside and folder != new and folder.count("/") >= scope.count("/"):
            return folder
    return new
