"""`python -m mutgate_worker ROUTE BASETEMP [CHANNEL]`. As with `-m pytest`, the folder is on the path."""

import sys
from pathlib import Path

from . import current
from .protocol import Order, decode
from .recorder import Recorder
from .server import Server, die_with_parent, limit_files
from .session import run_pytest, run_session
from .tracker import RunTracker


def main(route: str, basetemp: str, channel: str = "") -> None:
    die_with_parent()
    if route == "plain":
        tracker = RunTracker(decode(Path(current.home, "order.json").read_bytes(), Order))
        limit_files(tracker.order)
        recorder = Recorder(tracker) if tracker.order.record else None
        code = run_session(tracker, basetemp, *filter(None, [recorder]))
        tracker.report.recording = recorder.recording() if recorder else None
        tracker.finish(code)
    elif route == "fresh":
        from .fresh_server import FreshServer

        FreshServer(Server(int(channel))).serve(basetemp)
    else:
        from .swap_server import SwapServer

        tracker = RunTracker(Order())
        run_pytest(tracker, basetemp, SwapServer(Server(int(channel)), tracker))


if __name__ == "__main__":
    main(*sys.argv[1:])
