import os
import pickle
import queue
import sys
import threading
from typing import Any

from mutgate.execution.supervisor.executor import Executor
from mutgate.execution.supervisor.processes import adopt_orphans, end_descendants


def _listen(requests: "queue.SimpleQueue[Any]") -> None:
    """However the coordinator ends, even by SIGKILL, this pipe closes."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        end_descendants(for_good=True)
        os._exit(0)


def _send(message: object) -> None:
    try:
        sys.stdout.buffer.write(pickle.dumps(message))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        threading.Event().wait()  # for the listener to clean up


def main() -> None:
    adopt_orphans()
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    executor = None
    while True:
        request = requests.get()
        try:
            if executor is None:
                executor = Executor(request, _send)
                continue
            reply: object = executor.handle(request)
        except Exception as error:
            reply = error
        _send(reply)


main()
