"""How long a run may take, and how much memory."""

from mutgate.execution.devices import memory
from mutgate.execution.requests import Limits, TimeLimit
from mutgate.project.config import Config

_LEAST_MEMORY = 2**30
# Passing this limit only raises a suspicion. A timeout must also outlast the full limit.
QUICK = TimeLimit(computing=0.15, waiting=0.1, factor=5)


def unedited_limits() -> Limits:
    """A configured limit is for mutants; the unedited run only has to spare the machine."""
    return Limits(int(memory() * 0.8), confined=False)


def mutant_limits(config: Config, usual_memory: int, jobs: int) -> Limits:
    share = unedited_limits().memory // jobs
    default = max(min(max(4 * usual_memory, _LEAST_MEMORY), share), 2 * usual_memory)
    return Limits(config.memory_limit or default, full_time_limit(config))


def changed_code_limits(config: Config, unedited_seconds: float) -> Limits:
    """For a whole command, from the time that it takes on the unchanged code."""
    full = full_time_limit(config)
    allowed = max(full.computing, full.waiting) + full.factor * unedited_seconds
    return Limits(config.memory_limit or unedited_limits().memory // 2, TimeLimit(allowed, allowed, 0))


def full_time_limit(config: Config) -> TimeLimit:
    # Waiting gets longer because `sleep(0.01)` has the finite mutant `sleep(1.01)`.
    return TimeLimit(computing=config.timeout or 2, waiting=config.timeout or 12, factor=10)
