"""Notes, in the coverage run, which tests leave state and which leave a thread or a connection."""

from __future__ import annotations

import pytest

from .protocol import UNKNOWN_CHECKSUM, RecordedTest
from .resources import held_resources
from .state import SharedState

# These bound the cost by counts and not by time, so that every run blames the same tests.
_MOST_LOOKS = 4_000
_OBJECTS_PER_VALUE = 200_000


class StateRecorder:
    """In a large suite it looks once for several cases of a test function, and credits them all."""

    def __init__(self, session: pytest.Session) -> None:
        self._state = SharedState(budget=_OBJECTS_PER_VALUE)
        session.config.pluginmanager.register(self._state)
        self.import_state = {place: each for place, each in self._state.checksums().items() if ":" in place}
        self._tests_per_look = 1 + len(session.items) // _MOST_LOOKS
        self._tests: list[RecordedTest] = []
        self._slots: set[int] = set()
        self._resources = self._first_resources = self.resources()
        self.untracked_places: set[str] = set()

    @staticmethod
    def resources() -> int:
        return len(held_resources())

    def after_test(self, test: RecordedTest, slots: set[int], *, is_last_case: bool) -> None:
        self._tests.append(test)
        self._slots |= slots
        if is_last_case or len(self._tests) >= self._tests_per_look:
            self._look()

    def _look(self) -> None:
        changes, before = self._state.changes(self._slots), self._resources
        self.untracked_places.update(place for place, value in changes.items() if value == UNKNOWN_CHECKSUM)
        if changes.keys() & {"threads", "open files"}:
            self._resources = self.resources()
        for test in self._tests:
            test.changes = sorted(changes.keys() - self.untracked_places)
            test.checksums = [changes[place] for place in test.changes]
            # A test that waits while something lingers may use it, and would make it if run by itself.
            test.blocks_fork = self._resources > (
                min(before, self._first_resources) if test.waits else before
            )
        self._tests, self._slots = [], set()
