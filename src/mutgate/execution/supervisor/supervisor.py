"""Carries out one request at a time in one worktree."""

import contextlib
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from mutgate.execution.requests import (
    Activity,
    Assignment,
    Command,
    Learnt,
    Limits,
    Notice,
    Request,
    RunRequest,
    RunResult,
    ServerTests,
    Setup,
    Status,
    StopServers,
    SuiteFacts,
    WarmUp,
)
from mutgate.execution.supervisor import processes
from mutgate.execution.supervisor.confinement import Confinement
from mutgate.execution.supervisor.folders import Folders
from mutgate.execution.supervisor.monitor import LimitMonitor
from mutgate.execution.supervisor.results import read_result
from mutgate.execution.supervisor.servers import ServerHandle
from mutgate.results.verdict import Route
from mutgate.worker import coverage_map as layout
from mutgate.worker.coverage_map import CoverageMap
from mutgate.worker.protocol import Advance, Preload, PytestRequest, Reply, encode

_SECONDS_TO_REPLY = 10


class Supervisor:
    _facts: SuiteFacts
    _server_tests: ServerTests

    def __init__(self, setup: Setup, tell: Callable[[Activity | Exception], None]) -> None:
        self._setup, self._tell = setup, tell
        self._folders = Folders(setup)
        self._map = CoverageMap(str(setup.home))
        self._confinement = Confinement(setup, self._map, tell)
        self._servers: dict[Route, ServerHandle] = {}
        self._obstacles: dict[Route, str] = {}  # why a route's server can never fork
        self._without_preload: set[Route] = set()

    def handle(self, message: Request | Notice) -> RunResult | None:
        match message:
            case RunRequest():
                return self._finish(self._run_tests(message))
            case Command():
                return self._finish(self._run_command(message))
            case StopServers():
                for route in [route for route, server in self._servers.items() if server.is_preloaded]:
                    self._stop(route)
                return RunResult(Status.PASSED)
            case Assignment():
                for route in list(self._servers):
                    self._stop(route)
                self._obstacles.clear()
                self._without_preload.clear()
                self._folders.assign(message)
            case SuiteFacts():
                self._facts = message
                (self._setup.home / "suite.json").write_bytes(encode(message.settings))
            case ServerTests():
                self._server_tests = message
            case Learnt():
                self._confinement.learn(message.accesses)
            case WarmUp() if Route.SWAP not in (*self._servers, *self._obstacles):
                self._start(Route.SWAP, layout.RECORDED if message.to_record else layout.PROBED)
        return None

    def _finish(self, result: RunResult) -> RunResult:
        result = self._confinement.end(result)
        result.report.skipped[:] = (
            replace(each, reason=self._folders.masked(each.reason)) for each in result.report.skipped
        )
        if error := self._folders.take_error():
            return replace(result, status=Status.OWN_ERROR, test=layout.NO_TEST, detail=error)
        return result

    def _run_tests(self, request: RunRequest) -> RunResult:
        route, for_pytest, started = request.route, request.for_pytest, time.monotonic()
        if (
            refusal := self._get_ready_to_record()
            if for_pytest.record and route is Route.SWAP
            else self._get_ready(route, request.start, request.fixtures)
        ):
            return replace(refusal, server_seconds=time.monotonic() - started)
        ready = time.monotonic()
        if for_pytest.record and route is Route.SWAP:  # time limits are set from the length of pytest's start
            started = ready - self._servers[route].seconds_to_start
        self._clear_map(
            layout.RECORDED
            if for_pytest.record
            else layout.NO_PROBES
            if route is Route.PLAIN
            else layout.PROBED
        )
        for edit in request.edits:
            self._folders.tree.edit(self._setup.top / edit.path, edit.content)
            self._map.slots[edit.file + layout.EDITED] = layout.IS_EDITED
        for path, target in request.links:
            self._folders.link(path, target)
        monitor = self._begin(request.limits)
        if route is Route.PLAIN:
            (self._setup.home / "request.json").write_bytes(encode(for_pytest))
            reply = Reply(exit_code=self._run_process(monitor, self._plain_command(for_pytest)))
        else:
            reply = self._fork(monitor, request)
        result = read_result(self._setup.home / "report", reply.exit_code, monitor, for_pytest)
        if self._folders.is_disk_full():  # a failure may be the disk's doing, so it must be repeated alone
            self._map.slots[layout.WENT_OUTSIDE] = layout.ENTRY
        self._clean_up(route)
        return replace(
            result,
            seconds=time.monotonic() - ready,
            server_seconds=ready - started,
            entries=tuple(self._map.marked(layout.ENTRY)),
            output=self._folders.output() if for_pytest.explain else "",
        )

    def _plain_command(self, for_pytest: PytestRequest) -> list[str]:
        """The whole selection is run by the reference. Only our own runner can record, or pick tests."""
        settings = self._facts.settings
        if for_pytest.record or for_pytest.tests is not None or settings.only:
            return self._folders.pytest_command(Route.PLAIN)
        return self._folders.reference_command(settings.arguments)

    def _run_command(self, command: Command) -> RunResult:
        self._get_ready(Route.PLAIN)
        self._clear_map(layout.PROBED if command.probed else layout.NO_PROBES)
        for edit in command.edits:
            self._folders.tree.edit(self._setup.top / edit.path, edit.content)
        monitor, started, root = self._begin(command.limits), time.monotonic(), self._setup.root
        try:
            code = self._run_process(monitor, command.arguments)
            files = (path for pattern in command.keep for path in root.glob(pattern))
            kept = {path.relative_to(root).as_posix(): path.read_bytes() for path in files}
        finally:
            self._clean_up(Route.PLAIN)
        ended = Status.CRASHED if code < 0 else Status.FAILED if code else Status.PASSED
        return RunResult(
            Status.HUNG if monitor.hung else ended,
            exit_code=code,
            seconds=time.monotonic() - started,
            output=self._folders.output(),
            entries=tuple(self._map.marked(layout.ENTRY)),
            kept=kept,
        )

    def _get_ready(self, route: Route, start: int = 0, fixtures: tuple[str, ...] = ()) -> RunResult | None:
        """Returns why the route cannot be used, if so."""
        # A server cannot go back, and other routes must not meet its files or its fixtures.
        place = (start, len(fixtures)) if route is Route.SWAP else (0, 0)
        for other, server in list(self._servers.items()):
            if server.place > place or self._folders.tree_owner is other is not route:
                self._stop(other)
        if route is Route.PLAIN:
            return None
        if route not in self._servers and route not in self._obstacles:
            self._start(route)
        if route in self._servers and not self._servers[route].is_preloaded:
            self._preload(route)
        if route in self._obstacles:
            return RunResult(Status.CANNOT_FORK, detail=self._obstacles[route])
        return self._advance(start, fixtures) if place > self._servers[route].place else None

    def _get_ready_to_record(self) -> RunResult | None:
        self.handle(WarmUp(to_record=True))
        obstacle = self._obstacles.pop(Route.SWAP, None)  # it may stand in the way of recording alone
        return RunResult(Status.CANNOT_FORK, detail=obstacle) if obstacle else None

    def _start(self, route: Route, mode: int = layout.PROBED) -> None:
        self._clear_map(mode)
        started = time.monotonic()
        launch = (*self._folders.launch(route), self._confinement.ruleset)
        start = partial(ServerHandle, self._folders.pytest_command(route), *launch)
        self._servers[route] = self._confinement.in_starter(start)
        if obstacle := self._await_server(route):
            self._obstacles[route] = obstacle
        else:
            self._servers[route].seconds_to_start = time.monotonic() - started

    def _preload(self, route: Route) -> None:
        assert self._facts.preloads
        libraries = () if route in self._without_preload else self._facts.preloads[route]
        self._servers[route].send(Preload(libraries))
        self._servers[route].is_preloaded = True
        if (obstacle := self._await_server(route)) and not libraries:
            self._obstacles[route] = obstacle
        elif obstacle:  # a library may be the cause, so leave each for the tests to import
            self._without_preload.add(route)
            self._start(route)
            if route in self._servers:
                self._preload(route)

    def _await_server(self, route: Route) -> str | None:
        """Returns what keeps it from forking, and has then stopped it."""
        reply = self._servers[route].reply()
        return self._settle(route, reply.refused if reply else "pytest ends before it reaches the tests")

    def _settle(self, route: Route, obstacle: str | None, *, may_have_spawned: bool = True) -> str | None:
        if not obstacle and may_have_spawned and self._servers[route].holds_processes():
            obstacle = "a child process"
        if obstacle:
            self._stop(route)
        else:
            self._folders.adopt(route)
        return obstacle

    def _advance(self, start: int, fixtures: tuple[str, ...]) -> RunResult | None:
        """A refusal names the test that is to blame, which is `start` if its fixtures are."""
        server, left_out = self._servers[Route.SWAP], self._server_tests.left_out
        if tests := [test for test in range(server.place[0], start) if test not in left_out]:
            server.place = (tests[-1] + 1, 0)
            if refusal := self._have_server_run(Advance(tests, start, ()), tests[-1]):
                return refusal
        if fixtures:
            server.place = (start, len(fixtures))
            return self._have_server_run(Advance((), start, fixtures), start)
        return None

    def _have_server_run(self, advance: Advance, last: int) -> RunResult | None:
        server = self._servers[Route.SWAP]
        self._clear_map(layout.PROBED)
        self._map.header[layout.PID] = server.pid
        server.send(advance)
        monitor = replace(
            self._monitor(self._server_tests.limits), protected_pids=self._server_pids() - {server.pid}
        )
        reply = server.reply() if monitor.until(server.has_replied) else None
        if not reply:
            server.kill()
            reply = Reply(refused="a hang or a crash", test=self._map.header[layout.TEST])
        has_spawned = bool(self._map.slots[layout.SPAWNED])
        if obstacle := self._settle(Route.SWAP, reply.refused, may_have_spawned=has_spawned):
            return RunResult(
                Status.CANNOT_FORK, last if reply.test == layout.NO_TEST else reply.test, obstacle
            )
        return None

    def _stop(self, route: Route) -> None:
        self._servers.pop(route).stop()
        processes.end_descendants(self._server_pids())
        self._folders.reset(route)

    def _server_pids(self) -> set[int]:
        return {server.pid for server in self._servers.values()}

    def _clear_map(self, mode: int) -> None:
        self._map.slots[:] = bytes(len(self._map.slots))
        self._map.header[layout.MODE] = mode
        self._map.header[layout.TEST] = layout.NO_TEST
        self._folders.clear_output()

    def _begin(self, limits: Limits) -> LimitMonitor:
        self._confinement.begin(confined=limits.confined)
        self._map.header[layout.RULESET] = self._confinement.ruleset if limits.confined else 0
        return self._monitor(limits)

    def _monitor(self, limits: Limits) -> LimitMonitor:
        return LimitMonitor(self._map, self._facts, limits, self._server_pids(), self._tell)

    def _fork(self, monitor: LimitMonitor, request: RunRequest) -> Reply:
        server = self._servers[request.route]
        if request.for_pytest.record:  # a short run is never sampled
            monitor.peak_memory = server.memory()
        server.send(request.for_pytest)
        if not monitor.until(server.has_replied):
            processes.end_descendants(self._server_pids())
        reply = server.reply() if server.has_replied(_SECONDS_TO_REPLY) else None
        if pid := self._map.header[layout.PID]:
            processes.end_group(pid)
        if reply is None:  # the child took its server with it; the next request starts another
            self._stop(request.route)
        return reply or Reply()

    def _run_process(self, monitor: LimitMonitor, arguments: Sequence[str]) -> int:
        limits, ruleset = monitor.limits, self._map.header[layout.RULESET]
        start = partial(processes.start, arguments, *self._folders.launch(Route.PLAIN), ruleset=ruleset)
        process = self._confinement.in_starter(partial(start, largest_file=limits.memory * limits.confined))
        self._map.header[layout.PID] = process.pid

        def ended(seconds: float) -> bool:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(seconds)
            return process.returncode is not None

        if not monitor.until(ended):
            processes.end_group(process.pid)
        return process.wait()

    def _clean_up(self, route: Route) -> None:
        if route is Route.PLAIN or self._map.slots[layout.SPAWNED]:
            processes.end_descendants(self._server_pids())
        self._folders.restore(route)
