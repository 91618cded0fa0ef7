"""One shard on a cluster's worker: the tree and the order come on stdin, the result goes to stdout."""

import io
import os
import pickle
import signal
import sys
import tarfile
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

from mutgate.errors import CannotCheck
from mutgate.measuring.measure import Task, measure
from mutgate.measuring.workshop import Workshop
from mutgate.results.measurement import Measurement
from mutgate.workspace.repository import Repository


def _measure(top: Path, tree: bytes, order: bytes, threads: int) -> Measurement:
    snapshot, chosen, selection, only, stubs = pickle.loads(order)
    with tarfile.open(fileobj=io.BytesIO(tree)) as tar:
        tar.extractall(top, filter="tar")
    repository = Repository(top)
    repository.git("init", "-q")
    repository.git("add", "-A")
    project = replace(snapshot.project, root=top / snapshot.prefix)
    modules = tuple(
        replace(module, suite=replace(module.suite, jobs=module.suite.jobs or threads))
        for module in chosen.modules
    )
    with Workshop(replace(snapshot, repository=repository, project=project)) as workshop:
        return measure(workshop, Task(replace(chosen, modules=modules), selection, only, stubs=stubs))


def _follow_worker() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    tree, order = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_follow_worker, daemon=True).start()
    reply: Measurement | CannotCheck
    with tempfile.TemporaryDirectory(prefix="mutgate-shard-") as folder:
        try:
            reply = _measure(Path(folder).resolve(), tree, order, int(sys.argv[1]))
        except CannotCheck as error:
            reply = error
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.stdout.buffer.write(pickle.dumps(reply))


if __name__ == "__main__":
    main()
