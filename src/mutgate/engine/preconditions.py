"""What must hold of the unedited run before any verdict means something."""

import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from mutgate.errors import CannotCheck, CannotRunTests, NoTests, OwnError
from mutgate.execution.requests import RunResult, Status
from mutgate.worker.coverage_map import NO_TEST
from mutgate.worker.protocol import Recording
from mutgate.workspace.snapshot import Snapshot

_TESTS_FAILED, _USAGE_ERROR, _NO_TESTS = 1, 4, 5
_LINES_SHOWN = 40


def red_suite(result: RunResult) -> CannotCheck:
    failed = [failure.name for failure in result.report.failed]
    what = ", ".join(failed[:3]) + (f" and {len(failed) - 3} more" if len(failed) > 3 else "")
    return CannotRunTests(
        f"The tests fail with no edit at all: {what or result.detail}.",
        "Mend them. If they pass in your checkout, check --python, and name any ignored file that they "
        "need under copy in pyproject.toml's [tool.mutgate]. As in a clone, an empty folder is not there.",
        result.output_tail(_LINES_SHOWN),
    )


def require_tests(result: RunResult, arguments: Sequence[str], *, has_devices: bool) -> Recording:
    """Lets failed tests through, which may be flaky, but no other kind of failure."""
    tests = result.report.recording.tests if result.report.recording else ()
    command = shlex.join(["pytest", *arguments])
    if result.status is Status.OWN_ERROR:
        raise OwnError(result.detail)
    if result.exit_code == _USAGE_ERROR and "conftest" not in result.output:
        remedy = "Install the plugins that its options need, and check tests in [tool.mutgate]."
        raise CannotRunTests(
            f"`{command}` stops with a usage error.", remedy, result.output_tail(_LINES_SHOWN)
        )
    has_failed_test = result.exit_code == _TESTS_FAILED and any(test.failed for test in tests)
    collected = not any(failure.test == NO_TEST for failure in result.report.failed) or tests
    if not (result.passed or result.exit_code == _NO_TESTS or (has_failed_test and collected)):
        raise red_suite(result)
    gpu_tests = set(result.report.selected.gpu_tests)
    ran = {test.id for test in tests if not test.skipped}
    if gpu_tests and not ran and not has_devices:
        cause = f"`{command}` has only GPU tests to run, which the cpu lane leaves out."
        raise NoTests(cause, 'Set lane = "gpu" for the scope in [tool.mutgate.scopes].')
    if gpu_tests and not gpu_tests & ran and has_devices:
        cause = "Every GPU test was skipped, so the gpu lane is not measured."
        raise CannotCheck(
            cause, "Check that the project's Python can use the device.", result.output_tail(_LINES_SHOWN)
        )
    if not ran:
        cause = f"`{command}` {'skips every test' if tests else 'finds no tests'}."
        raise NoTests(
            cause, "Write a test, or set tests in [tool.mutgate].", result.output_tail(_LINES_SHOWN)
        )
    assert result.report.recording  # some test ran
    return result.report.recording


def require_known_markers(unknown: Sequence[str]) -> None:
    if unknown:
        cause = f"The marker {unknown[0]!r} selects tests, but is not registered and no test carries it."
        raise CannotCheck(
            cause, "Check its spelling in tests, gpu-marker and addopts, or register it with pytest."
        )


def require_own_code(libraries: Mapping[str, str], snapshot: Snapshot) -> None:
    """An edit in the worktree is invisible to tests that import another copy."""
    checkout = f"{snapshot.repository.top}{os.sep}"
    names = _import_names(snapshot)
    for name, file in libraries.items():
        in_checkout = os.path.realpath(file).removeprefix(checkout).replace(os.sep, "/") in snapshot.files
        if in_checkout or (name in names and name.split(".")[0] not in sys.stdlib_module_names):
            raise CannotCheck(
                f"The tests import {name} from {file}, not from the worktree, so no edit would reach them.",
                "Add the folder that holds the package to pytest's pythonpath, by a relative path.",
            )


def _import_names(snapshot: Snapshot) -> set[str]:
    """Also the names that packages would have if their parent folder is not a known import root."""
    names = set()
    for module in snapshot.project.modules:
        names.add(module.name)
        path = PurePosixPath(module.path)
        packages = [up for up in path.parents if f"{snapshot.prefix}{up}/__init__.py" in snapshot.files]
        if packages and path.name != "__init__.py":
            names.add(".".join(path.relative_to(packages[-1].parent).with_suffix("").parts))
    return names
