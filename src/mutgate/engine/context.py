"""What the decisions about all of a suite's mutants share."""

from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from functools import partial

from mutgate.engine.earlier_tests import EarlierTests
from mutgate.engine.prioritiser import TestPrioritiser
from mutgate.engine.readers import ReaderIndex
from mutgate.engine.reliability import TestReliability
from mutgate.execution.slots import Slots
from mutgate.mutants.model import Mutant, Site, Source
from mutgate.results.coverage import CoverageRun
from mutgate.results.covering_tests import CoveringTests
from mutgate.workspace.syntax import Parse

_Controls = deque[Mapping[str, int]]
_CONTROLS_KEPT = 8


class SuiteContext:
    def __init__(
        self,
        coverage: CoverageRun,
        slots: Slots,
        read: Callable[[str], bytes],
        parse: Parse,
        sources: Mapping[str, Source],
        *,
        workers: int,
        only_plain: bool = False,
        only_kills: bool = False,
        has_devices: bool = False,
        shares_devices: bool = False,
    ) -> None:
        """`read` takes a path from the top of the repository."""
        self.coverage, self.only_plain, self._slots = coverage, only_plain, slots
        self._sources = sources
        self.only_kills = only_kills  # other tests will judge the survivors, so their state is not compared
        self.readers = ReaderIndex(coverage, slots, read, parse)
        self.earlier = EarlierTests(coverage, self.readers)
        # A process that has used a device cannot be forked, and may hold memory that no checksum shows.
        self.can_reuse_children = not has_devices
        self.shares_devices = shares_devices  # so a test may fail for want of memory that a neighbour holds
        self.earlier.bar(range(len(coverage.tests)) if has_devices else ())
        self.prioritiser = TestPrioritiser(coverage)
        self.reliability = TestReliability(coverage, workers)
        # What unedited runs left: after each set of tests, and after the import with each file unprobed.
        self.usual_states: dict[object, _Controls] = defaultdict(partial(deque, maxlen=_CONTROLS_KEPT))
        self.usual_imports: dict[object, _Controls] = defaultdict(partial(deque, maxlen=_CONTROLS_KEPT))
        self._covering: dict[tuple[int, bool], CoveringTests] = {}

    def covering(self, mutant: Mutant) -> CoveringTests:
        key = (self._slots.reach_slot(mutant), mutant.site is Site.MODULE)
        if key not in self._covering:
            file = self._slots.offset(mutant.path)
            self._covering[key] = CoveringTests.of(self.coverage, key[0], file, is_module_level=key[1])
        return self._covering[key]

    def moves_lines(self, mutant: Mutant) -> bool:
        replaced = self._sources[mutant.path].text[mutant.start : mutant.end]
        return replaced.count("\n") != mutant.replacement.count("\n")

    def test_id(self, test: int) -> str:
        return self.coverage.tests[test].id
