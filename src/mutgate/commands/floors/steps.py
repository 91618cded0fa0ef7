"""The steps of `mutgate floors`: read the report, write the floors if asked, compare."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from mutgate.errors import CannotCheck
from mutgate.files import read_json
from mutgate.gates.findings import Finding, GateResult, Level
from mutgate.gates.floors.against import loosenings
from mutgate.gates.floors.baseline import PATH, UPDATE, Floors, load_floors, parse_floors, save_floors
from mutgate.gates.floors.check import check
from mutgate.gates.floors.paths import locate
from mutgate.gates.floors.places import packages, place_of
from mutgate.gates.floors.report import REMEDY, FileCoverage, parse_report
from mutgate.gates.floors.update import updated
from mutgate.gates.naming import some
from mutgate.project.config import load_config
from mutgate.project.layout import Layout, find_layout, find_root, is_test_code, is_within
from mutgate.workspace.inventory import list_files
from mutgate.workspace.repository import Repository, run_git


def run_floors(
    start: Path, report: Path, *, update: bool, against: str | None, reason: str | None = None
) -> GateResult:
    if report.name == ".coverage":
        raise CannotCheck(f"{report} is coverage's database, not its JSON report.", REMEDY)
    root = find_root(start.resolve())
    recorded = load_floors(root)
    reported = parse_report(read_json(report, REMEDY), report, recorded.metric)
    earlier = _earlier_floors(root, against) if against is not None else None
    files = list_files(root)
    layout = find_layout(root, load_config(root), files)
    python = {path for path in files if path.endswith(".py")}
    keys = locate(reported, root.as_posix(), python, layout.import_roots)
    if python.isdisjoint(keys):
        cause = f"No file in {report} is one of {root}; it lists {some(list(reported))}."
        raise CannotCheck(cause, "Make the report from the project's root, and run mutgate there.")
    coverage = {path: reported[key] for path, key in keys.items()}
    known = python | coverage.keys()

    places = {name: place_of(name, known) for name in recorded.percents}
    if update:
        places = {place: place for place in packages(layout) if place not in places.values()} | places
    absent = sorted(_sources_under(places.values(), layout, python) - coverage.keys())
    coverage |= _count(root, absent)
    floors = updated(recorded, places, coverage, reason) if update else recorded
    if not floors.percents:
        remedy = 'Set source = ["path"] under [tool.mutgate].' if update else f"Create them with {UPDATE}."
        raise CannotCheck(f"There are no floors in {PATH}{' and no package to give one' * update}.", remedy)

    result = check(floors, places, coverage)
    findings = [
        *result.findings,
        *_staleness(root, report, sorted(keys)),
        *_blind_spots(root, layout, [places[name] for name in floors.percents], coverage, absent),
    ]
    if against is not None:
        findings += loosenings(earlier, floors, places, known, against, _earlier_files(root, against))
    if floors != recorded:
        save_floors(root, floors)
        findings.append(Finding("recorded", Level.NOTE, f"Wrote {PATH}. Commit it."))
    return replace(result, findings=tuple(findings))


def _earlier_floors(root: Path, ref: str) -> Floors | None:
    text = Repository.containing(root).text_at_merge_base(ref, root, PATH)
    return None if text is None else parse_floors(text, f"{PATH} at the merge base with {ref}")


def _earlier_files(root: Path, ref: str) -> list[str]:
    base = Repository.containing(root).merge_base(ref)
    return run_git(root, "ls-tree", "-rz", "--name-only", base).split("\0")


def _sources_under(places: Collection[str], layout: Layout, python: Collection[str]) -> set[str]:
    """A floor can also stand on code that is not mutated, such as scripts."""
    sources: set[str] = set()
    for place in places:
        modules = [path for path in layout.modules if is_within(path, place)]
        sources.update(
            modules or (path for path in python if is_within(path, place) and not is_test_code(path))
        )
    return sources


def _count(root: Path, absent: list[str]) -> dict[str, FileCoverage]:
    if not absent:
        return {}
    # Imported late: loading coverage.py takes as long as the rest of the check.
    from mutgate.commands.floors.unreported import count_unreported

    return count_unreported(root, absent)


def _staleness(root: Path, report: Path, reported: list[str]) -> Iterator[Finding]:
    """Only a warning: a checkout or a copy also gives files a new time."""
    made, files = report.stat().st_mtime, {path: root / path for path in reported}
    if changed := [path for path, file in files.items() if not file.exists() or file.stat().st_mtime > made]:
        message = f"The report may be stale. Changed or removed since it was written: {some(changed)}"
        yield Finding("stale-report", Level.WARNING, message, remedy="Make it again.")


def _blind_spots(
    root: Path, layout: Layout, floored: list[str], coverage: dict[str, FileCoverage], absent: list[str]
) -> Iterator[Finding]:
    omitted = [path for path in absent if path not in coverage]
    if omitted:
        message = f"Not checked, omitted by coverage's configuration: {some(omitted)}"
        yield Finding("not-checked", Level.NOTE, message, subject="omitted")
    outside = [
        path
        for path in layout.modules
        if not any(is_within(path, place) for place in floored)
        and (
            coverage[path].lines.total
            if path in coverage
            else path not in omitted and (root / path).stat().st_size
        )
    ]
    if outside:
        message, remedy = f"Not checked, under no floor: {some(outside)}", f"Add floors with {UPDATE}."
        yield Finding("not-checked", Level.NOTE, message, subject="no floor", remedy=remedy)
