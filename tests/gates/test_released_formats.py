"""Files as version 0.1.0 wrote them, which every later version must open. Never write them again.

`survivors.json` is frozen in test_ratchet_baseline.py.
"""

import shutil
from pathlib import Path

import pytest

from mutgate.gates.accepted import load_reasons
from mutgate.gates.floors.baseline import Floors, Metric, load_floors
from mutgate.gates.guards.definition import read_guards
from mutgate.gates.guards.ledger import Entry, Retirement, load_ledger, status
from mutgate.gates.guards.triggers import Tree, triggers_of
from mutgate.mutants.model import Function, Mutant, Site, Source
from mutgate.project.config import Lane
from mutgate.project.tables import Table
from mutgate.results.measurement import Measurement, ModuleResult, Shard
from mutgate.results.result_file import read_result
from mutgate.results.verdict import Judgement, Route, Verdict

FROZEN = Path(__file__).parent.parent / "data/format-1"
# The project that the ledger was proven on.
FILES = {
    "shop/merge.py": b"def merge(a, b):\n    return a | b\n\n\nclass Row:\n    size = 2\n",
    "tests/conftest.py": b"import aid\n",
    "tests/aid.py": b"NAME = f'{1:>3} caf\\xe9'\n",
    "tests/test_merge.py": b"def test_both(): assert 1\ndef test_left(): assert 2\ndef test_more(): ...\n",
    "check.sh": b"exit 0\n",
    "left.patch": b"--- a/shop/merge.py\n+++ b/shop/merge.py\n",
    "data/rows.csv": b"p,q\n",
}
GUARDS = {
    "stubbed": {
        "claim": "Both sides are kept",
        "target": "shop.merge:merge",
        "stubs": ["return a"],
        "tests": ["tests/test_merge.py::test_both"],
        "controls": ["tests/test_merge.py::test_left"],
        "rerun-on": ["shop.merge:Row", "data/*", "shop.merge"],
    },
    "patched": {"claim": "No row is lost", "patches": ["left.patch"], "command": "sh check.sh"},
}
TEXT = "A = 'é'\r\ndef f(a=1):\r\n    return a + 2\r\n"
F = Function("f", 2, 2, 3)
MUTANTS = (
    Mutant("a0", "shop/a.py", 4, 7, "'x'", 1, "string", Site.MODULE, 0, None, "c0"),
    Mutant("a1", "shop/a.py", 17, 18, "2", 2, "number", Site.DEFAULT, 3, F, "c1", "shop.a.x_f__mutmut_1"),
    Mutant("a2", "shop/a.py", 37, 38, "3", 3, "number", Site.BODY, 3, F, "c1", suppressed=True),
    *(Mutant(f"a{n}", "shop/a.py", 35, 36, "-", 3, "swap", Site.BODY, 3, F, "c1") for n in range(3, 8)),
)
JUDGEMENTS = (
    Judgement(Verdict.KILLED, "t.py::test_a", "crashed", Route.FRESH, "at import", ("t.py::test_a",)),
    Judgement(Verdict.SURVIVED, route=Route.PLAIN, covered_by=("t.py::test_b", "t.py::test_a")),
    Judgement(Verdict.SUPPRESSED),
    Judgement(Verdict.TIMEOUT, "t.py::test_a", route=Route.SWAP, covered_by=("t.py::test_a",)),
    Judgement(Verdict.UNREACHED),
    Judgement(Verdict.INCONCLUSIVE, "t.py::test_b", "flaky"),
    Judgement(Verdict.ACCEPTED, reason="equivalent"),
    Judgement(Verdict.PENDING),
)
VERDICTS = tuple(zip(MUTANTS, JUDGEMENTS, strict=True))
SHARD = Measurement(
    tree="tree",
    modules=(
        ModuleResult("shop.a", Source("shop/a.py", TEXT, "utf-8-sig"), Lane.CPU, "one", "here", VERDICTS),
        ModuleResult("shop.g", Source("shop/g.py", ""), Lane.GPU, "two", "", ()),
    ),
    left_out={"shop/b.py": "in other shards"},
    notes=("A note.",),
    unfinished="time ran out",
    shard=Shard(2, 3, "plan"),
    reused=4,
    python="env/bin/python",
    seconds={"all": 1.5},
)


@pytest.fixture
def root(tmp_path):
    shutil.copytree(FROZEN, tmp_path / "baselines")
    return tmp_path


def test_floors_open_whole(root):
    assert load_floors(root) == Floors({".": 0.0, "shop.café": 66.5, "src/shop": 100}, Metric.COMBINED)


def test_accepted_findings_open_whole(root):
    assert load_reasons(root) == {
        ("asserts-nothing", "tests/test_a.py::test_smoke"): "It only has to load",
        ("stub", "shop.café:f return None"): "",
        ("stub", "shop.café:f#2 return 0"): "A setter",
    }


def test_a_ledger_opens_whole_and_its_proofs_still_stand(root):
    ledger, declared = load_ledger(root), read_guards(Table("guards", GUARDS))
    assert ledger.guards["failed"] == Entry("Rows are sorted", {})
    assert ledger.retired == {"dedup": Retirement("Rows are unique", "The database enforces it")}
    tree = Tree(FILES, {"shop/merge.py"}, FILES.__getitem__)
    triggers = {name: triggers_of(guard, tree) for name, guard in declared.items()}
    assert status(ledger, declared, triggers).table.rows == (
        ("stubbed", "defended", "Both sides are kept"),
        ("patched", "defended", "No row is lost"),
        ("failed", "undeclared", "Rows are sorted"),
    )


def test_a_shards_result_opens_whole():
    assert read_result(FROZEN / "shard.json") == SHARD
