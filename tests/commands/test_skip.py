"""Which kinds of noise are in force, and what becomes of a skipped mutant."""

import json

import pytest

CHECKED = """
    def checked(a):
        if not a:
            raise ValueError("nothing was given")
"""
TEST = """
    def test_checked():
        import pytest
        from shop.calc import checked
        with pytest.raises(ValueError):
            checked(0)
"""


@pytest.fixture
def noisy(shop):
    shop.append("src/shop/calc.py", CHECKED)
    shop.append("tests/test_calc.py", TEST)
    return shop


def baseline(project):
    return json.loads(project.read("baselines/survivors.json"))


def test_noise_is_counted_listed_and_judged_only_on_demand(noisy):
    assert "Skipped as noise: 3 messages." in noisy.mutgate("run").out
    skipped = [
        each for each in noisy.report()["files"]["src/shop/calc.py"]["mutants"] if each["status"] == "Ignored"
    ]
    assert [each["statusReason"] for each in skipped] == ["messages"] * 3
    assert noisy.mutgate("report", "--skipped").out.count("skipped in checked (messages)") == 3
    assert "Skipped as noise: 3 messages." in noisy.mutgate("scopes").out
    noisy.mutgate("run", skipped[0]["id"])
    assert [noisy.verdicts()[each["id"]] for each in skipped] == ["Survived", "Ignored", "Ignored"]


@pytest.mark.unmeasured
def test_a_baseline_that_names_no_kind_skips_none_until_it_is_restamped(noisy):
    settings = noisy.read("pyproject.toml")
    noisy.append("pyproject.toml", "[tool.mutgate]\nskip = []\n")
    noisy.mutgate("ratchet", "--update")
    noisy.write({"pyproject.toml": settings})
    assert "skip" not in baseline(noisy)
    assert "5 survivors against 5 allowed." in noisy.mutgate("ratchet", "--strict").out
    assert "mutgate ratchet --restamp" in noisy.mutgate("init").out

    noisy.append("pyproject.toml", '[tool.mutgate]\nskip = ["messages"]\n')
    assert "skips messages" in noisy.mutgate("ratchet", expect=2).out
    assert "survivors 5 -> 2" in noisy.mutgate("ratchet", "--restamp").out
    noisy.write({"pyproject.toml": settings})
    assert baseline(noisy)["skip"] == ["messages"]
    assert "2 allowed. Skipped as noise: 3 messages." in noisy.mutgate("ratchet").out
