"""The shared generator of `random`, kept from making a verdict a matter of chance."""

from __future__ import annotations

import random
from typing import Any


class RandomSeeder:
    def __init__(self) -> None:
        self._is_projects = False  # it chose the seed, and its tests may rely on what follows
        self._set_aside: tuple[Any, ...] | None = None
        self._seed = random.seed
        random.seed = self._note_seed

    def _note_seed(self, *arguments: Any, **named: Any) -> None:
        # Under the fixed seed, only a library that restores the generator seeds it, as Hypothesis does.
        self._is_projects |= not self._set_aside
        self._seed(*arguments, **named)

    def keep(self) -> None:
        self.free()
        self._kept = random.getstate() if self._is_projects else None

    def restore(self) -> None:
        """Python reseeds in a fork, which must be undone if the seed was the project's."""
        self._is_projects = self._kept is not None
        if self._kept:
            random.setstate(self._kept)

    def fix(self, test: str) -> None:
        """For a test that draws nothing unless the edit makes it. Other tests may need new values."""
        if not self._is_projects:
            self._set_aside = self._set_aside or random.getstate()
            self._seed(test)

    def free(self) -> None:
        if self._set_aside:
            random.setstate(self._set_aside)
            self._set_aside = None
