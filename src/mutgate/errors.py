"""The errors that users are meant to see."""

import difflib
from collections.abc import Iterable

# A syntax tree is walked with several frames for each `elif` of a chain, and each part of a long expression.
DEEPEST_RECURSION = 10_000


class CannotCheck(Exception):
    """mutgate could not reach an answer. Ends the command with exit code 2."""

    def __init__(self, cause: str, remedy: str, detail: str = "") -> None:
        super().__init__(cause, remedy, detail)
        self.cause = cause
        self.remedy = remedy
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}"


class OwnError(Exception):
    """mutgate's own code raised in a test process. Nothing that excuses a failing test may catch this."""

    def __init__(self, traceback: str) -> None:
        super().__init__(traceback)
        self.add_note(traceback)

    def __repr__(self) -> str:
        return str(self).strip().splitlines()[-1]


class CannotRunTests(CannotCheck):
    """The unedited tests do not pass, or pytest is not there."""


class NoTests(CannotRunTests):
    """The selection has no test that runs."""


class Unreadable(CannotCheck):
    """No mutants can be made of one source file. The others can still be measured."""

    @classmethod
    def too_deep(cls, path: str) -> "Unreadable":
        remedy = "Split its longest chain of branches or operators, or exclude its scope."
        return cls(f"{path} is nested too deeply.", remedy)


def suggest(word: str, known: Iterable[str], otherwise: str) -> str:
    """A remedy that offers the known words nearest to a wrong one."""
    near = difflib.get_close_matches(word, sorted(set(known)), n=4)
    return f"Did you mean {' or '.join(near)}?" if near else otherwise
