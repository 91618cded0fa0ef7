"""Why no test noticed a mutant."""

from dataclasses import dataclass
from enum import StrEnum


class Answer(StrEnum):
    UNCHECKED = "unchecked"  # a value differed, and no test looked at it
    SAME = "same"  # the edit made no difference for the tests' inputs
    UNKNOWN = "unknown"  # the values could not be compared
    UNREACHED = "unreached"
    DETECTED = "detected"


@dataclass(frozen=True)
class Explanation:
    answer: Answer
    sentences: tuple[str, ...]
    extend: str | None = None  # the test in which a difference came nearest to an assertion
