"""What to do about one mutant."""

import posixpath
import shlex
from collections import Counter
from collections.abc import Sequence

from mutgate.mutants.model import Mutant
from mutgate.results.measurement import Measurement, ModuleResult
from mutgate.results.verdict import Verdict


def retry_command(mutant: Mutant, measurement: Measurement) -> str:
    python = ["--python", measurement.python] if measurement.python else []
    return shlex.join(["mutgate", "run", mutant.id, *python])


def without_case(test: str) -> str:
    """The id of the test function, whichever of its parameters this is."""
    file, colons, name = test.partition("::")
    return file + colons + name.partition("[")[0]


class Advisor:
    """Knows which tests kill the mutants of each function of a module."""

    def __init__(self, module: ModuleResult) -> None:
        self._stem = posixpath.basename(module.path).removesuffix(".py").strip("_").lower()
        self._kills = Counter(
            (mutant.function, judgement.test)
            for mutant, judgement in module.verdicts
            if judgement.verdict is Verdict.KILLED
        )

    def best_to_extend(self, mutant: Mutant, tests: Sequence[str]) -> str | None:
        """One named after the function, then one that already checks its results, then the module's own."""
        name = mutant.function.name.rpartition(".")[2].strip("_").lower() if mutant.function else ""

        def rank(test: str) -> tuple[int, ...]:
            file, _, rest = without_case(test).lower().partition("::")
            return bool(name) and name in rest, self._kills[mutant.function, test], self._stem in file

        return without_case(max(tests, key=rank)) if tests else None
