import pytest
from projects import Project

pytestmark = pytest.mark.unmeasured


def test_shards_from_separate_clones_make_the_unsharded_verdicts_and_one_gate(shop, tmp_path):
    shop.mutgate("ratchet", "--update")
    whole = shop.verdicts()
    shop.commit()
    files = [tmp_path / f"{number}.json" for number in (1, 2)]
    for number, file in enumerate(files, 1):
        shop.git("clone", "-q", ".", tmp_path / file.stem)
        clone = Project(tmp_path / file.stem, shop.scratch)
        assert "pending" in clone.mutgate("run", "--shard", f"{number}/2", "--output", file).out
    shop.mutgate("ratchet", "--strict", *files)
    assert shop.verdicts() == whole
    assert "shard 2/2" in shop.mutgate("ratchet", files[0], expect=2).err
    files[1].write_bytes(files[1].read_bytes()[:-40])
    assert "cut short" in shop.mutgate("ratchet", *files, expect=2).err


def test_the_matrix_names_each_shard_and_its_lane_on_a_machine_with_no_device(shop):
    shop.write({"src/shop/model.py": "def f(x):\n    return x.cuda() * x\n"})
    assert "Looks GPU-bound: it calls .cuda() on line 2." in shop.mutgate("scopes").out
    shop.append("pyproject.toml", '[tool.mutgate.scopes.model]\nlane = "gpu"\n')
    assert shop.mutgate("plan", "--shards", 2, "--format", "github").json() == {
        "include": [
            {"shard": "1/2", "number": 1, "lane": "cpu", "mutants": 3},
            {"shard": "2/2", "number": 2, "lane": "gpu", "mutants": 1},
        ]
    }


def test_a_shard_outside_its_count_is_a_usage_error(shop):
    assert "K from 1 to N" in shop.mutgate("run", "--shard", "0/4", expect=2).err


def test_a_plan_is_refused_with_no_mutants_or_more_jobs_than_a_matrix_holds(shop):
    assert "at most 256" in shop.mutgate("plan", "--shards", 257, "--format", "github", expect=2).err
    shop.write({"src/shop/calc.py": ""})
    assert "has no mutants" in shop.mutgate("plan", "--shards", 2, expect=2).err
