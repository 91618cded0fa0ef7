"""The shared generator of `random`, kept from making a verdict a matter of chance."""

from __future__ import annotations

import random
from typing import Any

from ..coverage_map import NO_TEST
from ..protocol import SuiteSettings


class RandomSeeder:
    def __init__(self, settings: SuiteSettings) -> None:
        self.learn(settings)
        self._is_projects = False  # it chose the seed, and its tests may rely on what follows
        self._set_aside: tuple[Any, ...] | None = None
        self._seed = random.seed
        random.seed = self._note_seed

    def learn(self, settings: SuiteSettings) -> None:
        self._keys, self._unseeded = settings.keys, {NO_TEST, *settings.unseeded}

    def _note_seed(self, *arguments: Any, **named: Any) -> None:
        # Under the fixed seed, only a library that restores the generator seeds it, as Hypothesis does.
        self._is_projects |= not self._set_aside
        self._seed(*arguments, **named)

    def keep(self) -> None:
        self._free()
        self._kept = random.getstate() if self._is_projects else None

    def restore(self) -> None:
        """Python reseeds in a fork, which must be undone if the seed was the project's."""
        self._is_projects = self._kept is not None
        if self._kept:
            random.setstate(self._kept)

    def before(self, test: int) -> None:
        """Fixes the seed for a test that draws only if the edit makes it. Others may need new values."""
        if test in self._unseeded:
            self._free()
        elif not self._is_projects:
            self._set_aside = self._set_aside or random.getstate()
            self._seed(self._keys[test])

    def _free(self) -> None:
        if self._set_aside:
            random.setstate(self._set_aside)
            self._set_aside = None
