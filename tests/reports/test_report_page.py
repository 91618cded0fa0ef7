import json
import re
from dataclasses import replace
from pathlib import Path

import jsonschema
from measurements import module_with

from mutgate.gates.ratchet.baseline import Baseline, Counts, Entry, Kind
from mutgate.project.config import Lane
from mutgate.reports.html import measurement_page
from mutgate.reports.overview import worst_first
from mutgate.reports.stryker import stryker_document
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import Judgement, Verdict

SCHEMA = json.loads((Path(__file__).parent.parent / "data/mutation-testing-report-schema.json").read_text())
HOSTILE = "</script><img src=x onerror=alert(1)><!--<script> ##[error]"
SURVIVED = Judgement(Verdict.SURVIVED, covered_by=(f"{HOSTILE}.py::test",))
TWO = f"\r\n\x0c\r\n# {HOSTILE}\r\ndef f(a, b):\r\n    return a + b\r\ndef g(a, b):\r\n    return a * b\r\n"
OVER = module_with("over <img>.py", TWO, SURVIVED)
OLD, NEW = (mutant.id for mutant, _ in OVER.verdicts)
MEASUREMENT = Measurement(
    "tree",
    (
        module_with("clean.py", TWO, Judgement(Verdict.KILLED, "t.py::test")),
        module_with("free.py", TWO, Judgement(Verdict.UNREACHED)),
        module_with("waiting.py", TWO, Judgement(Verdict.PENDING)),
        replace(module_with("stamp.py", TWO, SURVIVED), stamp="other"),
        OVER,
    ),
    notes=("This result is stale.",),
)
ENTRY = Entry(Lane.CPU, "stamp", "platform")
BASELINE = Baseline(
    ("clean.py", "waiting.py"),
    {OVER.path: replace(ENTRY, ceilings=Counts(1), mutants={OLD: Kind.SURVIVED}), "stamp.py": ENTRY},
)


def test_every_verdict_is_valid_in_the_schema():
    modules = [
        module_with(f"{each}.py", TWO, Judgement(each, "t", "why", covered_by=("t",))) for each in Verdict
    ]
    jsonschema.validate(json.loads(json.dumps(stryker_document(Measurement("tree", tuple(modules))))), SCHEMA)


def test_a_real_run_is_reported_in_every_format(shop):
    shop.mutgate("run")
    jsonschema.validate(shop.report(), SCHEMA)
    (listed,) = (each["tests"] for each in shop.report()["testFiles"].values())
    assert listed == [
        {"id": f"tests/test_calc.py::{each}", "name": each} for each in ("test_strong", "test_weak")
    ]
    expected = {
        "markdown": "+ return a / b",
        "github": "::warning file=src/shop/calc.py,line=6,",
        "gitlab": '"check_name": "mutgate/run/survived"',
        "html": "In tests/test_calc.py::test_weak, assert",
    }
    for name, text in expected.items():
        assert text in shop.mutgate("report", "--format", name).out


def test_modules_are_listed_worst_first():
    assert [(view.module.path, view.state, set(view.new)) for view in worst_first(MEASUREMENT, BASELINE)] == [
        (OVER.path, "1 over", {NEW}),
        ("stamp.py", "stamp differs", set()),
        ("waiting.py", "not checked", set()),
        ("free.py", "not gated", set()),
        ("clean.py", "holds", set()),
    ]


def test_the_page_holds_hostile_text_as_text_and_says_what_is_stale():
    page = measurement_page(MEASUREMENT, BASELINE)
    assert not re.search(r"<img|<!--|##\[", page)
    assert page.count("</script>") == 2
    assert "This result is stale." in page
