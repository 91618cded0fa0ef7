"""What each worker of a pool is given: its settings and its environment."""

import os
from dataclasses import dataclass
from pathlib import Path

from mutgate.execution.slots import Slots
from mutgate.worker.confining.allowance import Access
from mutgate.worker.protocol import SuiteSettings
from mutgate.workspace.interpreter import Interpreter
from mutgate.workspace.scratch import Scratch

# One thread each: workers already fill the cores, and a native thread pool does not survive a fork.
_THREAD_POOLS = ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "NUMBA", "RAYON")
_DEFAULTS = {
    **{f"{pool}_NUM_THREADS": "1" for pool in _THREAD_POOLS},
    "VECLIB_MAXIMUM_THREADS": "1",
    "PYTHONHASHSEED": "0",  # workers must collect the same tests in the same order
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # else JAX takes most of a card, and starves its neighbours
    "PYTORCH_NVML_BASED_CUDA_CHECK": "1",  # else asking whether there is a device initialises CUDA
}
# These tie a process to the pytest run that started mutgate, if one did.
_NOT_INHERITED = (
    "PYTEST_CURRENT_TEST",
    "PYTEST_XDIST_",
    "COV_CORE_",
    "COVERAGE_PROCESS_",
    "PYTHONPYCACHEPREFIX",
)


@dataclass(frozen=True)
class PoolConfig:
    scratch: Scratch
    slots: Slots
    interpreter: Interpreter
    arguments: tuple[str, ...]
    only: tuple[str, ...]
    devices: tuple[str, ...]  # none in the cpu lane
    jobs: int
    first_number: int  # for MUTGATE_WORKER
    learnt: list[Access]  # what unedited tests have done outside their worktrees; all pools add to it

    def environment(self, number: int, python: Path, root: Path) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
        return {
            **_DEFAULTS,
            **inherited,
            "MUTGATE_WORKER": str(self.first_number + number % self.jobs),
            "CUDA_VISIBLE_DEVICES": self.devices[number % len(self.devices)] if self.devices else "",
            # A CUDA build of JAX crashes if it is left to find that it has no device.
            **({} if self.devices else {"JAX_PLATFORMS": "cpu"}),
            "PATH": os.pathsep.join([str(python.parent), *os.get_exec_path()]),
            "PWD": str(root),
            "VIRTUAL_ENV": str(python.parent.parent),
            "HYPOTHESIS_STORAGE_DIRECTORY": str(python.parent.parent / "hypothesis"),
        }

    @property
    def writable(self) -> tuple[Path, ...]:
        project = self.scratch.snapshot.project
        named = (project.root / os.path.expanduser(each) for each in project.config.writable)
        return (*self.scratch.shared, *named)

    @property
    def settings(self) -> SuiteSettings:
        return SuiteSettings(
            self.arguments, self.scratch.snapshot.project.config.gpu_marker, not self.devices, self.only
        )
