"""A worker's own virtual environment: empty, but for a hook that borrows the project's packages.

Tests run under its interpreter, so each child process that they start imports the worktree's code
too, whatever flags and variables it is given.
"""

import contextlib
import os
import shlex
import subprocess
from pathlib import Path

from mutgate.errors import CannotCheck
from mutgate.workspace.interpreter import VENV_PYTHON, Interpreter
from mutgate.workspace.scratch import Scratch


def make_environment(home: Path, top: Path, scratch: Scratch, interpreter: Interpreter) -> Path:
    """Returns its interpreter."""
    folder, snapshot = home / "env", scratch.snapshot
    made = subprocess.run(
        [interpreter.path, "-I", "-m", "venv", "--without-pip", str(folder)], capture_output=True, text=True
    )
    if made.returncode:
        cause = f"{interpreter.path} cannot make a virtual environment."
        raise CannotCheck(cause, "Check the free space, and that it has `venv`.", made.stdout + made.stderr)
    site = next(folder.glob("[Ll]ib/**/site-packages"))
    (site / scratch.worker_code.name).symlink_to(scratch.worker_code)
    roots = [os.path.normpath(top / snapshot.prefix / root) for root in snapshot.project.layout.import_roots]
    arguments = (str(home), str(top), str(snapshot.repository.top), roots, list(interpreter.sites))
    hook = f"import mutgate_worker.boot; mutgate_worker.boot.start{arguments!a}\n"
    (site / "mutgate_worker.pth").write_text(hook, encoding="ascii")
    python = folder / VENV_PYTHON
    _borrow_scripts(Path(interpreter.scripts), python)
    for part in (".", "lib"):  # some packages find their data from sys.prefix
        _link_missing(Path(interpreter.prefix, part), folder / part)
    return python


def _link_missing(real: Path, own: Path) -> None:
    with contextlib.suppress(OSError):
        for entry in real.iterdir():
            if not os.path.lexists(own / entry.name):
                (own / entry.name).symlink_to(entry)


def _borrow_scripts(scripts: Path, python: Path) -> None:
    """A console script names its interpreter, which must become this one."""
    launcher = f"#!{python}\n"
    if " " in launcher:
        launcher = f"#!/bin/sh\n'''exec' {shlex.quote(str(python))} \"$0\" \"$@\"\n' '''\n"
    for script in scripts.glob("*"):
        with contextlib.suppress(OSError), script.open("rb") as file:
            start = file.read(512)
            if start.startswith(b"#!") and os.fsencode(scripts / "python") in start:
                own = python.with_name(script.name)
                with own.open("xb") as copy:
                    copy.write(os.fsencode(launcher) + (start + file.read()).partition(b"\n")[2])
                own.chmod(0o755)
    _link_missing(scripts, python.parent)
