"""How long a trial may take, and how much memory."""

from dataclasses import dataclass

import psutil

from mutgate.execution.requests import TimeLimit
from mutgate.project.config import Config

_LEAST_MEMORY = 2**30
# Only ever a suspicion: a timeout must also outlast the patient limit.
QUICK = TimeLimit(computing=0.15, waiting=0.1, factor=5)


@dataclass(frozen=True)
class Limits:
    memory: int
    patient: TimeLimit

    @classmethod
    def before_coverage_run(cls, config: Config) -> "Limits":
        """A configured limit is for mutants; the unedited run only has to spare the machine."""
        return cls(int(psutil.virtual_memory().total * 0.8), _time_limit(config))

    @classmethod
    def after_coverage_run(cls, config: Config, peak_memory: int, jobs: int) -> "Limits":
        share = int(psutil.virtual_memory().total * 0.8 / jobs)
        default = max(min(max(4 * peak_memory, _LEAST_MEMORY), share), 2 * peak_memory)
        return cls(config.memory_limit or default, _time_limit(config))


def _time_limit(config: Config) -> TimeLimit:
    # Waiting gets longer because `sleep(0.01)` has the finite mutant `sleep(1.01)`.
    return TimeLimit(computing=config.timeout or 2, waiting=config.timeout or 12, factor=10)
