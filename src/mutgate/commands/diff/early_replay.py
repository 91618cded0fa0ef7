"""Replays a likely survivor with plain pytest while the coverage run leaves a core idle."""

import contextlib
import threading
from dataclasses import replace

from mutgate.engine.runs import Run
from mutgate.execution.limits import mutant_limits
from mutgate.execution.pool import Stopped
from mutgate.mutants.model import Mutant
from mutgate.project.model import Suite
from mutgate.results.verdict import Route
from mutgate.selection.options import read_source
from mutgate.session.executor import WorkerExecutor
from mutgate.session.resources import Session

_ASSUMED_MEMORY = 2**30


def survives_plain_pytest(
    session: Session, suite: Suite, mutant: Mutant, number: int, give_up: threading.Event
) -> bool:
    """Only a pass proves anything, since there is no control. Nothing is known yet of the suite's time."""
    snapshot = session.snapshot
    limits = replace(mutant_limits(snapshot.project.config, _ASSUMED_MEMORY, 2), time=None)
    with (
        contextlib.suppress(Stopped),
        session.pool(suite, [mutant.path], jobs=1, first_number=number) as pool,
    ):

        def stop_when_asked() -> None:
            give_up.wait()
            pool.stop()

        threading.Thread(target=stop_when_asked, daemon=True).start()
        executor = WorkerExecutor(
            pool, pool.workers[0], {mutant.path: read_source(snapshot, mutant.path)}, limits
        )
        return executor.run(Run(Route.PLAIN, mutant=mutant), ()).passed
    return False
