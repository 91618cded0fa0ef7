"""The cache's rule: a verdict is reused only if all that ran before it was reached is as it was."""

from dataclasses import replace

import pytest
from test_verdict_inputs import Shelved, inputs  # noqa: F401

from mutgate.cache.suite import SuiteCache
from mutgate.cache.verdicts import Hints, VerdictCache
from mutgate.execution.slots import Slots
from mutgate.mutants.model import Mutant, Site
from mutgate.results.coverage import CoverageRun
from mutgate.results.covering_tests import CoveringTests
from mutgate.results.verdict import Judgement, Route, Verdict
from mutgate.worker.coverage_map import line_slot
from mutgate.worker.protocol import RecordedTest, Recording

CODE, TESTS = "app/shop.py", "app/test_shop.py"
FUNCTIONS = ("early", "work", "late", "spare")
FILES = {
    CODE: "".join(f"def {name}(): return '{name}'\n" for name in FUNCTIONS) + "LIMIT = 1\n",
    TESTS: "".join(f"def test_{name}(): '{name}'\n" for name in FUNCTIONS[:3]),
    "app/pages/a.html": "<p>",
}
SLOTS = Slots({CODE: 5, TESTS: 3}, "app/", ["shop.py"])
MUTANT = Mutant("m", "shop.py", 0, 1, "", 2, "number", Site.BODY, 2, None, "")
KILL, SURVIVAL = (
    Judgement(Verdict.KILLED, "work", route=Route.SWAP),
    Judgement(Verdict.SURVIVED, route=Route.SWAP),
)


def slot(path, line):
    return line_slot(SLOTS.file_offset(path), line)


@pytest.fixture
def run(inputs):  # noqa: F811
    """The cache after an unedited run of a changed tree, and the mutant's covering tests."""
    store = Shelved()

    def make(path=CODE, old="", new="", **of_killer):
        files = FILES | {path: new and FILES.get(path, "").replace(old, new)} if old or new != "" else FILES
        sets = [[slot(CODE, line), slot(TESTS, line)] for line in (1, 2, 3)]
        tests = [
            RecordedTest(f"test_shop.py::test_{name}#0", name, 0, n) for n, name in enumerate(FUNCTIONS[:3])
        ]
        tests[1] = replace(tests[1], **of_killer)
        loaded = [SLOTS.file_offset(CODE), SLOTS.file_offset(TESTS)]
        entries = [*loaded, *(each for slots in sets for each in slots)]
        coverage = CoverageRun(Recording(tests, sets, entries, loaded, [], {}, loaded, "start", (), {}))
        covering = CoveringTests.of(coverage, slot(CODE, 2), loaded[0], is_module_level=False)
        return VerdictCache(SuiteCache(store, inputs(files)), coverage, SLOTS), covering

    return make


def recalled(cache, covering, proof=None):
    found = cache.recall(MUTANT, covering, lambda killer: proof if killer == "work" else None)
    return "reused" if isinstance(found, Judgement) else "batch" if found.passed_by else "tried"


@pytest.mark.parametrize(
    ("change", "kill", "survivor"),
    [
        ((), "reused", "reused"),
        (("app/README.md", "", "Other"), "reused", "reused"),
        (("app/PKG-INFO", "", "Version: 2"), "reused", "reused"),
        ((CODE, "LIMIT", "def new(): ...\nLIMIT"), "reused", "reused"),
        ((CODE, "'late'", "0"), "reused", "batch"),
        ((TESTS, "'late'", "0"), "reused", "batch"),
        ((CODE, "'early'", "0"), "tried", "batch"),
        ((TESTS, "'early'", "0"), "tried", "batch"),
        ((CODE, "'work'", "0"), "tried", "tried"),
        ((TESTS, "'work'", "0"), "tried", "tried"),
        ((CODE, "'spare'", "0"), "tried", "tried"),
        ((CODE, "= 1", "= 0"), "tried", "tried"),
        (("app/pages/a.html", "p", "b"), "tried", "tried"),
        (("app/pages/a.html", "p", None), "tried", "tried"),
        (("app/pages/b.md", "", "A post"), "tried", "tried"),
    ],
)
def test_a_verdict_rests_on_what_ran_before_it_and_on_what_only_the_edit_ran(run, change, kill, survivor):
    cache, covering = run()
    cache.keep(MUTANT, KILL, 1, [slot(CODE, 4)])
    assert recalled(*run(*change)) == kill
    cache.keep_pass(MUTANT, Route.SWAP, covering, [slot(CODE, 4)])
    cache.keep(MUTANT, SURVIVAL, None, [])
    assert recalled(*run(*change)) == survivor


