"""What a runner is given for one suite, and where it puts its verdicts."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field

from mutgate import log
from mutgate.cache.suite import SuiteCache
from mutgate.mutants.model import Mutant, Source
from mutgate.results.verdict import ON_RECORD, Judgement


@dataclass(frozen=True)
class Pass:
    """A trial on the swap route that found no kill."""

    tests: frozenset[str]  # the ids of the covering ones
    entries: frozenset[int]  # all that they ran with the edit


@dataclass
class Job:
    sources: Mapping[str, Source]
    cache: SuiteCache
    forced: Collection[str] = ()  # ids to try again whatever the cache holds
    on_record: Collection[str] = ()  # ids for which "it may survive" is answer enough
    changed: Collection[str] = ()  # modules whose mutants go first
    new_tests: Collection[str] = ()  # as `file::name`; they are likely to kill those
    old_killers: Mapping[str, str] = field(default_factory=dict)  # the id of a merge base's test, by mutant
    passes: dict[str, Pass] | None = None  # by the mutant's id, shared by steps that run more and more tests
    # Unless a batch finds a kill, the survivors beyond these are left unconfirmed.
    most_batches: Callable[[], int | None] = lambda: None
    # It is told of each verdict that is not from the cache.
    on_verdict: Callable[[Mutant, Judgement], None] = lambda *_: None
    verdicts: dict[str, Judgement] = field(default_factory=dict)
    tried: set[str] = field(default_factory=set)  # ids that have had a run, and have no verdict yet
    reused: int = 0
    notes: list[str] = field(default_factory=list)
    doing: str = "starting"
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def done(self) -> int:
        """With the mutants that are only tried, since thousands may be searched before any is proved."""
        return len(self.verdicts) + len(self.tried)

    def reuse(self, mutant: Mutant, judgement: Judgement) -> None:
        self.verdicts[mutant.id] = judgement
        self.reused += 1
        log.mutant_event(
            mutant.id, f"{mutant.path}:{mutant.line}", judgement.verdict, "from the cache", reused=True
        )

    def leave_on_record(self, mutant: Mutant) -> None:
        self.verdicts[mutant.id] = ON_RECORD

    def withdraw(self, mutants: Collection[Mutant]) -> None:
        self.cache.forget(mutants)
        for mutant in mutants:
            del self.verdicts[mutant.id]

    @contextlib.contextmanager
    def phase(self, name: str) -> Iterator[None]:
        self.doing, started = name, time.monotonic()
        try:
            yield
        finally:
            self.seconds[name] += (seconds := time.monotonic() - started)
            log.phase_event(name, seconds)
