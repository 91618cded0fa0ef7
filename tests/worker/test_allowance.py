"""What a confined run may do, given what the unedited tests did."""

import pytest

from mutgate.worker.confining.allowance import CONNECT, CREATE, REMOVE, WRITE, Access, Allowance, file_access


@pytest.mark.parametrize(
    ("learnt", "asked", "is_allowed"),
    [
        ([], (WRITE, "/own/deep/a"), True),
        ([], (WRITE, "/owner"), False),
        ([], (CREATE, "/not"), True),
        ([], (CREATE, "/not/other"), False),
        ([(WRITE, "/h/a")], (WRITE, "/h/a"), True),
        ([(WRITE, "/h/a")], (REMOVE, "/h/a"), False),
        ([(WRITE, "/h/a")], (CREATE, "/h/b"), False),
        ([(REMOVE, "/h/a")], (CREATE, "/h/a"), True),
        ([(CREATE, "/h/a")], (REMOVE, "/h/a/deep"), True),
        ([(CREATE, "/h/a")], (CREATE, "/h/b"), True),
        ([(CREATE, "/h/a")], (WRITE, "/h/b"), False),
        ([(CREATE, "/h/a")], (CREATE, "/h/b/c"), False),
        ([(CONNECT, "db", 5433)], (CONNECT, "db", 5432), False),
        ([(CONNECT, "db", 40000)], (CONNECT, "db", 50000), True),
        ([(CONNECT, "db", 8000), (CONNECT, "db", 8001)], (CONNECT, "db", 8002), True),
        ([(CONNECT, "db", 8000), (CONNECT, "db", 8001)], (CONNECT, "other", 8000), False),
    ],
)
def test_a_confined_run_is_held_to_what_was_learnt(learnt, asked, is_allowed):
    allowance = Allowance(["/own", "/not/yet"])
    assert all(allowance.allows(Access(*each), 0) for each in learnt)
    allowance.is_enforced = True
    assert allowance.allows(Access(*asked), 7) is is_allowed
    assert allowance.refused == ([] if is_allowed else [(7, Access(*asked))])


def test_a_call_counts_by_the_file_that_it_would_really_change(tmp_path):
    folder = str(tmp_path.resolve())
    (tmp_path / "file").touch()
    (tmp_path / "link").symlink_to("file")
    assert file_access(f"{folder}/link", WRITE, creates=True) == (WRITE, f"{folder}/file", 0)
    assert file_access(f"{folder}/link", REMOVE, creates=False) == (REMOVE, f"{folder}/link", 0)
    assert file_access(f"{folder}/absent/a", WRITE, creates=True) is None
    assert file_access(f"{folder}/", None, creates=True) is None
    assert file_access("/dev/null", WRITE, creates=True) is None
    assert file_access("/dev/null", REMOVE, creates=False) == (REMOVE, "/dev/null", 0)
