"""The ratchet from the command line. Its rules are tested one by one in unit/."""

import json

import pytest

BASELINE = "baselines/survivors.json"


@pytest.fixture
def gated(shop):
    shop.mutgate("ratchet", "--update")
    shop.commit()
    return shop


def test_a_weakened_test_fails_the_gate_until_a_reason_is_recorded(gated):
    recorded = gated.read(BASELINE)
    gated.mutgate("ratchet", "--strict", "--against", "main")
    assert "does not know" in gated.mutgate("ratchet", "--against", "", expect=2).err
    gated.edit("tests/test_calc.py", "assert strong(2, 3) == 5", "strong(2, 3)")

    out = gated.mutgate("ratchet", expect=1).out
    assert "src/shop/calc.py:2" in out
    assert "+ return a - b" in out
    assert "Confirmed with plain pytest" in out
    assert "a / b" not in out

    gated.mutgate("ratchet", "--update", expect=1)
    assert gated.read(BASELINE) == recorded
    gated.write({BASELINE: recorded.replace('"survivors": 2', '"survivors": 3')})
    assert "failed: The baseline was loosened" in gated.mutgate("ratchet", "--against", "main", expect=1).out
    gated.write({BASELINE: recorded})
    gated.mutgate("ratchet", "--update", "--allow-increase", "rewrite under way")
    gated.mutgate("ratchet", "--against", "main")
    assert "rewrite under way" in gated.read(BASELINE)


def test_a_check_never_creates_its_baseline(shop):
    assert "ratchet --update" in shop.mutgate("ratchet", expect=2).err
    assert not (shop.root / "baselines").exists()


def test_update_moves_the_acceptances_of_an_earlier_release_out_of_the_baseline(gated):
    survivor = next(key for key, status in gated.verdicts().items() if status == "Survived")
    gated.mutgate("ratchet", "--accept", survivor, "why")
    written = {name: gated.read(f"baselines/{name}.json") for name in ("audit", "survivors")}
    ((_, code, fingerprint),) = map(str.split, json.loads(written["audit"])["findings"]["equivalent"])
    earlier = json.loads(written["survivors"])
    entry = {"code": code, "fingerprint": fingerprint, "reason": "why"}
    earlier["modules"]["src/shop/calc.py"]["accepted"] = {survivor: entry}
    gated.write({"baselines/survivors.json": json.dumps(earlier)})
    (gated.root / "baselines/audit.json").unlink()
    gated.mutgate("ratchet", "--update")
    assert {name: gated.read(f"baselines/{name}.json") for name in written} == written


def test_accepting_renaming_and_restamping(gated):
    survivor = next(key for key, status in gated.verdicts().items() if status == "Survived")
    gated.mutgate("ratchet", "--accept", survivor[:8], "equivalent")
    assert gated.verdicts()[survivor] == "Ignored"

    gated.git("mv", "src/shop/calc.py", "src/shop/sums.py")
    gated.edit("tests/test_calc.py", "shop.calc", "shop.sums")
    assert "1 recorded mutant followed its code" in gated.mutgate("ratchet").out
    gated.mutgate("ratchet", "--update", "--against", "main")
    modules = json.loads(gated.read(BASELINE))["modules"]
    assert modules["src/shop/sums.py"]["ceilings"] == {"survivors": 1, "unreached": 1, "suppressed": 0}
    assert "src/shop/calc.py" not in modules

    assert "--restamp" in gated.mutgate("ratchet", "--mutants", "stock", expect=2).out
    gated.mutgate("ratchet", "--mutants", "stock", "--restamp", "--against", "main")


def test_a_pragma_or_an_exclusion_cannot_pass(gated):
    gated.edit("src/shop/calc.py", "a * b", "a * b  # pragma: no mutate")
    assert "suppressed 1 > 0" in gated.mutgate("ratchet", expect=1).out
    gated.append("pyproject.toml", '[tool.mutgate.scopes.calc]\nexclude = "too hard"\n')
    assert "is now excluded" in gated.mutgate("ratchet", expect=1).out


def test_a_survivor_that_plain_pytest_kills_is_no_alarm(gated):
    """Each edit fails the second test, and the two together in a batch do not."""
    gated.append("src/shop/calc.py", "def up(a, b):\n    return a + b\ndef down(a, b):\n    return a - b\n")
    tests = """
        from shop.calc import down, up
        LEFT = []
        def test_leaves():
            LEFT.extend([up(6, 4), down(6, 4)])
        def test_reads():
            assert sum(LEFT) == 12
    """
    gated.write({"tests/test_left.py": tests})
    assert "which a faster route missed" in gated.mutgate("ratchet").out


@pytest.mark.unmeasured
def test_two_branches_that_tighten_different_modules_merge_cleanly(gated):
    gated.write({"src/shop/cart.py": "def count(a):\n    return a + 1\n"})
    gated.mutgate("ratchet", "--update", "--allow-increase", "new")
    gated.commit()
    for branch, path in (("one", "src/shop/cart.py"), ("two", "src/shop/calc.py")):
        gated.git("checkout", "-q", "-b", branch, "main")
        gated.write({path: gated.read(path).replace("a + 1", "a").replace("a - b", "a")})
        gated.mutgate("ratchet", "--update")
        gated.commit()
    gated.git("merge", "-q", "one", "-m", "merge")
    gated.mutgate("ratchet", "--strict")
