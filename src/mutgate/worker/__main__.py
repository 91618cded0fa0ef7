"""`python -m mutgate_worker ROUTE BASETEMP [CHANNEL]`. As with `-m pytest`, the folder is on the path."""

import os
import sys
from pathlib import Path

from . import current
from .coverage_map import MODE, RECORDED
from .own_errors import run_reporting
from .protocol import PytestRequest, decode
from .running.session import run_session
from .running.tracker import RunTracker
from .serving.server import Server


def main(route: str, basetemp: str, channel: str = "") -> None:
    if route == "fresh":
        from .serving.fresh_server import FreshServer

        FreshServer(Server(int(channel))).serve(basetemp)
    is_plain, recorder, plugins = route == "plain", None, list[object]()
    tracker = RunTracker(
        decode(Path(current.home, "request.json").read_bytes(), PytestRequest)
        if is_plain
        else PytestRequest(most_failures=None)
    )
    if current.coverage_map.header[MODE] == RECORDED:
        from .running.recorder import Recorder

        plugins.append(recorder := Recorder(tracker))
    if not is_plain:
        from .serving.swap_server import SwapServer

        server = Server(int(channel))
        plugins += (SwapServer(server, tracker, recorder), server.fork_check)
    # Of the swap server's processes, only a child that makes the coverage run gets past this.
    code = run_session(tracker, basetemp, *plugins)
    tracker.report.recording = recorder.recording() if recorder else None
    tracker.finish(code)
    os._exit(0)


if __name__ == "__main__":
    run_reporting(lambda: main(*sys.argv[1:]))
