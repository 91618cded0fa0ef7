import os
import pickle
import queue
import sys
import threading
import traceback
from typing import Any

from mutgate.execution.requests import Activity, RunResult
from mutgate.execution.supervisor.processes import adopt_orphans, end_descendants
from mutgate.execution.supervisor.supervisor import Supervisor


def _listen(requests: "queue.SimpleQueue[Any]") -> None:
    """However the coordinator ends, even by SIGKILL, this pipe closes."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        end_descendants(for_good=True)
        os._exit(0)


def _send(message: RunResult | Activity | Exception) -> None:
    if isinstance(message, Exception):  # a traceback is not pickled
        message.add_note("".join(traceback.format_exception(message)))
    try:
        sys.stdout.buffer.write(pickle.dumps(message))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        threading.Event().wait()  # for the listener to clean up


def main() -> None:
    adopt_orphans()
    messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(messages,), daemon=True).start()
    try:
        supervisor = Supervisor(messages.get(), _send)
        while True:
            if result := supervisor.handle(messages.get()):
                _send(result)
    except Exception as error:  # the coordinator raises it in place of the next result
        _send(error)
        threading.Event().wait()


main()
