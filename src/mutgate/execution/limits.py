"""How long a trial may take, and how much memory."""

from dataclasses import dataclass

import psutil

from mutgate.project.config import Config
from mutgate.runners.trials import Patience

_LEAST_MEMORY = 2**30
# Only ever a suspicion: a timeout must also outlast the patient limit.
QUICK = Patience(computing=0.15, waiting=0.1, factor=5)


@dataclass(frozen=True)
class Limits:
    memory: int
    patient: Patience

    @classmethod
    def before_survey(cls, config: Config) -> "Limits":
        """A configured limit is for mutants; the unedited run only has to spare the machine."""
        return cls(int(psutil.virtual_memory().total * 0.8), _patience(config))

    @classmethod
    def after_survey(cls, config: Config, peak_memory: int, jobs: int) -> "Limits":
        share = int(psutil.virtual_memory().total * 0.8 / jobs)
        default = max(min(max(4 * peak_memory, _LEAST_MEMORY), share), 2 * peak_memory)
        return cls(config.memory_limit or default, _patience(config))


def _patience(config: Config) -> Patience:
    # Waiting gets longer because `sleep(0.01)` has the finite mutant `sleep(1.01)`.
    return Patience(computing=config.timeout or 2, waiting=config.timeout or 12, factor=10)
