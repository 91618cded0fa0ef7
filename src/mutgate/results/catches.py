"""What a search for an edit that one test catches has found."""

from dataclasses import dataclass
from enum import Enum, auto


class Checks(Enum):
    CAN_FAIL = auto()
    CAUGHT_NOTHING = auto()
    NEEDS_OTHER_TESTS = auto()  # it fails unedited when it is run by itself


@dataclass(frozen=True)
class Search:
    checks: Checks
    tried: int
