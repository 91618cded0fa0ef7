"""What a change since the merge base can affect. Runs no test."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatch

from mutgate.cache.inputs import TOOL_OUTPUT
from mutgate.errors import CannotCheck
from mutgate.gates.ratchet.baseline import PATH, Baseline, load_baseline, parse_baseline
from mutgate.selection.change import CannotTell, Change
from mutgate.workspace.snapshot import Snapshot

_JOB_OUTPUT = (*TOOL_OUTPUT, "coverage*", "*.egg-info/*")


@dataclass(frozen=True)
class Affected:
    base: str  # the merge base
    changed: set[str]  # files, from the top of the repository
    modules: set[str]
    notes: tuple[str, ...] = ()  # on why they are more than the imports show
    suites: set[tuple[str, ...]] = field(default_factory=set)  # pytest's arguments, where a test may now fail
    baseline: Baseline = field(default_factory=Baseline)  # of the merge base, if it has changed


def affected_since(snapshot: Snapshot, ref: str) -> Affected:
    base = snapshot.repository.merge_base(ref)
    modules = {module.path for module in snapshot.project.modules}
    changed = _changed_files(snapshot, base)
    before, regated = Baseline(), set[str]()
    try:
        if snapshot.prefix + PATH in changed:
            before = _baseline_at(snapshot, base)
            regated = set(_regated(snapshot, before))
        if not (others := {path for path in changed if not snapshot.is_baseline(path)}):
            return Affected(base, changed, regated, baseline=before)
        change = Change(snapshot, base, others)
        reached, suites = change.affected()
    except CannotTell as reason:
        return Affected(base, changed, modules, (f"--since was widened to every module: {reason}.",))
    return Affected(base, changed, reached | regated, tuple(change.notes), suites, before)


def _changed_files(snapshot: Snapshot, base: str) -> set[str]:
    repository = snapshot.repository
    # With --numstat, git compares the content of files that were only touched.
    options = ("-z", "--numstat", "--no-renames", "--no-relative", "--ignore-submodules=none")
    rows = repository.git("diff-index", *options, base, "--").split("\0")[:-1]
    new = snapshot.files.keys() & repository.list_files("--others", "--exclude-standard")
    # What one CI job leaves beside the project must not give it another plan than the next job's.
    return {row.split("\t", 2)[2] for row in rows} | {path for path in new if not _is_output(snapshot, path)}


def _is_output(snapshot: Snapshot, path: str) -> bool:
    name = path.removeprefix(snapshot.prefix)
    is_loose = "/" not in name or ".egg-info/" in name
    return is_loose and not name.endswith(".py") and any(fnmatch(name, each) for each in _JOB_OUTPUT)


def _baseline_at(snapshot: Snapshot, base: str) -> Baseline:
    content = snapshot.repository.bytes_at(base, snapshot.project.root / PATH)
    try:
        return parse_baseline((content or b"").decode("utf-8-sig", errors="replace"), PATH)
    except CannotCheck:
        raise CannotTell(f"the merge base has no readable {PATH}") from None


def _regated(snapshot: Snapshot, before: Baseline) -> Iterator[str]:
    """Modules that the baseline now holds to something else."""
    now = load_baseline(snapshot.project.root) or Baseline()
    modules = {module.path for module in snapshot.project.modules}
    for path in sorted({*modules, *before.modules, *now.modules}):
        if (before.modules.get(path), before.gates(path)) != (now.modules.get(path), now.gates(path)):
            if path not in modules:
                raise CannotTell(f"the baseline changed for {path}, whose survivors may have moved")
            yield path
