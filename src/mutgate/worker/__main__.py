"""`python -m mutgate_worker ROUTE BASETEMP [CHANNEL]`. As with `-m pytest`, the folder is on the path."""

import json
import sys
from pathlib import Path

from . import boot
from .recorder import Recorder
from .server import Server, die_with_parent, limit_files
from .session import run_pytest, run_session
from .trial import Order, Trial


def main(route: str, basetemp: str, channel: str = "") -> None:
    die_with_parent()
    if route == "plain":
        trial = Trial(Order(**json.loads(Path(boot.home, "order.json").read_bytes())))
        limit_files(trial.order)
        recorder = Recorder(trial) if trial.order.record else None
        code = run_session(trial, basetemp, *filter(None, [recorder]))
        trial.save(exit=code, **(recorder.findings() if recorder else {}))
    elif route == "fresh":
        from .fresh import Fresh

        Fresh(Server(int(channel))).serve(basetemp)
    else:
        from .warm import Warm

        trial = Trial(Order())
        run_pytest(trial, basetemp, Warm(Server(int(channel)), trial))


if __name__ == "__main__":
    main(*sys.argv[1:])
