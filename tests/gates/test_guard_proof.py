"""What the runs of a guard's check prove."""

import pytest

from mutgate.errors import CannotCheck
from mutgate.gates.guards.definition import Guard
from mutgate.gates.guards.proof import Attempt, Run, judge, require_unedited_pass

GUARD = Guard("g", "Both sides")


@pytest.mark.parametrize(
    ("run", "cause", "detail"),
    [
        (Run("test_a", output="log"), "fails: test_a.", "log"),
        (Run("exit 4", is_broken=True, output="log"), "fails: exit 4.", "log"),
        (Run("test_a", skipped={"t.py::test_b": "slow"}), "fails: test_a.", ""),
        (Run("exit 5", is_broken=True, skipped={"t.py": "no db"}), "does not really run: exit 5.", ""),
        (Run(named=()), "does not really run: . ran no test.", ""),
        (
            Run(passed=("t.py::test_ab",), named=("t.py", "t.py::test_a")),
            "does not really run: t.py::test_a ran no test.",
            "",
        ),
        (
            Run("exit 4", is_broken=True, skipped={"t.py": "no db"}, named=("t.py::test_a",)),
            "does not really run: t.py::test_a was skipped (no db).",
            "",
        ),
    ],
)
def test_on_unchanged_code_each_named_test_must_run_and_pass(run, cause, detail):
    require_unedited_pass(Run(passed=("t.py::test_a[1]",), named=("t.py", "t.py::test_a")), "the check")
    with pytest.raises(CannotCheck) as refusal:
        require_unedited_pass(run, "the check")
    assert (refusal.value.cause, refusal.value.detail) == (f"On unchanged code the check {cause}", detail)
    assert " ids" in refusal.value.remedy


@pytest.mark.parametrize(
    ("attempt", "rule", "level", "detail"),
    [
        (Attempt("S", Run()), "vacuous", "failure", ""),
        (Attempt("S", Run("t", is_broken=True, output="log")), "broken", "unchecked", "log"),
        (Attempt("S", Run("t", output="log"), broken_import="E"), "broken", "unchecked", "E"),
        (Attempt("S", Run("t"), Run("c", output="log")), "unspecific", "failure", "log"),
        (Attempt("S", Run("t"), Run(named=("c",), skipped={"c": "why"})), "unspecific", "failure", ""),
    ],
)
def test_only_a_specific_failure_is_a_proof(attempt, rule, level, detail):
    proven = [Attempt("P", Run("t")), Attempt("P", Run("t"), Run())]
    (found,) = judge(GUARD, Run(), [*proven, attempt], "a.py", 3)
    assert (found.rule, found.level, found.detail) == (rule, level, detail)
    assert (found.place, found.subject) == ("a.py:3", "g S")
    assert found.message.startswith("g: ")
    assert " S" in found.message
    assert "implementation" in found.remedy


def test_a_skipped_part_of_the_check_is_a_warning():
    (found,) = judge(GUARD, Run(skipped={"t.py::test_b": "no db"}), [], "a.py", 3)
    assert (found.rule, found.level, found.subject) == ("skipped", "warning", "t.py::test_b")
    assert "no db" in found.message
