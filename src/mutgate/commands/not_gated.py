"""Names the project's Python files that are neither sources nor plainly tests."""

import re
from collections import defaultdict
from collections.abc import Collection

from mutgate.gates.findings import Finding, Level
from mutgate.gates.naming import by_package
from mutgate.project.layout import is_among_tests, is_test_code, is_test_name, is_within
from mutgate.workspace.snapshot import Snapshot

_REMEDY = "To have one measured, name it under source in [tool.mutgate]."
_TEST = re.compile(rb"def test|class \w*Test|\A\s*\Z")


def not_gated(snapshot: Snapshot, among: Collection[str] | None = None) -> list[Finding]:
    layout, paths_by_reason = snapshot.project.layout, defaultdict(list)
    python = [path for path in snapshot.project_files() if path.endswith(".py")]
    for path in sorted(set(python if among is None else among).intersection(python) - set(layout.modules)):
        folder = f"{path.rpartition('/')[0]}/"
        is_inside = any(is_within(path, source) for source in layout.sources)
        if path.endswith("conftest.py") or is_among_tests(folder):
            continue
        if path in layout.helpers:
            paths_by_reason["among the sources, but used only by tests"].append(path)
        elif is_inside and is_test_name(path):
            paths_by_reason["among the sources, but named like a test"].append(path)
        elif is_test_code(path) and not _TEST.search(snapshot.read(snapshot.prefix + path)):
            paths_by_reason["named like a test, but holding none"].append(path)
        elif not (is_inside or path in layout.tests):
            paths_by_reason["outside the sources"].append(path)
    return [
        Finding(
            "not-checked",
            Level.NOTE,
            f"Not checked, {reason}: {', '.join(paths)}",
            subject=reason,
            remedy=_REMEDY,
            short=f"Not checked, {reason}: {', '.join(by_package(paths, python))}",
        )
        for reason, paths in paths_by_reason.items()
    ]
