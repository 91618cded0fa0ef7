from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mutgate.errors import CannotCheck
from mutgate.mutants.model import Function, Mutant, Site
from mutgate.project.config import Lane
from mutgate.shards.split import split


def mutants(name, count, path="a.py"):
    """Of the function with that name, or of the module itself."""
    function, site = (Function(name, 1, 1, 9), Site.BODY) if name else (None, Site.MODULE)
    return [Mutant(f"{path}{name}-{n}", path, n, n, "", 1, "op", site, 1, function, "") for n in range(count)]


@given(st.lists(st.integers(0, 30), max_size=8), st.integers(0, 9), st.integers(1, 9))
def test_each_mutant_is_in_one_shard_whatever_the_order_and_costs_are_even(sizes, at_import, count):
    whole = mutants("", at_import) + [each for n, size in enumerate(sizes) for each in mutants(f"f{n}", size)]
    parts = split({Lane.CPU: whole}, count)
    assert len(parts) == count
    assert Counter(each for part in parts for each in part.mutants) == Counter(whole)
    assert parts == split({Lane.CPU: whole[::-1]}, count)
    costs = [part.cost for part in parts]
    assert max(costs) - min(costs) <= (20 if at_import else 1)


def test_a_mutant_at_import_weighs_as_much_as_twenty_others():
    parts = split({Lane.CPU: mutants("", 1) + mutants("f", 20)}, 2)
    assert sorted(len(part.mutants) for part in parts) == [1, 20]


def test_every_function_is_spread_over_the_shards():
    for part in split({Lane.CPU: mutants("f", 8) + mutants("g", 4)}, 4):
        assert Counter(each.function.name for each in part.mutants) == {"f": 2, "g": 1}


def test_a_new_mutant_leaves_nearly_all_others_in_their_shards():
    old = [each for n in range(40) for each in mutants(f"f{n}", 11, "b.py")]
    before, after = split({Lane.CPU: old}, 4), split({Lane.CPU: mutants("new", 1) + old}, 4)
    stayed = sum(len({*one.mutants} & {*other.mutants}) for one, other in zip(before, after, strict=True))
    assert stayed > 0.95 * len(old)


@pytest.mark.parametrize(
    ("cpu", "gpu", "lanes"),
    [(10, 10, "ccgg"), (99, 1, "cccg"), (1, 99, "cggg"), (0, 9, "gggg"), (0, 1, "cccg"), (0, 0, "cccc")],
)
def test_lanes_share_the_shards_by_cost_and_no_device_is_asked_for_in_vain(cpu, gpu, lanes):
    whole = {Lane.CPU: mutants("f", cpu), Lane.GPU: mutants("g", gpu, "gpu.py")}
    parts = split(whole, 4)
    assert "".join(part.lane[0] for part in parts) == lanes
    for lane in Lane:
        assert {each for part in parts if part.lane is lane for each in part.mutants} == set(whole[lane])


def test_one_shard_cannot_hold_both_lanes():
    with pytest.raises(CannotCheck, match="both lanes"):
        split({Lane.CPU: mutants("f", 1), Lane.GPU: mutants("g", 1)}, 1)
