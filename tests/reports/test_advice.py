"""Which test `show` and the HTML report suggest extending."""

import pytest
from measurements import module_with

from mutgate.reports.advice import Advisor
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import Judgement, Verdict

CACHE = """
class LRUCache:
    def get(self, a, b):
        if a:
            return a + b
        return a * b
"""
DOCTEST = "shop/store.py::shop.store.LRUCache.get"


def advice(*tests, nearby=(), killer=None, elsewhere=(), path="shop/store.py"):
    """For a survivor that `tests` run. `nearby` run the function's other mutant, which `killer` kills."""
    survivor = Judgement(Verdict.SURVIVED, covered_by=tests)
    module = module_with(path, CACHE, survivor, Judgement(Verdict.KILLED, killer, covered_by=nearby))
    other = module_with("shop/other.py", CACHE, Judgement(Verdict.KILLED, covered_by=elsewhere))
    return Advisor(Measurement("", (module, other))).to_extend(*module.verdicts[0])


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        ("test_a.py::test_a", DOCTEST),
        ("test_a.py::test_a", "shop/store.py::store"),
        ("test_a.py::test_a", "tests/store.rst::store.rst"),
        ("tests/a.py::it_works", "shop/store.py::mypy"),
        ("test_a.py::test_gets_one", "test_store.py::test_a"),
        ("test_a.py::Cases::testGetOne", "test_a.py::test_budget"),
        ("test_store.py::test_a", "test_restore.py::test_lru_cache"),
        ("test_a.py::TestLRUCache::test_a", "test_a.py::test_a"),
        ("test_lru_cache.py::test_a", "test_a.py::test_a"),
        ("test_store.py::test_get_many", "test_a.py::test_get"),
        ("test_a.py::Cases::test_get", "test_a.py::test_get_many"),
    ],
)
def test_a_test_function_that_is_named_after_the_code_is_preferred(better, worse):
    assert advice(better, worse) == advice(worse, better) == better


def test_the_parameters_of_a_case_are_no_part_of_its_name():
    assert advice("t.py::test_a[get]", "test_store.py::test_b[1.5]") == "test_store.py::test_b"


def test_a_package_is_known_by_its_folder():
    tests = ("test_init.py::test_a", "test_store.py::test_a")
    assert advice(*tests, path="store/__init__.py") == tests[1]


def test_among_equals_one_that_kills_a_neighbour_wins_and_then_the_narrowest():
    wide, narrow = "t.py::test_a", "t.py::test_b"
    assert advice(wide, narrow, elsewhere=(wide,)) == narrow
    assert advice(narrow, wide, elsewhere=(wide,), killer=f"{wide}[2]") == wide


def test_a_survivor_at_import_borrows_a_test_of_its_module():
    killed = Judgement(Verdict.KILLED, "t.py::test_a", covered_by=("t.py::test_a",))
    module = module_with("a.py", "def f(a):\n    return -a\nLIMIT = 5\n", killed)
    at_import = module.verdicts[-1][0]
    imported_first = Judgement(Verdict.SURVIVED, covered_by=("t.py::test_that_imports",))
    said = Advisor(Measurement("", (module,))).what_to_assert(at_import, imported_first)
    assert said.startswith("In t.py::test_a, ")
    assert "`LIMIT = 5`" in said


def test_a_text_in_a_condition_needs_an_input_and_not_an_assertion():
    module = module_with(
        "a.py", "def f(a):\n    if a in ('x', 'y'):\n        g()\n", Judgement(Verdict.SURVIVED)
    )
    pair = next(each for each in module.verdicts if each[0].operator == "string.wrap")
    assert "add a case that only the edited value" in Advisor(Measurement("", (module,))).what_to_assert(
        *pair
    )


def test_a_doctest_is_the_last_resort():
    assert (
        advice(DOCTEST, nearby=("t.py::test_a",)) == "t.py::test_a, which runs other lines of this function"
    )
    assert advice(DOCTEST, nearby=("a.rst::a.rst",)) == DOCTEST
    assert advice() is None
