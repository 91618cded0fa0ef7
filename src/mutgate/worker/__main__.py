"""`python -m mutgate_worker ROLE BASETEMP [CHANNEL]`. As with `-m pytest`, the folder is on the path."""

import json
import sys
from functools import partial
from pathlib import Path

from . import boot
from .server import Server, die_with_parent, limit_files, preload, run_then_exit
from .session import run_pytest, run_session
from .trial import Order, Trial, read_suite


def _plain(basetemp: str) -> None:
    order = Order(**json.loads(Path(boot.home, "order.json").read_bytes()))
    limit_files(order)
    run_session(order, basetemp)


def _fresh(basetemp: str, server: Server) -> None:
    server.reply(hazard=server.settle())
    while order := server.next_order():
        if order.preload is not None:
            preload(order.preload)
            server.reply(hazard=server.settle())
        elif server.fork(order):
            run_then_exit(partial(run_session, order, basetemp))


def _swap(basetemp: str, server: Server) -> None:
    from .warm import Warm

    trial = Trial(Order(), [])
    run_pytest(trial, read_suite(), basetemp, Warm(server, trial))


if __name__ == "__main__":
    die_with_parent()
    role, basetemp, *channel = sys.argv[1:]
    if role == "plain":
        _plain(basetemp)
    else:
        {"fresh": _fresh, "swap": _swap}[role](basetemp, Server(int(channel[0])))
