"""Why a mutant took a slower route, and what the user could do about it."""

from enum import Enum


class Cause(Enum):
    AT_IMPORT = (
        "it runs at import or collection",
        "Each such mutant needs a new import. Calls in fixtures cost less than calls in parametrize lists.",
    )
    IN_HOOK = ("it runs in a pytest hook or at exit", "Call the code from a fixture instead.")
    CANNOT_FORK = (
        "something exists before the tests start that a fork would not inherit",
        "Start it in a fixture, or on first use, and not at import.",
    )
    CANNOT_SWAP = ("its code cannot be replaced in a running process", "")
    FAILS_UNEDITED = (
        "a test does not pass by a faster route, even unedited",
        "Make the test independent of earlier tests, and of how long ago its module was imported.",
    )
    FAILS_OUTSIDE_TESTS = ("the process failed between tests", "")
    PROBES = ("a test passes only without probes", "Deselect it under tests in [tool.mutgate].")
    OWN_ERROR = ("mutgate's own code raised an error", "Please report it. --verbose shows the traceback.")

    def __init__(self, text: str, remedy: str) -> None:
        self.text, self.remedy = text, remedy

    def naming(self, culprit: str) -> str:
        """The form that a judgement holds."""
        return f"{self.text} ({culprit})"


def split_cause(because: str) -> tuple[str, str, str]:
    """The cause's text, its culprit and its remedy. A result file may hold a cause that is not listed."""
    for cause in Cause:
        if because.startswith(f"{cause.text} ("):
            return cause.text, because[len(cause.text) + 2 : -1], cause.remedy
    return because, "", ""
