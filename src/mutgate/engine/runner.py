"""The `fork` and `plain` runners: one procedure, with or without the fast routes."""

import threading
from collections.abc import Sequence
from functools import partial

from mutgate.mutants.model import Mutant
from mutgate.results.verdict import DETECTED
from mutgate.runners.checks import can_use_spares, check_for_collisions, check_killers
from mutgate.runners.coverage import Coverage
from mutgate.runners.crew import Crew, Worker
from mutgate.runners.isolation import Isolation, isolate
from mutgate.runners.job import Job
from mutgate.runners.judge import Court, judge
from mutgate.runners.memory import Hints, Memory
from mutgate.runners.survey import Survey
from mutgate.runners.trust import Trust


class OwnRunner:
    def __init__(self, job: Job, crew: Crew, survey: Survey, *, only_plain: bool) -> None:
        self._job = job
        self._memory = Memory(job.shelf, survey, crew.post.slots)
        trust = Trust(crew, survey)
        with job.phase("looking for state between tests"):
            isolation = Isolation() if only_plain else isolate(crew, survey, trust, self._memory)
        coverage = Coverage(survey, isolation, crew.post.slots, job.sources)
        self._court = Court(crew, survey, trust, coverage, only_plain, isolation.hazard)
        self._hints: dict[str, Hints] = {}
        self._believed: dict[int, list[Mutant]] = {}  # this run's kills, by the test that made them
        self._lock = threading.Lock()

    def run(self, mutants: Sequence[Mutant]) -> None:
        court, job = self._court, self._job
        todo = [mutant for mutant in mutants if not self._recall(mutant)]
        # Slow routes last, when the most is known about which tests kill.
        todo.sort(key=lambda mutant: court.coverage.reach(mutant).outside_tests)
        self._memory.begin()
        if todo:
            with job.phase("checking for collisions"):
                check_for_collisions(court)
        while todo:
            with job.phase("trying mutants"):
                court.crew.share(self._judge, todo, with_spares=can_use_spares(court))
            with job.phase("checking the killers again"):
                check_killers(court, self._believed.keys() - court.trust.doubted)
            todo = [mutant for test in court.trust.doubted for mutant in self._believed.pop(test, ())]
            job.withdraw(todo)
        job.notes += court.trust.notes()
        self._memory.finish(court.trust.notes())

    def _recall(self, mutant: Mutant) -> bool:
        court = self._court
        found = self._memory.recall(mutant, court.coverage.reach(mutant), partial(self._can_stand, mutant))
        if mutant.id in self._job.forced:
            found = Hints(found.last_killer if isinstance(found, Hints) else found.test)
        if isinstance(found, Hints):
            self._hints[mutant.id] = found
            return False
        if found.verdict in DETECTED:
            court.coverage.note_kill(mutant, found.test)
        self._job.record(mutant, found, reused=True)
        return True

    def _can_stand(self, mutant: Mutant, witness: list[int]) -> bool:
        """Its tests are still believed, and no new test leaves state for them."""
        doubted = self._court.trust.doubted
        earlier = {each for test in witness[-1:] for each in self._court.coverage.must_precede(mutant, test)}
        return earlier - doubted <= set(witness) and not doubted.intersection(witness)

    def _judge(self, worker: Worker, mutant: Mutant) -> None:
        court = self._court
        doubted = court.trust.doubted
        ruling = judge(
            court, worker, mutant, self._job.sources[mutant.path], self._hints.pop(mutant.id, Hints())
        )
        with self._lock:
            self._memory.keep(mutant, ruling)
            if ruling.judgement.verdict in DETECTED and ruling.believed is not None:
                self._believed.setdefault(ruling.believed, []).append(mutant)
            for test in court.trust.doubted - doubted:  # at once, in case the run is killed
                self._job.shelf.forget(self._believed.get(test, ()))
        self._job.record(mutant, ruling.judgement)
