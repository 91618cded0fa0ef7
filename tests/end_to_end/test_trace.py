"""--verbose and --trace say what was done for each mutant, and why."""

import json


def events_in(path, kind):
    return [event for line in path.read_text().splitlines() if (event := json.loads(line))["event"] == kind]


def test_the_trace_has_each_phase_and_a_line_for_each_mutant(shop):
    shop.append("src/shop/calc.py", "\n\nLIMIT = 1\nHIDDEN = 1  # pragma: no mutate\n")
    shop.append(
        "tests/test_calc.py", "from shop import calc\ndef test_limit():\n    assert calc.LIMIT == 1\n"
    )
    trace = shop.root / "trace.jsonl"
    result = shop.mutgate("run", "--verbose", "--trace", trace)

    mutants = {event["mutant"]: event for event in events_in(trace, "mutant")}
    assert mutants.keys() == shop.verdicts().keys()
    by_line = {event["location"].rpartition(":")[2]: event for event in mutants.values()}
    assert (by_line["6"]["verdict"], by_line["6"]["route"]) == ("survived", "swap")
    assert by_line["6"]["tests"] == ["tests/test_calc.py::test_weak"]
    assert by_line["6"]["seconds"] > 0
    assert by_line["13"]["slower_because"] == ["it runs at import or collection (src/shop/calc.py:13)"]
    assert {"running the unedited tests", "trying mutants"} <= {e["phase"] for e in events_in(trace, "phase")}
    assert "at src/shop/calc.py:6: survived, by the swap route in " in result.err
    assert "(src/shop/calc.py:13).\n    Each such mutant needs a new import." in result.out
    report = shop.mutgate("report", "--format", "json").json()["files"]["src/shop/calc.py"]["mutants"]
    assert {each["id"]: each.get("route") for each in report} == {
        key: e.get("route") for key, e in mutants.items()
    }

    assert "by the swap route" not in shop.mutgate("run", "--trace", trace).err
    assert sum(event.get("reused", False) for event in events_in(trace, "mutant")) == 4
