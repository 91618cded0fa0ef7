"""The memory that a worker's processes share: a small header, then a byte for each line of code.

Because it is a mapped file, what threads, forks and child interpreters run is on it, even if
they are killed.
"""

import mmap
import os

# Header fields, each a 32-bit integer.
MODE, STEP, TEST, PID = range(4)
RULESET = 4  # the descriptor of the Landlock rules that the next fork must accept, or 0
WATCHED_CALLS = 5  # a count of the system calls that have waited for the supervisor's answer
HEADER_BYTES = 32

# Values of MODE.
NO_PROBES, PROBED, RECORDED = range(3)
# The value of the TEST field while no test that the coverage run saw is running.
NO_TEST = -1

# Slots for what a test did besides running code.
SPAWNED, RAN_OTHER_PROGRAM, RAN_OTHER_PYTHON, WENT_OUTSIDE = range(HEADER_BYTES, HEADER_BYTES + 4)
READ_LEFTOVER = HEADER_BYTES + 4  # it opened a file that an earlier test wrote
FIRST_FILE = HEADER_BYTES + 5

# A file's slots, from its offset: it is edited, it was imported, it was read, then line 1 and so on.
EDITED, LOADED, READ = -1, 0, 1

# Values of a slot. A `def` line's is an ENTRY when the function is called, as are all non-line slots.
STATEMENT, ENTRY, IS_EDITED = 1, 2, 3


def line_slot(offset: int, line: int) -> int:
    return offset + READ + line


class CoverageMap:
    def __init__(self, home: str) -> None:
        with open(os.path.join(home, "coverage-map"), "r+b") as file:
            self.slots = mmap.mmap(file.fileno(), 0)
        self.header = memoryview(self.slots)[:HEADER_BYTES].cast("i")

    def marked(self, value: int) -> list[int]:
        found, wanted, find = [], bytes([value]), self.slots.find
        slot = find(wanted, HEADER_BYTES)
        while slot >= 0:
            found.append(slot)
            slot = find(wanted, slot + 1)
        return found

    def is_edited(self, offset: int) -> bool:
        return self.slots[offset + EDITED] == IS_EDITED

    def begin(self, test: int) -> None:
        """Restarts the supervisor's clock."""
        self.header[TEST] = test
        self.header[STEP] += 1
