"""Replays adjacent releases of real projects as pull requests."""

import json
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from corpus import fetch, git
from timing import timed

_MUTGATE = (sys.executable, "-P", "-m", "mutgate")
# The releases, what their tests need, and further arguments for pytest.
HISTORIES = {
    "tinydb": (
        ("4.8.1", "4.8.2", "4.9.0"),
        ("pyyaml", "pytest-cov"),
        ("--deselect", "tests/test_storages.py::test_json_invalid_directory"),
    ),
    "cachetools": (("5.3.0", "5.3.1", "5.3.2", "5.3.3", "5.4.0", "5.5.0", "5.5.1", "5.5.2"), (), ()),
    "itsdangerous": (("2.1.0", "2.1.1", "2.1.2", "2.2.0"), ("freezegun",), ("-W", "ignore")),
    "marshmallow": (("4.2.0", "4.2.1"), ("simplejson", "tzdata"), ()),
    # The test that is left out fails before five in the morning.
    "schedule": (("1.1.0", "1.2.0", "1.2.1", "1.2.2"), ("pytz", "mock"), ("-k", "not test_until_time")),
}


def _check_out(name: str, version: str, root: Path, python: Path) -> None:
    folder = root.with_name("releases")
    fetch(name, version, folder, python)
    git(root, "rm", "-rq", "--ignore-unmatch", ".", ":!baselines")
    shutil.copytree(folder / f"{name}-{version}", root, dirs_exist_ok=True)
    with (root / "pyproject.toml").open("a") as file:
        file.write(f"\n[tool.mutgate]\nmutants = 'all'\ntests = {json.dumps(HISTORIES[name][2])}\n")
    git(root, "add", "-A")
    git(root, "commit", "-qm", version)


def replay(name: str, folder: Path, base_python: str) -> Iterator[dict]:
    """Each release is a change to the one before, whose baseline and cache it starts from."""
    versions, needs, arguments = HISTORIES[name]
    root, python = folder / f"{name}-history", folder / f"{name}-history-env/bin/python"
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir()
    git(root, "init", "-q")
    (root / ".git/info/exclude").write_text("__pycache__\n.coverage\n")
    if not python.exists():
        subprocess.run([base_python, "-m", "venv", "--upgrade-deps", python.parent.parent], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "pytest", *needs], check=True)
    options, cache, kept = ("--jobs", 2, "--python", python), root / ".mutgate", folder / "cache-of-base"

    def from_base(trace_name: str, *command: object) -> dict:
        trace = folder / f"{trace_name}.trace"
        shutil.rmtree(cache)
        shutil.copytree(kept, cache)
        timing = timed(root, *_MUTGATE, *command, *options, "--trace", trace)
        return {"exit": timing.code, "wall": timing.wall}

    _check_out(name, versions[0], root, python)
    for before, after in pairwise(versions):
        if timed(root, *_MUTGATE, "ratchet", "--update", "--allow-increase", before, *options).code:
            raise SystemExit(f"No baseline; see {root}.log")
        git(root, "add", "-A")
        git(root, "commit", "-qm", "baseline", "--allow-empty")
        shutil.rmtree(kept, ignore_errors=True)
        shutil.copytree(cache, kept)
        _check_out(name, after, root, python)
        pytest = (python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-o", "pythonpath=src", *arguments)
        suite = statistics.median(timed(root, *pytest).wall for _ in range(3))
        report = folder / f"{name}-{after}.diff.txt"
        yield {
            "change": f"{name} {before} to {after}",
            "suite": suite,
            "diff": from_base(f"{name}-{after}.diff", "diff", "HEAD~1", "--no-cache", "--output", report),
            "since": from_base(f"{name}-{after}.since", "ratchet", "--since", "HEAD~1"),
            "cold": from_base(f"{name}-{after}.cold", "ratchet", "--no-cache"),
        }
