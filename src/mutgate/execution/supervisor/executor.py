"""Carries out one request at a time in one worktree."""

import contextlib
import errno
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from mutgate.execution.requests import (
    Activity,
    Command,
    Request,
    RunRequest,
    RunResult,
    Setup,
    StartServer,
    Status,
    UsualTimes,
)
from mutgate.execution.supervisor import processes
from mutgate.execution.supervisor.processes import LimitMonitor
from mutgate.execution.supervisor.results import read_result
from mutgate.execution.supervisor.servers import ServerHandle
from mutgate.results.verdict import Route
from mutgate.worker import coverage_map as layout
from mutgate.worker.coverage_map import CoverageMap
from mutgate.worker.protocol import Order, Preload, Reply, encode
from mutgate.workspace.restore import FolderRestorer, remove_tree

_LEAST_FREE_SPACE = 8 * 2**20
_OUTPUT_TAIL = 8000


class Executor:
    def __init__(self, setup: Setup, tell: Callable[[Activity], None]) -> None:
        self._setup, self._tell = setup, tell
        self._log = setup.home / "log"
        self._log.touch()
        self._coverage_map = CoverageMap(str(setup.home))
        self._tree = FolderRestorer(setup.top, setup.master)
        self._usual_times = UsualTimes((), 0)
        self._servers: dict[Route, ServerHandle] = {}
        self._preloads: dict[Route, tuple[str, ...] | None] = {}
        self._temporary: dict[Route, FolderRestorer] = {}
        for route in Route:
            self._empty_temporary(route)

    def handle(self, request: Request) -> object:
        if not (isinstance(request, RunRequest) and request.reuse):
            for server in self._servers.values():
                server.dismiss_child()
        match request:
            case UsualTimes():
                self._usual_times = request
                return None
            case StartServer():
                self._preloads[request.route] = request.preload
                return self._ready(request.route)
            case RunRequest():
                return self._trial(request)
            case Command():
                return self._command(request)

    def _temporary_folder(self, route: Route) -> Path:
        return self._setup.home / route[0]  # short, as a socket's path must be

    def _empty_temporary(self, route: Route) -> None:
        folder = self._temporary_folder(route)
        remove_tree(folder)
        folder.mkdir()
        self._temporary[route] = FolderRestorer(folder, folder)

    def _launch(self, route: Route) -> tuple[list[str], Path, dict[str, str], Path]:
        temporary = self._temporary_folder(route)
        arguments = [str(self._setup.python), "-m", "mutgate_worker", route, str(temporary / "pytest")]
        variables = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary))
        return arguments, self._setup.root, {**self._setup.environment, **variables}, self._log

    def _reset(self, mode: int) -> None:
        self._coverage_map.slots[:] = bytes(len(self._coverage_map.slots))
        self._coverage_map.header[layout.MODE] = mode
        self._coverage_map.header[layout.TEST] = layout.NO_TEST
        if self._log.stat().st_size:
            os.truncate(self._log, 0)

    def _ready(self, route: Route) -> str | None:
        """Starts the route's server if need be. Returns why it cannot be used, if so."""
        server, preload = self._servers.get(route), self._preloads.get(route)
        if server and (server.is_preloaded or preload is None):
            return None
        self._reset(layout.WATCHED)
        hazard = None
        if server is None:
            self._empty_temporary(route)
            server = self._servers[route] = ServerHandle(*self._launch(route))
            hazard = server.hazard()
        if preload is not None and not hazard:
            server.send(Preload(preload))
            server.is_preloaded, hazard = True, server.hazard()
            if hazard and preload:
                self._stop(route)
                self._preloads[route] = ()
                return self._ready(route)
        if self._sweep_tree():
            hazard = hazard or "files are written in the project before the tests start"
        if hazard:
            self._stop(route)
            return hazard
        folder = self._temporary_folder(route)
        remove_tree(master := folder.with_suffix(".master"))
        shutil.copytree(folder, master, symlinks=True)
        self._temporary[route] = FolderRestorer(folder, master)
        return None

    def _stop(self, route: Route) -> None:
        self._servers.pop(route).stop()
        processes.end_descendants(self._server_pids())

    def _server_pids(self) -> set[int]:
        return {server.pid for server in self._servers.values()}

    def _sweep_tree(self) -> dict[str, int]:
        return {path: value for path, value in self._tree.restore().items() if ".pytest_cache" not in path}

    def _monitor(self, request: RunRequest | Command) -> LimitMonitor:
        return LimitMonitor(
            self._coverage_map,
            self._usual_times,
            request.time_limit,
            request.memory,
            self._server_pids(),
            self._tell,
        )

    def _trial(self, trial: RunRequest) -> RunResult:
        route, edit, header = trial.route, trial.edit, self._coverage_map.header
        if route is not Route.PLAIN and (hazard := self._ready(route)):
            return RunResult(Status.REFUSED, detail=hazard)
        self._reset(
            layout.RECORDED
            if trial.record and route is Route.PLAIN
            else layout.UNWATCHED
            if route is Route.PLAIN
            else layout.WATCHED
        )
        if edit:
            self._tree.edit(self._setup.top / edit.path, edit.content)
            header[layout.EDITED_FILE] = edit.file
        monitor, started = self._monitor(trial), time.monotonic()
        if route is Route.PLAIN:
            (self._setup.home / "order.json").write_bytes(encode(_order(trial)))
            reply, reused = Reply(exit_code=self._run_process(monitor, *self._launch(route))), False
        else:
            reused = bool(self._servers[route].staying)
            reply = self._run_fork(monitor, trial)
        seconds = time.monotonic() - started
        outcome = read_result(self._setup.home / "report", reply, monitor, trial, reused=reused)
        if self._is_disk_full():  # a failure may be the disk's doing, so it must be repeated alone
            self._coverage_map.slots[layout.WENT_OUTSIDE] = layout.ENTRY
        left = self._clean_up(route)
        left.pop(edit.path if edit else "", None)
        return replace(
            outcome,
            seconds=seconds,
            entries=tuple(self._coverage_map.entries()),
            statements=tuple(self._coverage_map.marked(layout.STATEMENT)) if trial.want_statements else (),
            state={**outcome.state, **({"files": hash(tuple(sorted(left.values())))} if left else {})},
            output=self._output() if trial.explain or trial.record else "",
        )

    def _run_fork(self, monitor: LimitMonitor, trial: RunRequest) -> Reply:
        server = self._servers[trial.route]
        reused, server.staying = server.staying, None
        self._coverage_map.header[layout.PID] = reused or 0
        server.send(_order(trial))
        if not monitor.until(server.has_replied):
            processes.end_descendants(self._server_pids())
        reply = server.reply() if server.has_replied(10) else None
        if reply and reply.staying:
            server.staying = reply.staying
        elif pid := self._coverage_map.header[layout.PID]:
            processes.end_group(pid)
        if reply is None:  # the trial took its server with it; the next one starts another
            self._stop(trial.route)
        return reply or Reply()

    def _run_process(self, monitor: LimitMonitor, *launch: Any) -> int:
        process = processes.start(*launch)
        self._coverage_map.header[layout.PID] = process.pid

        def ended(seconds: float) -> bool:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(seconds)
            return process.returncode is not None

        if not monitor.until(ended):
            processes.end_group(process.pid)
        return process.wait()

    def _clean_up(self, route: Route) -> dict[str, int]:
        if route is Route.PLAIN or self._coverage_map.slots[layout.SPAWNED]:
            processes.end_descendants(self._server_pids())
        left = self._sweep_tree() | self._temporary[route].restore()
        left.pop("pytest", None)  # each test's tmp_path is its own
        if self._is_disk_full():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self._setup.home))
        return left

    def _is_disk_full(self) -> bool:
        return shutil.disk_usage(self._setup.home).free < _LEAST_FREE_SPACE

    def _output(self) -> str:
        with self._log.open("rb") as log:
            log.seek(max(self._log.stat().st_size - _OUTPUT_TAIL, 0))
            text = log.read().decode(errors="replace")
        return text.replace(f"{self._setup.root}{os.sep}", "")

    def _command(self, command: Command) -> RunResult:
        self._reset(layout.UNWATCHED)
        for edit in command.edits:
            self._tree.edit(self._setup.top / edit.path, edit.content)
        monitor, started, root = self._monitor(command), time.monotonic(), self._setup.root
        try:
            code = self._run_process(monitor, command.arguments, *self._launch(Route.PLAIN)[1:])
            files = (path for pattern in command.keep for path in root.glob(pattern))
            kept = {path.relative_to(root).as_posix(): path.read_bytes() for path in files}
        finally:
            self._clean_up(Route.PLAIN)
        status = (
            Status.HUNG
            if monitor.hung
            else Status.CRASHED
            if code < 0
            else Status.FAILED
            if code
            else Status.PASSED
        )
        return RunResult(
            status, exit_code=code, seconds=time.monotonic() - started, output=self._output(), kept=kept
        )


def _order(trial: RunRequest) -> Order:
    return Order(
        tests=trial.tests,
        tolerate=trial.tolerate,
        keep_going=trial.keep_going,
        repeat=trial.repeat,
        control=trial.control,
        record=trial.record,
        explain=trial.explain,
        compare_state=trial.compare_state,
        settled=trial.settled,
        largest_file=trial.memory if trial.time_limit else None,
        swap=trial.edit.swap if trial.edit and trial.route is Route.SWAP else None,
    )
