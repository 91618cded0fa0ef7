"""The steps of `mutgate run`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mutgate.commands.confirmation import confirmed
from mutgate.commands.measuring import measure_and_keep, retry
from mutgate.gates.acceptances import with_acceptances
from mutgate.gates.accepted import load_reasons
from mutgate.gates.findings import GateResult
from mutgate.gates.mutants import summarise
from mutgate.gates.ratchet.baseline import load_baseline
from mutgate.results.result_file import write_result
from mutgate.selection.choose import choose
from mutgate.selection.options import Selection
from mutgate.session.resources import Session
from mutgate.session.task import Progress, Task
from mutgate.shards.plan import shard_task
from mutgate.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Request:
    selection: Selection
    ids: tuple[str, ...] = ()
    shard: tuple[int, int] | None = None
    output: Path | None = None
    deadline: float | None = None  # on time.monotonic()
    keep: bool = False


def run_mutants(
    snapshot: Snapshot, request: Request, progress: Progress, say: Callable[[str], None]
) -> GateResult:
    selection, baseline = request.selection, load_baseline(snapshot.project.root)
    task = Task(choose(snapshot, selection), selection, deadline=request.deadline, progress=progress)
    with Session(snapshot, no_cache=selection.no_cache, keep=request.keep) as session:
        if request.shard:
            task = shard_task(session, task, *request.shard)
        measurement = retry(session, task, request.ids) if request.ids else measure_and_keep(session, task)
        if (
            request.output and baseline
        ):  # the job that runs the ratchet may not have the project's environment
            measurement = confirmed(session, task, measurement, baseline, whatever_the_count=True)
    for worktree in session.worktrees if request.keep else ():
        say(f"kept {worktree}")
    if request.output:
        write_result(request.output, measurement)
    return summarise(with_acceptances(measurement, load_reasons(snapshot.project.root)))
