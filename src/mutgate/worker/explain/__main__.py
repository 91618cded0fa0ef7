"""`python -m mutgate_worker.explain FILE` replaces the request in the file with its observations."""

from __future__ import annotations

import importlib
import os
import random
import sys
from collections.abc import Sequence
from pathlib import Path

import pytest

from .. import current
from ..auditing.guard_run import run_deterministically
from ..node_id import NodeId
from ..own_errors import run_reporting
from ..protocol import decode, encode
from ..running.determinism import DeterminismPlugin
from . import observer
from .instrument import instrument
from .messages import ExplainRequest, Observations

# For each watched expression or function. These bound the time that reading values takes.
_PARTS_IN_ALL, _LEAST_PARTS_PER_TEST = 6_000, 200


class ChosenTests:
    def __init__(self, tests: Sequence[str], active: observer.Observer) -> None:
        self._tests, self._observer = set(tests), active
        self._files = {"__init__.py", *(os.path.basename(NodeId.of(test).file) for test in tests)}
        self.failed: list[str] = []

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return True if collection_path.is_file() and collection_path.name not in self._files else None

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if item.nodeid in self._tests]

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._observer.begin(nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self.failed.append(report.nodeid)


def main(file: Path) -> None:
    request = decode(file.read_bytes(), ExplainRequest)
    file.unlink()
    text, watched = instrument(request.original, request.edited, with_edit=request.with_edit)
    Path(request.path).write_text(text, encoding="utf-8")
    for compiled in Path(request.path).parent.glob(f"__pycache__/{Path(request.path).stem}.*"):
        compiled.unlink()
    budget = max(_PARTS_IN_ALL // max(len(request.tests), 1), _LEAST_PARTS_PER_TEST)
    observer.active = active = observer.Observer(current.top, budget)
    chosen = ChosenTests(request.tests, active)
    random.seed(0)
    if request.tests:
        run_deterministically(
            [*request.arguments, "-q", "--maxfail=0"], DeterminismPlugin(None, False), chosen
        )
    else:
        importlib.import_module(request.module)
    active.begin(observer.AT_IMPORT)
    file.write_bytes(encode(Observations(watched, active.by_test, chosen.failed)))


if __name__ == "__main__":
    run_reporting(lambda: main(Path(sys.argv[1]).absolute()))
