"""What the unedited tests did in the coverage run. Tests are known by their number in its order."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from mutgate.worker.coverage_map import RAN_OTHER_PROGRAM, RAN_OTHER_PYTHON, WENT_OUTSIDE
from mutgate.worker.node_id import NodeId
from mutgate.worker.protocol import RecordedTest, Recording, Selected, Skip


@dataclass(frozen=True)
class CoverageRun:
    recording: Recording
    selected: Selected = field(default_factory=Selected)
    skips: Sequence[Skip] = ()
    lookups: frozenset[str] = frozenset()  # the variables and programs that the project's code looked up
    flaky: frozenset[int] = frozenset()  # failed, then passed
    fail_with_probes: frozenset[int] = frozenset()  # pass only without probes
    peak_memory: int = 0
    startup_seconds: float = 0

    @property
    def tests(self) -> Sequence[RecordedTest]:
        return self.recording.tests

    def cases_of(self, test: str) -> list[int]:
        """Those that ran. `test` is `file::name`, with the file's path from the project root."""
        path, name, _ = NodeId.of(test)
        return [number for number in self._cases_named.get(name, ()) if self.tests[number].is_in(path)]

    @cached_property
    def _cases_named(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = defaultdict(list)
        for number, test in enumerate(self.tests):
            if not test.skipped:
                found[test.function].append(number)
        return found

    @cached_property
    def restart_seconds(self) -> float:
        """What a new server takes before it can run most tests."""
        fixtures = self.recording.fixtures.values()
        return self.startup_seconds + sum(each.seconds for each in fixtures if each.is_for_session)

    @cached_property
    def import_slots(self) -> frozenset[int]:
        return frozenset(self.recording.import_slots)

    @cached_property
    def hook_slots(self) -> frozenset[int]:
        return frozenset(self.recording.hook_slots)

    @cached_property
    def entry_sets(self) -> list[frozenset[int]]:
        """The functions, files and events in each of the recording's sets of slots."""
        entries = frozenset(self.recording.entries)
        return [entries.intersection(slots) for slots in self.recording.slot_sets]

    def entries_of(self, test: int) -> frozenset[int]:
        return self.entry_sets[self.tests[test].slots]

    @cached_property
    def _groups_marking(self) -> dict[int, list[list[int]]]:
        groups: list[list[int]] = [[] for _ in self.recording.slot_sets]
        for number, test in enumerate(self.tests):
            groups[test.slots].append(number)
        by_slot = defaultdict(list)
        for slots, group in zip(self.recording.slot_sets, groups, strict=True):
            for slot in slots:
                by_slot[slot].append(group)
        return by_slot

    def tests_marking(self, slots: Iterable[int]) -> frozenset[int]:
        groups = {id(group): group for slot in slots for group in self._groups_marking.get(slot, ())}
        return frozenset().union(*groups.values())

    @cached_property
    def outgoing(self) -> frozenset[int]:
        """Tests that reach beyond their worktree, and so may share a port, a file or a database."""
        connected = (number for number, test in enumerate(self.tests) if test.blocks_fork)
        return self.tests_marking([WENT_OUTSIDE, RAN_OTHER_PROGRAM, RAN_OTHER_PYTHON]).union(connected)

    @cached_property
    def may_share(self) -> frozenset[int]:
        """A test that waits may be talking to a server through C code, where no event shows it."""
        return self.outgoing.union(number for number, test in enumerate(self.tests) if test.waits)

    def seconds(self, tests: Iterable[int]) -> float:
        """To run them together, with each wide fixture set up once."""
        chosen = [self.tests[number] for number in tests]
        fixtures = {fixture for test in chosen for fixture in test.fixtures}
        return sum(test.seconds for test in chosen) + sum(
            self.recording.fixtures[name].seconds for name in fixtures
        )

    @cached_property
    def total_seconds(self) -> float:
        return self.seconds(range(len(self.tests)))

    def affordable(self, tests: Iterable[int], budget: float, *, at_least: int = 0) -> list[int]:
        """The first of them, up to the one that would go over the budget in seconds."""
        taken: list[int] = []
        fixtures: set[str] = set()
        for number in tests:
            test = self.tests[number]
            new = (self.recording.fixtures[name].seconds for name in test.fixtures if name not in fixtures)
            budget -= test.seconds + sum(new)
            if budget < 0 and len(taken) >= at_least:
                break
            taken.append(number)
            fixtures.update(test.fixtures)
        return taken
