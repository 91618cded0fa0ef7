"""A pytest plugin that makes a project's own configuration give the same run every time."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Generator, Iterator
from typing import Any

import pytest

from ..protocol import Selected
from ..pytest_internals import marker_matcher

_SEED = 1
_HookWrapper = Generator[None, Any, None]


class _NoCoverage:
    """As false as the None that it stands in for."""

    def __bool__(self) -> bool:
        return False

    def pause(self) -> None: ...

    def resume(self) -> None: ...


class DeterminismPlugin:
    def __init__(self, gpu_marker: str | None, leave_out_gpu: bool) -> None:
        self._configured_marker = gpu_marker
        self._leave_out_gpu = leave_out_gpu
        self.selected = Selected()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config, args: list[str]) -> _HookWrapper:
        added = list(_deterministic_arguments(vars(early_config.known_args_namespace)))
        self.selected = Selected(added)
        args += added
        known = early_config.known_args_namespace  # what pytest-cov and the warning filters go by
        if "--no-cov" in added:
            known.no_cov = True
        if f"--hypothesis-seed={_SEED}" in added:
            _seed_hypothesis_as_outside_ci()
        if vars(known).get("reuse_db") is False:  # pytest-django ends the test database's name with this
            os.environ.setdefault("TOX_PARALLEL_ENV", f"mutgate{os.environ.get('MUTGATE_WORKER', '')}")
        filters = [each[2:] for each in added if each.startswith("-W")]
        known.pythonwarnings = [*(known.pythonwarnings or ()), *filters]
        yield

    def pytest_collection(self) -> None:
        """Shrinking only makes a failure prettier, and can take long enough to pass for a hang."""
        if hypothesis := sys.modules.get("hypothesis"):
            settings = hypothesis.settings
            phases = [phase for phase in settings().phases if phase.name not in ("shrink", "explain")]
            settings.register_profile("mutgate", settings(), phases=phases)
            settings.load_profile("mutgate")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> _HookWrapper:
        collected = list(items)
        yield  # conftest files add markers in this hook
        if coverage := config.pluginmanager.get_plugin("_cov"):
            # Under --no-cov it has no controller, yet pauses that for a test that is marked no_cover.
            coverage.cov_controller = coverage.cov_controller or _NoCoverage()
        marks = {item: list(item.iter_markers()) for item in (*collected, *items)}
        registered = {re.split(r"[:(]", line)[0].strip() for line in config.getini("markers")}
        lookups = re.sub(
            r"""\w+\s*=\s*("[^"]*"|'[^']*'|[-\w]+)""",
            "",
            f"{config.option.markexpr} {self._configured_marker or ''}",
        )
        known = registered.union(
            {"and", "or", "not"}, (mark.name for each in marks.values() for mark in each)
        )
        unknown_markers = sorted(set(re.findall(r"[\w:+.\[\]\\/-]+", lookups)) - known)
        needs_gpu = marker_matcher(self._configured_marker or "gpu")
        gpu = {item for item in items if needs_gpu(marks[item])}
        gpu_tests = [item.nodeid for item in items if item in gpu]
        self.selected = Selected(self.selected.added_arguments, unknown_markers, gpu_tests)
        if self._leave_out_gpu:
            items[:] = [item for item in items if item not in gpu]


def _deterministic_arguments(options: dict[str, Any]) -> Iterator[str]:
    """A plugin is installed if its option is known."""
    if "no_cov" in options:  # a coverage threshold is never a kill
        yield "--no-cov"
    if "numprocesses" in options:  # mutgate's workers are the parallelism
        yield "-n0"
    if options.get("randomly_seed") in ("default", "last"):
        yield f"--randomly-seed={_SEED}"
    has_bucket = not str(options.get("random_order_bucket", "default:")).startswith("default:")
    has_seed = not str(options.get("random_order_seed")).startswith("default:")
    if (options.get("random_order_enabled") or has_bucket) and not has_seed:
        yield f"--random-order-seed={_SEED}"
    if options.get("hypothesis_seed", "") is None:
        yield f"--hypothesis-seed={_SEED}"
        yield "-Wignore:The --hypothesis-seed"  # said of each test that is derandomised already


def _seed_hypothesis_as_outside_ci() -> None:
    """In CI Hypothesis loads a profile that ignores the seed, which would change verdicts there."""
    from hypothesis import settings

    if settings().derandomize:
        settings.register_profile("ci", settings(), derandomize=False)
        settings.load_profile("ci")
