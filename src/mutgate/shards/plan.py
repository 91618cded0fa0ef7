"""The plan that every machine derives from the same tree, and one shard's share of a task."""

import json
import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from mutgate.errors import CannotCheck
from mutgate.files import digest
from mutgate.gates.findings import Finding, GateResult, Level, Table
from mutgate.mutants.model import Mutant
from mutgate.project.config import Lane
from mutgate.results.measurement import Shard
from mutgate.selection.options import no_mutants, stamp
from mutgate.session.resources import Session
from mutgate.session.task import Task, list_mutants
from mutgate.shards.split import Part, split
from mutgate.wording import counted

_LARGEST_MATRIX = 256
_TIMED = "The seconds are estimated from an earlier run here, for a shard with no cache."
_NOT_TIMED = "After a run here, this also estimates their seconds."


@dataclass(frozen=True)
class Plan:
    parts: tuple[Part, ...]
    digest: str


def make_plan(session: Session, task: Task, count: int) -> Plan:
    made = list_mutants(session, task)
    if not any(made.by_path.values()) and not task.selection.since:
        raise no_mutants(made.unreadable)
    parts = split(by_lane(task, made.by_path), count)
    config = session.snapshot.project.config
    stamps = [(module.path, stamp(module, task.selection, config)) for module in task.chosen.modules]
    ids = [(part.lane.value, [mutant.id for mutant in part.mutants]) for part in parts]
    return Plan(tuple(parts), digest(stamps, ids))


def by_lane(task: Task, mutants: Mapping[str, Sequence[Mutant]]) -> dict[Lane, list[Mutant]]:
    """The mutants that the task has to judge."""
    lanes: dict[Lane, list[Mutant]] = {lane: [] for lane in Lane}
    for module in task.chosen.modules:
        lanes[module.suite.lane] += (each for each in mutants[module.path] if task.wants(each))
    return lanes


def narrowed_to(task: Task, part: Part, also: Collection[str] = ()) -> Task:
    """Without the modules that it has no mutant of, whose interpreter this machine may lack."""
    paths = {*also, *(mutant.path for mutant in part.mutants)}
    others = (module.path for module in task.chosen.modules if module.path not in paths)
    chosen = task.chosen.without(dict.fromkeys(others, "in other shards"))
    return replace(task, chosen=chosen, only=frozenset(mutant.id for mutant in part.mutants))


def shard_task(session: Session, task: Task, number: int, count: int) -> Task:
    plan = make_plan(session, task, count)
    # The ratchet wants a result for every module, so the first shard answers for those with nothing to try.
    idle = {module.path for module in task.chosen.modules}.difference(
        mutant.path for part in plan.parts for mutant in part.mutants
    )
    own = narrowed_to(task, plan.parts[number - 1], idle if number == 1 else ())
    return replace(own, shard=Shard(number, count, plan.digest))


def estimate(session: Session, task: Task, plan: Plan) -> list[int] | None:
    """Each shard's seconds on this machine with no cache, if each of its suites has been measured here."""
    suites = {module.path: module.suite for module in task.chosen.modules}
    counts = [Counter(suites[each.path] for each in part.mutants) for part in plan.parts]
    paces = {suite: session.pace(suite) for each in counts for suite in each}
    if not (known := {suite: pace for suite, pace in paces.items() if pace}) or len(known) < len(paces):
        return None
    return [
        math.ceil(sum(known[suite].seconds_for(count) for suite, count in each.items())) for each in counts
    ]


def describe_plan(plan: Plan, notes: Sequence[str], seconds: Sequence[int] | None = None) -> GateResult:
    count = len(plan.parts)
    rows: tuple[tuple[str | int, ...], ...] = tuple(
        (
            f"{number}/{count}",
            part.lane,
            len({each.path for each in part.mutants}),
            len(part.mutants),
            part.cost,
            *(seconds or [])[number - 1 : number],
        )
        for number, part in enumerate(plan.parts, 1)
    )
    return GateResult(
        "plan",
        f"{counted(sum(len(part.mutants) for part in plan.parts), 'mutant')} in {counted(count, 'shard')}."
        f" {_TIMED if seconds else _NOT_TIMED}",
        tuple(Finding("since", Level.NOTE, note) for note in notes),
        Table(("shard", "lane", "modules", "mutants", "cost", *["seconds"] * bool(seconds)), rows),
    )


def github_matrix(plan: Plan) -> str:
    """On one line, as a step's output must be."""
    count = len(plan.parts)
    if count > _LARGEST_MATRIX:
        raise CannotCheck(f"A GitHub matrix holds at most {_LARGEST_MATRIX} jobs.", "Lower --shards.")
    jobs = [
        {"shard": f"{number}/{count}", "number": number, "lane": part.lane, "mutants": len(part.mutants)}
        for number, part in enumerate(plan.parts, 1)
    ]
    return json.dumps({"include": jobs}) + "\n"
