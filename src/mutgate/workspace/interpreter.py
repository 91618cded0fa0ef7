"""The project's Python: which one it is, and what is installed in it."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mutgate import worker
from mutgate.errors import CannotCheck, CannotRunTests
from mutgate.project.tables import read_toml

WORKER_SOURCE = Path(worker.__file__).parent
VENV_PYTHON = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
_REMEDY = "Give the interpreter that runs the project's tests with --python."


@dataclass(frozen=True)
class Interpreter:
    path: str
    version: tuple[int, ...]
    build: str
    platform: str
    prefix: str
    scripts: str
    stdlib: str
    sites: tuple[str, ...]
    installed: tuple[str, ...]
    pytest: str  # its version, if it is installed as a package
    importable: tuple[str, ...]

    @property
    def label(self) -> str:
        return f"Python {self.version[0]}.{self.version[1]} on {self.platform}"

    def has(self, distribution: str) -> bool:
        return any(name.startswith(f"{distribution.replace('-', '_')}-") for name in self.installed)

    def require(self, package: str) -> None:
        if package not in self.importable:
            raise CannotRunTests(
                f"{self.path} cannot import {package}.",
                "Install it there, or name the project's interpreter with --python.",
            )


def choose_python(given: str | None, root: Path) -> str:
    """Never resolved through links: that would lead out of a virtual environment."""
    if given:
        path = root / Path(given).expanduser()
        found = shutil.which(path / VENV_PYTHON if path.is_dir() else path) or shutil.which(given)
        if not found:
            raise CannotCheck(f"There is no Python at {given}.", _REMEDY)
        return os.path.abspath(found)
    conda = None if os.environ.get("CONDA_DEFAULT_ENV") == "base" else os.environ.get("CONDA_PREFIX")
    folders = [os.environ.get("VIRTUAL_ENV"), conda]
    for folder in (root, *root.parents):
        folders += [str(folder / ".venv"), str(folder / "venv")]
        if (folder / ".git").exists():
            break
    pythons = (Path(folder, VENV_PYTHON) for folder in folders if folder)
    found = next((str(python) for python in pythons if python.exists()), None)
    return found or _managed_python(root) or sys.executable


@cache
def _managed_python(root: Path) -> str | None:
    """Of a tool that keeps the project's environment elsewhere."""
    tools = read_toml(root / "pyproject.toml").table("tool")
    in_use = {
        ("poetry", "env", "info", "--path"): (root / "poetry.lock").exists() or "poetry" in tools.values,
        ("pipenv", "--venv"): (root / "Pipfile").exists(),
        ("hatch", "env", "find"): (root / "hatch.toml").exists() or "envs" in tools.table("hatch").values,
    }
    for command in filter(in_use.get, in_use):
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            said = subprocess.check_output(
                command, cwd=root, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=60
            )
            python = Path(os.fsdecode(said).strip().rpartition("\n")[2], VENV_PYTHON)
            if python.is_absolute() and python.exists():
                return str(python)
    return None


def inspect_python(path: str) -> Interpreter:
    """It must be able to run the tests."""
    found = describe_python(path)
    found.require("pytest")
    if re.match(r"[1-6]\.", found.pytest):
        raise CannotCheck(
            f"{path} has pytest {found.pytest}; mutgate needs 7.0 or newer.", "Upgrade pytest there."
        )
    return found


@cache
def describe_python(path: str) -> Interpreter:
    script = (WORKER_SOURCE / "interpreter_facts.py").read_text(encoding="utf-8")
    try:
        # Run away from the project, whose files could shadow what the script imports.
        done = subprocess.run(
            [path, "-c", script],
            capture_output=True,
            stdin=subprocess.DEVNULL,
            cwd=WORKER_SOURCE,
            timeout=120,
        )
        if old := re.fullmatch(rb"(.+) is too old\s", done.stdout):
            raise CannotCheck(f"{path} is Python {old[1].decode()}; the tests need 3.10 or newer.", _REMEDY)
        facts = json.loads(done.stdout.splitlines()[-1])
    except (OSError, subprocess.TimeoutExpired, ValueError, IndexError) as error:
        raise CannotCheck(f"{path} does not work as a Python interpreter.", _REMEDY) from error
    facts.update({key: tuple(fact) for key, fact in facts.items() if type(fact) is list})
    return Interpreter(path, **facts)
