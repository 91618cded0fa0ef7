"""The fork runner agrees with plain pytest on generated projects. `scripts/compare_runners.py` tries more."""

import pytest
from generated_projects import build, compare, design


@pytest.mark.parametrize("seed", [67, 276])
def test_fork_and_plain_agree_on_every_mutant(seed, tmp_path):
    count, differing = compare(build(design(seed), tmp_path))
    assert count > 3
    assert differing == []
