"""One shard on a cluster's worker: the tree and the order come on stdin, the result goes to stdout."""

import contextlib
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
from mutgate.results.measurement import Measurement
from mutgate.session.measure import measure_locally
from mutgate.session.resources import Session
from mutgate.session.task import Task
from mutgate.workspace.repository import Repository

# Dask's nanny gives this seed to a worker that has none. Tests must get the one that they get at home.
_NANNY_HASH_SEED = "6640"


def _measure(folder: Path, tree: bytes, order: bytes, threads: int) -> Measurement:
    snapshot, chosen, selection, only, stubs, mutants = pickle.loads(order)
    top = folder / snapshot.repository.top.name  # tests may depend on the checkout's name
    with tarfile.open(fileobj=io.BytesIO(tree)) as tar:
        tar.extraction_filter = getattr(tarfile, "tar_filter", None)  # Python has it from 3.11.4
        tar.extractall(top)
    repository = Repository(top)
    repository.git("init", "-q")
    repository.git("add", "-A")
    # No sooner: a git that is interrupted goes on writing to the folder while it is being removed.
    threading.Thread(target=_follow_worker, daemon=True).start()
    project = replace(snapshot.project, root=top / snapshot.prefix)
    modules = tuple(
        replace(module, suite=replace(module.suite, jobs=module.suite.jobs or threads))
        for module in chosen.modules
    )
    with Session(replace(snapshot, repository=repository, project=project)) as session:
        return measure_locally(
            session, Task(replace(chosen, modules=modules), selection, only, mutants, stubs=stubs)
        )


def _follow_worker() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    tree, order = pickle.load(sys.stdin.buffer)
    if os.environ.get("PYTHONHASHSEED") == _NANNY_HASH_SEED:
        del os.environ["PYTHONHASHSEED"]
    reply: Measurement | CannotCheck
    with tempfile.TemporaryDirectory(prefix="mutgate-shard-") as folder:
        try:
            reply = _measure(Path(folder).resolve(), tree, order, int(sys.argv[1]))
        except CannotCheck as error:
            reply = error
        except KeyboardInterrupt:
            reply = CannotCheck("A shard was stopped on its worker.", "Run it again.")
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with contextlib.suppress(BrokenPipeError), open(1, "wb") as worker:
        pickle.dump(reply, worker)


if __name__ == "__main__":
    main()
