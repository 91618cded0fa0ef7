"""Measuring on a Dask cluster. The one importer of Dask."""

import contextlib
import io
import pickle
import subprocess
import sys
import tarfile
import threading
import time
import warnings
from dataclasses import replace
from typing import Any

from mutgate.cache.inputs import code_version
from mutgate.errors import CannotCheck
from mutgate.project.config import Lane
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import Verdict
from mutgate.selection.options import stamp
from mutgate.session.resources import Session
from mutgate.session.task import INTERRUPTED, OUT_OF_TIME, Task, list_mutants, module_result, mutant_requests
from mutgate.shards.plan import by_lane, narrowed_to
from mutgate.shards.split import Part, deal

try:
    import distributed
except ImportError as error:
    raise CannotCheck("--scheduler needs Dask.", "Install mutgate with its `cluster` extra.") from error

_dask: Any = distributed  # most of its functions have no annotations
_POLL_SECONDS, _SECONDS_WITHOUT_WORKERS = 1, 60
# A shard uses all of a worker's threads and devices.
_ONE_AT_A_TIME = threading.Lock()


def measure_on_cluster(session: Session, task: Task) -> Measurement:
    address, config = task.selection.scheduler, session.snapshot.project.config
    made, requests = list_mutants(session, task), mutant_requests(session, task)
    wanted = [Part(lane, tuple(listed)) for lane, listed in by_lane(task, made.by_path).items() if listed]
    results: list[Measurement] = []
    try:
        with _dask.Client(address) as client:
            unfinished = _follow(client, _submit(client, session, task, wanted), task, results)
    except KeyboardInterrupt:
        unfinished = INTERRUPTED
    except (OSError, ValueError, TypeError, RuntimeError, _dask.KilledWorker) as error:
        remedy = "Check the address and the TLS settings, and that scheduler and workers have this mutgate."
        raise CannotCheck(f"The cluster at {address} failed: {error}.", remedy) from error
    judged = (row for result in results for row in result.verdicts())
    known = {mutant.id: each for _, mutant, each in judged if each.verdict is not Verdict.PENDING}
    # By suite, since no worker is sent a module that has nothing to try.
    suites = {module.path: module.suite for module in task.chosen.modules}
    platforms = {suites[module.path]: module.platform for result in results for module in result.modules}
    modules = tuple(
        module_result(
            module,
            requests[module.path].source,
            made.by_path[module.path],
            known,
            stamp=stamp(module, task.selection, config),
            platform=platforms.get(module.suite, ""),
        )
        for module in task.chosen.modules
        if module.path not in made.unreadable
    )
    return Measurement(
        session.snapshot.identity,
        modules,
        task.chosen.left_out,
        tuple(dict.fromkeys([*task.chosen.notes, *(note for each in results for note in each.notes)])),
        unfinished or next((each.unfinished for each in results if each.unfinished), None),
        task.shard,
        python=task.selection.python,
        unreadable=made.unreadable,
    )


def _workers(client: Any) -> dict[Lane, list[str]]:
    found = client.run(_about, on_error="ignore")
    for address, (version, _) in found.items():
        if version != code_version():
            raise CannotCheck(f"The worker {address} has another mutgate.", "Install this one there.")
    on_devices = [address for address, (_, devices) in found.items() if devices >= 1]
    return {Lane.CPU: sorted(found.keys() - on_devices) or on_devices, Lane.GPU: on_devices}


def _no_worker(lane: Lane) -> CannotCheck:
    command = "dask worker --resources GPU=1" if lane is Lane.GPU else "dask worker"
    return CannotCheck(f"The cluster has no worker for the {lane} lane.", f"Start one with `{command}`.")


def _submit(client: Any, session: Session, task: Task, wanted: list[Part]) -> dict[Any, Part]:
    workers, snapshot = _workers(client), session.snapshot
    for whole in wanted:
        if not workers[whole.lane]:
            raise _no_worker(whole.lane)
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as tar:
        for path in snapshot.files:
            tar.add(snapshot.repository.top / path, path, recursive=False)
    futures = {}
    # As a task, not scattered: the scheduler keeps it when the worker that holds it is lost.
    with warnings.catch_warnings(action="ignore"):
        tree = client.submit(bytes, archive.getvalue(), pure=False)
    for whole in wanted:
        addresses = workers[whole.lane][: len(whole.mutants)]
        for address, part in zip(addresses, deal(whole, len(addresses)), strict=True):
            own = narrowed_to(task, part)
            order = (
                snapshot,
                own.chosen,
                replace(own.selection, scheduler=None),
                own.only,
                own.stubs,
                own.mutants,
            )
            anywhere = {"workers": [address], "allow_other_workers": True}
            place = {"resources": {"GPU": 1}} if part.lane is Lane.GPU else anywhere
            futures[client.submit(_run_shard, tree, pickle.dumps(order), pure=False, **place)] = part
    return futures


def _follow(client: Any, futures: dict[Any, Part], task: Task, results: list[Measurement]) -> str | None:
    """Fills `results`, and says why it stopped early if it did."""
    total = left = sum(len(part.mutants) for part in futures.values())
    last_seen = dict.fromkeys(Lane, time.monotonic())
    while futures:
        task.progress("waiting for the cluster", total - left, 0, total)
        if task.deadline and time.monotonic() > task.deadline:
            return OUT_OF_TIME
        with contextlib.suppress(TimeoutError):
            _dask.wait(list(futures), _POLL_SECONDS, "FIRST_COMPLETED")
        for future in [each for each in futures if each.done()]:
            reply = pickle.loads(future.result())
            if isinstance(reply, CannotCheck):
                raise reply
            results.append(reply)
            left -= len(futures.pop(future).mutants)
        workers = _workers(client)
        for lane in {part.lane for part in futures.values()}:
            if workers[lane]:
                last_seen[lane] = time.monotonic()
            elif time.monotonic() - last_seen[lane] > _SECONDS_WITHOUT_WORKERS:
                raise _no_worker(lane)  # Dask would wait for ever
    return None


def _about(dask_worker: Any) -> tuple[str, float]:
    return code_version(), dask_worker.state.total_resources.get("GPU", 0)


def _run_shard(tree: bytes, order: bytes) -> bytes:
    """On a worker. In a process of its own, which stops and cleans up when its input is closed."""
    worker = _dask.get_worker()
    state = worker.state.tasks[worker.get_current_task()]
    command = [sys.executable, "-P", "-m", "mutgate.shards.remote", str(worker.state.nthreads)]
    with (
        _ONE_AT_A_TIME,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        ) as child,
    ):
        assert child.stdin
        assert child.stdout
        orders = child.stdin
        orders.write(pickle.dumps((tree, order)))
        orders.flush()

        def stop_if_cancelled() -> None:
            while child.poll() is None and state.state != "cancelled":
                time.sleep(_POLL_SECONDS)
            orders.close()

        threading.Thread(target=stop_if_cancelled, daemon=True).start()
        cause = f"A shard ended without a result on {worker.address}."
        return child.stdout.read() or pickle.dumps(CannotCheck(cause, "See that worker's log."))