@pytest.mark.parametrize(
    ("change", "proof", "kill"),
    [
        ((CODE, "'early'", "0"), (1,), "reused"),
        ((CODE, "'early'", "0"), (0, 1), "tried"),
        ((CODE, "'early'", "0"), None, "tried"),
        ((TESTS, "'work'", "0"), (1,), "tried"),
        ((CODE, "'spare'", "0"), (1,), "tried"),
        ((CODE, "= 1", "= 0"), (1,), "tried"),
    ],
)
def test_a_kill_at_import_stands_if_its_proof_would_run_the_same_tests(run, change, proof, kill):
    run()[0].keep(MUTANT, replace(KILL, route=Route.FRESH), 1, [slot(CODE, 4)], (1,))
    assert recalled(*run(*change), proof) == kill


def test_an_error_at_collection_rests_on_the_text_of_the_test_modules_that_were_imported(run):
    imported = [SLOTS.file_offset(CODE), SLOTS.file_offset(TESTS)]
    run()[0].keep(MUTANT, replace(KILL, route=Route.FRESH), None, imported, ())
    assert [recalled(*run(path, "'late'", "0"), ()) for path in (CODE, TESTS)] == ["reused", "tried"]


def test_a_kill_that_is_not_reused_names_its_killer(run):
    run()[0].keep(MUTANT, KILL, 1, [])
    cache, covering = run(skipped=True)
    assert cache.recall(MUTANT, covering, None) == Hints("work")


def test_a_survivor_that_has_had_a_new_batch_still_rests_on_what_only_the_edit_ran(run):
    cache, covering = run()
    cache.keep_pass(MUTANT, Route.SWAP, covering, [slot(CODE, 4)])
    cache, covering = run()
    assert recalled(cache, covering) == "batch"
    cache.keep(MUTANT, SURVIVAL, None, [])
    assert [recalled(*run()), recalled(*run(CODE, "'spare'", "0"))] == ["reused", "tried"]


def test_a_verdict_of_plain_pytest_rests_on_every_file(run):
    run()[0].keep(MUTANT, replace(KILL, route=Route.PLAIN), None, [])
    assert [recalled(*run()), recalled(*run("app/README.md", "", "Other"))] == ["reused", "tried"]


def test_an_unclear_verdict_is_never_reused(run):
    cache, covering = run()
    cache.keep(MUTANT, KILL, 1, [])
    cache.keep(MUTANT, Judgement(Verdict.INCONCLUSIVE), None, [])
    assert cache.recall(MUTANT, covering, None) == Hints()


def test_what_a_stopped_run_has_learnt_lasts_until_one_finishes():
    store = Shelved()

    def opened():
        return SuiteCache(store, None)

    for leads in ({"m": "early", "n": "work"}, {"m": "late"}):
        opened().note_leads(leads)
        opened().note_cut_short(MUTANT)
    assert (opened().leads, opened().times_cut_short(MUTANT)) == ({"m": "late", "n": "work"}, 2)
    opened().forget_unfinished_run()
    assert (opened().leads, opened().times_cut_short(MUTANT)) == ({}, 0)
