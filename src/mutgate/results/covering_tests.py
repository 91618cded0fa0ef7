"""The tests that can notice one statement's mutants."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class CoveringTests:
    is_reached: bool
    outside_tests: bool  # it runs at import, collection or exit, so any test may depend on it
    direct: frozenset[int]  # run it, or read its file, in the survey
    alone: tuple[int, ...]  # tests to try in any order: the direct ones first
    in_order: tuple[int, ...]  # tests that need their file's earlier tests, with those
    builds_state: bool  # some test runs it only when no earlier test has
    needs_whole: str | None  # why only the whole selection can show that a mutant survives
    covered_by: tuple[str, ...]
