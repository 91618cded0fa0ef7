"""What the trials of all of a suite's mutants share."""

from collections.abc import Mapping

from mutgate.engine.order import TestOrder
from mutgate.engine.readers import Readers
from mutgate.engine.reliability import TestReliability
from mutgate.execution.requests import RunResult
from mutgate.execution.slots import Slots
from mutgate.mutants.model import Mutant, Site, Source
from mutgate.results.causes import Cause
from mutgate.results.coverage import CoverageRun
from mutgate.results.covering_tests import CoveringTests
from mutgate.results.verdict import Route


class SuiteContext:
    def __init__(
        self,
        coverage: CoverageRun,
        slots: Slots,
        readers: Readers,
        sources: Mapping[str, Source],
        *,
        workers: int,
        only_plain: bool = False,
        has_devices: bool = False,
        shares_devices: bool = False,
    ) -> None:
        self.coverage, self.only_plain, self._slots, self._sources = coverage, only_plain, slots, sources
        self.shares_devices = shares_devices  # so a test may fail for want of memory that a neighbour holds
        self.reliability = TestReliability(coverage, workers, shares_devices=shares_devices)
        self.order = TestOrder(
            coverage, self.reliability, self.covering, readers, sources, has_devices=has_devices
        )
        self.obstacles: dict[Route, RunResult] = {}  # one server's refusal to fork holds for every worker
        self._covering: dict[tuple[int, bool], CoveringTests] = {}

    def covering(self, mutant: Mutant) -> CoveringTests:
        key = (self._slots.reach_slot(mutant), mutant.site is Site.MODULE)
        if key not in self._covering:
            file = self._slots.offset(mutant.path)
            self._covering[key] = CoveringTests.of(self.coverage, key[0], file, is_module_level=key[1])
        return self._covering[key]

    def needs_trial(self, mutant: Mutant) -> bool:
        covering = self.covering(mutant)
        return self.only_plain or bool(
            covering.tests or covering.runs_outside_tests or self.coverage.fail_with_probes
        )

    def first_route(self, mutant: Mutant) -> tuple[Route, str]:
        """And why it is not the fastest."""
        covering, line = self.covering(mutant), f"{mutant.path}:{mutant.line}"
        if self.only_plain:
            return Route.PLAIN, ""
        if covering.runs_outside_tests:
            return Route.FRESH, (Cause.AT_IMPORT if covering.at_import else Cause.IN_HOOK).naming(line)
        replaced = self._sources[mutant.path].text[mutant.start : mutant.end]
        if covering.is_source_read and replaced.count("\n") != mutant.replacement.count("\n"):
            return Route.FRESH, Cause.CANNOT_SWAP.naming(f"{line}: it moves lines that a test reads")
        return Route.SWAP, ""

    def test_id(self, test: int) -> str:
        return self.coverage.tests[test].id
