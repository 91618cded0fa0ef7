"""A worker's worktree, its temporary folder for each route, and its log of output."""

import errno
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from mutgate.execution.requests import Assignment, Setup
from mutgate.results.verdict import Route
from mutgate.worker.masking import Secrets
from mutgate.workspace.restore import FolderRestorer

_LEAST_FREE_SPACE = 8 * 2**20
_OUTPUT_TAIL = 8000


class Folders:
    def __init__(self, setup: Setup) -> None:
        self._setup, self._log, home = setup, setup.home / "log", setup.home
        self._log.touch()
        self._environment: Mapping[str, str] = {}
        self._secrets = Secrets(os.environ)
        (home / "empty").mkdir()
        self.tree = FolderRestorer(setup.top, setup.master, home / "tree-copies")
        self.tree_owner: Route | None = None  # whose server has written files in the worktree
        self._temporary: dict[Route, FolderRestorer] = {}
        for route in Route:
            self._temporary_folder(route).mkdir()
            self._temporary[route] = FolderRestorer(
                self._temporary_folder(route), home / "empty", home / f"{route}-copies"
            )

    def assign(self, assignment: Assignment) -> None:
        self._environment = assignment.environment
        (self._setup.home / "files").write_bytes(assignment.files)
        (self._setup.home / "asked").unlink(missing_ok=True)

    def _temporary_folder(self, route: Route) -> Path:
        return self._setup.home / str(list(Route).index(route))  # short, as a socket's path must be

    def pytest_command(self, route: Route) -> list[str]:
        return [
            str(self._setup.python),
            "-m",
            "mutgate_worker",
            route,
            str(self._temporary_folder(route) / "pytest"),
        ]

    def reference_command(self, arguments: Sequence[str]) -> list[str]:
        # A flaky test's failure must not use up the project's own --maxfail.
        own = ("-p", "mutgate_worker.reference", "--maxfail=0", "--color=no")
        return [str(self._setup.python), "-m", "pytest", *arguments, *own]

    def link(self, path: str, target: Path) -> None:
        if not os.path.lexists(link := self._setup.top / path):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)

    def take_error(self) -> str:
        """The traceback, if mutgate's own code has raised in a process below."""
        if not (file := self._setup.home / "error").exists():
            return ""
        text = file.read_text(encoding="utf-8")
        file.unlink()
        return self.masked(text)

    def masked(self, text: str) -> str:
        return self._secrets.masked(text)

    def launch(self, route: Route) -> tuple[Path, dict[str, str], Path]:
        """The working folder, environment and log of the route's processes."""
        variables = dict.fromkeys(
            ("TMPDIR", "TEMP", "TMP"), str(self._setup.short_home / self._temporary_folder(route).name)
        )
        return self._setup.root, {**self._environment, **variables}, self._log

    def adopt(self, route: Route) -> None:
        """The files that a server has written are part of the state that its forks start from."""
        self._temporary[route].adopt()
        self.tree.adopt()
        self.tree_owner = route if self.tree.has_adopted else None

    def reset(self, route: Route) -> None:
        """Removes the files of a server that has stopped."""
        self._temporary[route].reset()
        if self.tree_owner in (None, route):
            self.tree.reset()
            self.tree_owner = None

    def restore(self, route: Route) -> None:
        """Undoes a run's writes."""
        self.tree.restore()
        self._temporary[route].restore()
        if self.is_disk_full():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self._setup.home))

    def is_disk_full(self) -> bool:
        return shutil.disk_usage(self._setup.home).free < _LEAST_FREE_SPACE

    def clear_output(self) -> None:
        if self._log.stat().st_size:
            os.truncate(self._log, 0)

    def output(self) -> str:
        with self._log.open("rb") as log:
            log.seek(max(self._log.stat().st_size - _OUTPUT_TAIL, 0))
            text = log.read().decode(errors="replace")
        return self.masked(text.replace(f"{self._setup.root}{os.sep}", ""))
