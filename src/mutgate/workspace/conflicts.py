"""Resolves git's merge conflicts in the baselines, value by value, so that neither side is lost."""

from pathlib import Path
from typing import Any

from mutgate.files import parse_json, read_text, write_baseline
from mutgate.workspace.inventory import repository_top
from mutgate.workspace.repository import run_git

_NAMES = ("survivors", "floors", "guards", "audit")
_REMEDY = "Resolve its merge conflict by hand."
_ABSENT: Any = object()


def resolve_conflicts(root: Path) -> list[str]:
    """Returns the files that it has rewritten."""
    paths = [path for name in _NAMES if (root / (path := f"baselines/{name}.json")).is_file()]
    conflicted = [path for path in paths if "\n<<<<<<< " in f"\n{read_text(root / path, _REMEDY)}"]
    return [path for path in conflicted if repository_top(root) and _resolve(root, path)]


def _resolve(root: Path, path: str) -> bool:
    """git keeps the merge base's version as stage 1, ours as 2 and theirs as 3."""
    entries = (entry.split() for entry in run_git(root, "ls-files", "--unmerged", "--", path).splitlines())
    texts = {stage: run_git(root, "cat-file", "blob", name) for _, name, stage, *_ in entries}
    if not {"2", "3"} <= texts.keys():
        return False
    sides = (parse_json(texts.get(stage, "{}").removeprefix("\ufeff"), path, _REMEDY) for stage in "123")
    write_baseline(root / path, merged(*sides))
    return True


def merged(base: Any, ours: Any, theirs: Any) -> Any:
    """Where both sides change one value, a floor takes the higher, and anything else ours."""
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    tables: list[Any] = [{} if each is _ABSENT else each for each in (base, ours, theirs)]
    if all(isinstance(each, dict) for each in tables):
        # A ceiling is read relative to `listed`, so both must come from one side.
        paired = {key: ours[key] for key in ("ceilings", "listed") if "listed" in tables[1]}
        keys = {**tables[1], **tables[2]}
        values = {key: merged(*(each.get(key, _ABSENT) for each in tables)) for key in keys}
        return {key: value for key, value in values.items() if value is not _ABSENT} | paired
    if isinstance(ours, list) and isinstance(theirs, list):
        return list(dict.fromkeys([*ours, *theirs]))
    is_floor = isinstance(ours, float) and isinstance(theirs, float)
    return max(ours, theirs) if is_floor else theirs if ours is _ABSENT else ours
