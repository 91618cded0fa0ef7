"""The fork runner agrees with plain pytest on one generated project. `compare_runners.py` tries more."""

from generated_projects import build, compare, design


def test_fork_and_plain_agree_on_every_mutant(tmp_path):
    count, differing = compare(build(design(67), tmp_path))
    assert count > 3
    assert differing == []
