"""What a command asks to have measured, and the mutants that this means."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from mutgate.cache.mutants import MadeMutants, MutantRequest, load_mutants
from mutgate.engine.job import Pass
from mutgate.errors import Unreadable
from mutgate.execution.devices import cores
from mutgate.mutants.model import Mutant, Source
from mutgate.project.model import Module
from mutgate.results.measurement import ModuleResult, Shard
from mutgate.results.verdict import Judgement, untried
from mutgate.selection.options import (
    SelectedModules,
    Selection,
    aliases_read_elsewhere,
    mutant_set,
    namesakes,
    read_source,
)
from mutgate.session.coverage_run import EndOtherWork
from mutgate.session.resources import Session

INTERRUPTED, OUT_OF_TIME = "it was interrupted", "the time limit was reached"

# What is being done, and how many verdicts are known, reused and wanted.
Progress = Callable[[str, int, int, int], None]


@dataclass(frozen=True)
class Task:
    chosen: SelectedModules
    selection: Selection
    only: Collection[str] | None = None  # ids; the other mutants stay pending
    mutants: MadeMutants | None = None  # to try, in place of those that the modules' set has
    force: bool = False  # do not reuse their verdicts
    stubs: bool = False
    deadline: float | None = None  # on time.monotonic()
    progress: Progress = field(default=lambda *_: None)
    most_batches: Callable[[], int | None] = field(default=lambda: None)  # asked once the trials are over
    shard: Shard | None = None
    new_tests: Collection[str] = ()  # as `file::name`; they are likely killers
    old_killers: Mapping[str, str] = field(default_factory=dict)  # the id of a merge base's test, by mutant
    passes: dict[str, Pass] | None = None  # by the mutant's id, shared by steps that run more and more tests
    on_record: Collection[str] = ()  # ids for which "it may survive" is answer enough
    on_verdict: Callable[[Mutant, Judgement], None] = field(default=lambda *_: None)
    end_other_work: EndOtherWork = None

    def wants(self, mutant: Mutant) -> bool:
        return not mutant.suppressed and (not mutant.skipped if self.only is None else mutant.id in self.only)


def mutant_requests(session: Session, task: Task) -> dict[str, MutantRequest]:
    snapshot, config = session.snapshot, session.snapshot.project.config
    earlier = namesakes(snapshot, task.chosen.modules)

    def request(module: Module) -> MutantRequest:
        mutants = None if task.stubs else mutant_set(module, task.selection, config)
        try:
            source = read_source(snapshot, module.path)
        except Unreadable as error:
            return MutantRequest(Source(module.path, ""), config.filters, mutants, undecodable=error)
        filters = replace(config.filters, read_elsewhere=aliases_read_elsewhere(snapshot, source))
        return MutantRequest(source, filters, mutants, earlier[module.path])

    return {module.path: request(module) for module in task.chosen.modules}


def with_mutants(task: Task, mutants: Iterable[Mutant]) -> Task:
    """For exactly these, whatever set or change they come from."""
    by_path = defaultdict(list)
    for mutant in mutants:
        by_path[mutant.path].append(mutant)
    modules = tuple(module for module in task.chosen.modules if module.path in by_path)
    return replace(task, chosen=replace(task.chosen, modules=modules), mutants=MadeMutants(dict(by_path), {}))


def list_mutants(session: Session, task: Task) -> MadeMutants:
    if task.mutants:
        paths = {module.path for module in task.chosen.modules}
        unreadable = {path: why for path, why in task.mutants.unreadable.items() if path in paths}
        return MadeMutants({path: task.mutants.by_path.get(path, []) for path in paths}, unreadable)
    return load_mutants(mutant_requests(session, task), session.store, task.selection.jobs or cores())


def module_result(
    module: Module,
    source: Source,
    mutants: Sequence[Mutant],
    known: Mapping[str, Judgement],
    *,
    stamp: str,
    platform: str,
) -> ModuleResult:
    """A mutant whose id is not `known` is pending, unless it is suppressed or skipped."""
    verdicts = tuple((each, known.get(each.id) or untried(each)) for each in mutants)
    return ModuleResult(module.name, source, module.suite.lane, stamp, platform, verdicts)
