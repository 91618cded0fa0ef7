"""The tests that can notice one statement's mutants."""

from dataclasses import dataclass

from mutgate.results.coverage import CoverageRun
from mutgate.worker.coverage_map import RAN_OTHER_PYTHON, READ


@dataclass(frozen=True, eq=False)
class CoveringTests:
    tests: tuple[int, ...]  # in order: those that run the statement, or read its file
    ids: tuple[str, ...]  # of those that run it
    fixtures: frozenset[str]  # the wide ones that run it
    is_reached: bool
    is_source_read: bool
    at_import: bool  # it runs while modules are imported or tests collected
    in_hook: bool  # it runs outside tests at another time, so any test or the session may depend on it

    @property
    def runs_outside_tests(self) -> bool:
        return self.at_import or self.in_hook

    @classmethod
    def of(cls, run: CoverageRun, slot: int, file: int, *, is_module_level: bool) -> "CoveringTests":
        runners, slots = sorted(run.tests_marking([slot])), {slot, file + READ}
        is_reached = bool(runners) or slot in run.import_slots or slot in run.hook_slots
        fixtures = (name for name, each in run.recording.fixtures.items() if not slots.isdisjoint(each.slots))
        return cls(
            tests=tuple(sorted(run.tests_marking([*slots, RAN_OTHER_PYTHON]))),
            ids=tuple(run.tests[number].id for number in runners),
            fixtures=frozenset(fixtures),
            is_reached=is_reached,
            is_source_read=bool(run.tests_marking([file + READ])),
            # A module that a test imports stays imported for the tests after it.
            at_import=(is_module_level and is_reached) or not slots.isdisjoint(run.import_slots),
            in_hook=not slots.isdisjoint(run.hook_slots),
        )
