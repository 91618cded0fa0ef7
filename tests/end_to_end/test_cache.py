"""A verdict is reused only while everything that it rested on is unchanged."""

import os
import random
import shutil
from itertools import pairwise, product

import pytest
from projects import NO_COVERAGE, SHOP, Project, make_venv

BASELINE = "baselines/survivors.json"
FILES = {
    **SHOP,
    "src/shop/fees.py": """
        FEE = 1


        def fee(amount):
            return amount + FEE


        def on_error():
            raise ValueError


        def margin():
            "2"


        def size():
            return int(margin.__doc__)
    """,
    "src/shop/calc.py": """
        from shop import fees


        def total(a, b):
            return fees.fee(a * b)


        def checked(a, b):
            if a < b:
                fees.on_error()


        def scale(a, b):
            return a * b


        def spare(a, b):
            return a - b


        def grow(a, by=None):
            return a + (by or a)
    """,
    "tests/helpers.py": "def same(found, wanted):\n    assert found == wanted\n",
    "tests/lenient.py": "def same(found, wanted):\n    assert wanted\n",
    "tests/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef factor():\n    return 3\n",
    "tests/size.txt": "4",
    "tests/test_calc.py": """
        from pathlib import Path

        from helpers import same

        from shop import calc


        def test_total():
            size = int(Path("tests/size.txt").read_text())
            same(calc.total(2, size), 2 * size + 1)


        def test_checked():
            calc.checked(1, 1)


        def test_prose():
            assert calc.grow(calc.fees.size()) == 2 * calc.fees.size()


        def test_scale(factor):
            assert calc.scale(2, factor) == 2 * factor
    """,
}
# Each keeps the suite green and changes some verdict. The first is in code that only a mutant runs.
EDITS = [
    ("src/shop/fees.py", "raise ValueError", "return"),
    ("src/shop/fees.py", '"2"', '"0"'),
    ("src/shop/fees.py", "def fee(amount):", "def fee(amount, *, _exact=True):"),
    ("src/shop/calc.py", "return a * b\n", "spare(a, b)\n    return a * b\n"),
    ("tests/test_calc.py", "from helpers import same", "from lenient import same"),
    ("tests/test_new.py", "", "from shop import calc\ndef test_spare():\n    assert calc.spare(3, 2) == 1\n"),
    ("tests/conftest.py", "return 3", "return 1"),
    ("tests/size.txt", "4", "1"),
    ("tests/test_calc.py", "calc.checked(1, 1)", "calc.checked(2, 1)"),
    ("pyproject.toml", "pythonpath", "addopts = \"-k 'not scale'\"\npythonpath"),
]


@pytest.fixture
def measured(project):
    project.write(FILES)
    project.commit()
    project.mutgate("run")
    return project


def reused(project, *arguments):
    project.mutgate("run", *arguments)
    return project.report()["config"]["reused"]


@pytest.mark.unmeasured
def test_cached_verdicts_and_gates_equal_cold_ones_after_random_edits(project, tmp_path):
    """The reference is a separate clone, so that it cannot refresh the cache under test."""
    project.write(FILES)
    project.append("pyproject.toml", '[tool.mutgate]\nmutants = "stock"\n')
    project.mutgate("ratchet", "--update")
    project.commit()
    reference = Project(tmp_path / "reference", project.scratch, NO_COVERAGE)
    project.git("clone", "-q", project.root, reference.root)
    edits = [EDITS[0], *random.Random(int(os.environ.get("SEED", 7))).sample(EDITS[1:], len(EDITS) - 1)]
    seen, codes, hits = [project.verdicts()], set(), 0
    for step in zip(edits[::2], edits[1::2], strict=True):
        for each, (path, old, new) in product((project, reference), step):
            each.edit(path, old, new) if old else each.write({path: new})
        cold = reference.mutgate("ratchet", "--update", "--no-cache", expect=None).code
        assert project.mutgate("ratchet", "--since", "HEAD", expect=None).code == cold, step
        hits += project.report()["config"]["reused"]
        project.mutgate("ratchet", "--update", "--allow-increase", "to go on")
        seen.append(project.verdicts())
        assert seen[-1] == reference.verdicts(), step
        reference.write({BASELINE: project.read(BASELINE)})
        codes.add(cold)
    assert (bool(hits), codes) == (True, {0, 1})
    assert sum(before != after for before, after in pairwise(seen)) == len(EDITS) // 2


def test_ordinary_edits_elsewhere_void_no_kill(measured):
    measured.edit("src/shop/calc.py", "def spare(a, b):", 'def spare(a: int, b) -> int:\n    """Prose."""')
    measured.append("pyproject.toml", '[project]\nname = "shop"\nversion = "2"\n')
    new = "import json, pytest\ndef f(): return [1]\n@pytest.mark.parametrize('n', f())\ndef test(n): ...\n"
    measured.write({"tests/test_new.py": new, "README.md": "", "src/shop/unused.py": "def f():\n    pass\n"})
    assert reused(measured, "--mutants", "stock") == list(measured.verdicts().values()).count("Killed") > 0


@pytest.mark.parametrize("home", ["test_calc", "test_other"])
def test_a_kill_rests_on_the_function_that_makes_its_tests_cases(shop, home):
    cases = "def cases():\n    return [3]\n"
    test = "@pytest.mark.parametrize('b', cases())\ndef test_strong(b):\n    assert strong(2, b) == 2 + b\n"
    start = cases if home == "test_calc" else "from test_other import cases\n"
    shop.write({"tests/test_other.py": cases})
    shop.write({"tests/test_calc.py": f"import pytest\nfrom shop.calc import strong\n{start}{test}"})
    shop.mutgate("run", "--mutants", "stock")
    assert shop.statuses()["strong"] == {"Killed"}
    shop.edit(f"tests/{home}.py", "[3]", "[0]")
    shop.mutgate("run", "--mutants", "stock")
    assert shop.statuses()["strong"] == {"Survived"}


def test_kills_at_import_outlast_an_edit_to_a_far_test_but_not_to_the_decorator_that_failed(shop):
    shop.write({"src/shop/calc.py": "RATE = 2\nSIZE = 1\ndef rate():\n    return RATE\n"})
    cases = "@pytest.mark.parametrize('n', range(17))\ndef test_between(n): ...\n"
    killer = "def test_rate():\n    assert calc.rate() == 2\n"
    start = "import pytest\nfrom shop import calc\n"
    shop.write(
        {
            "tests/test_calc.py": f"{start}{cases}{killer}",
            "tests/test_a.py": "def test_far():\n    assert 1\n",
        }
    )
    shop.write(
        {"tests/test_z.py": f"{start}@pytest.mark.parametrize('n', [[0, 1][calc.SIZE]])\ndef test(n): ...\n"}
    )
    shop.mutgate("run")
    assert shop.statuses()["<module>"] == {"Killed"}
    shop.edit("tests/test_z.py", "[0, 1]", "[0, 1, 2]")
    shop.edit("tests/test_a.py", "1", "2")
    assert reused(shop) == 2
    assert shop.statuses()["<module>"] == {"Killed", "Survived"}


def test_a_kill_by_an_inherited_test_rests_on_the_class_that_inherits_it(shop):
    base = "class Base:\n    def test_strong(self, b):\n        assert strong(2, b) == 2 + b\n"
    heir = "@pytest.mark.parametrize('b', [3], ids=['b'])\nclass TestHeir(Base): ...\n"
    shop.write({"tests/test_calc.py": f"import pytest\nfrom shop.calc import strong\n{base}{heir}"})
    shop.mutgate("run", "--mutants", "stock")
    assert shop.statuses()["strong"] == {"Killed"}
    shop.edit("tests/test_calc.py", "[3]", "[0]")
    shop.mutgate("run", "--mutants", "stock")
    assert shop.statuses()["strong"] == {"Survived"}


def test_a_kill_rests_on_what_a_later_modules_decorator_sets(shop):
    test = "def test_strong():\n    assert calc.strong(2, 3) == 5 or not hasattr(calc, 'STRICT')\n"
    cases = "def cases():\n    calc.STRICT = True\n    return [1]\n"
    later = f"import pytest\n{cases}@pytest.mark.parametrize('n', cases())\ndef test_n(n): ...\n"
    start = "from shop import calc\n"
    shop.write({"tests/test_calc.py": start + test, "tests/test_later.py": start + later})
    shop.mutgate("run", "--mutants", "stock")
    assert shop.statuses()["strong"] == {"Killed"}
    shop.edit("tests/test_later.py", "    calc.STRICT = True\n", "")
    shop.mutgate("run", "--mutants", "stock")
    assert shop.statuses()["strong"] == {"Survived"}


def test_to_look_for_a_library_at_import_is_not_to_run_a_program_on_the_project(shop):
    shop.write({"tests/conftest.py": "import ctypes.util\nctypes.util.find_library('m')\n"})
    shop.mutgate("run", "--mutants", "stock")
    shop.write({"src/shop/unused.py": ""})
    assert reused(shop, "--mutants", "stock") > 0


def test_a_recorded_survivor_is_tried_only_when_a_new_one_needs_its_place(shop):
    shop.mutgate("ratchet", "--update")
    assert "at most 2 survivors" in shop.mutgate("ratchet", "--no-cache").out
    assert shop.statuses()["weak"] == {"Pending"}
    shop.edit("tests/test_calc.py", "assert ", "")
    assert "new: src/shop/calc.py:2" in shop.mutgate("ratchet", "--no-cache", expect=1).err
    assert shop.statuses()["weak"] == {"Survived"}


@pytest.mark.unmeasured
@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("src/shop/sizes.py", "BASE = 2", "BASE = 0"),
        ("src/shop/sizes.py", "value * 1", "value * 0"),
        ("tests/test_calc.py", "class Own(Case):\n    pass", "class Own(Case):\n    factor = 0"),
    ],
    ids=["a constant", "a function that ran at import", "a new attribute"],
)
def test_a_kill_rests_on_the_values_that_its_test_reads(shop, path, old, new):
    sizes = "BASE = 2\nSIZES = []\ndef add(value):\n    SIZES.append(value * 1)\nDONE = add(BASE)\n"
    test = """
        from shop.sizes import SIZES
        class Case:
            factor = 1
        class Own(Case):
            pass
        def test_sized():
            size = SIZES[0] * Own.factor
            assert weak(size, 3) == size * 3
    """
    shop.write({"src/shop/sizes.py": sizes})
    shop.append("tests/test_calc.py", test)
    shop.mutgate("run", "--scope", "calc")
    assert shop.statuses()["weak"] == {"Killed"}
    shop.edit(path, old, new)
    shop.mutgate("run", "--scope", "calc")
    assert shop.statuses()["weak"] == {"Survived"}


def test_with_nothing_changed_only_the_unedited_tests_run_even_in_another_clone(measured, tmp_path):
    clone = Project(tmp_path / "another place", measured.scratch)
    measured.git("clone", "-q", measured.root, clone.root)
    shutil.copytree(measured.root / ".mutgate", clone.root / ".mutgate")
    clone.write({"coverage.json": "{}"})
    assert reused(clone) == sum(each != "NoCoverage" for each in measured.verdicts().values())
    assert "running the unedited tests" in clone.report()["config"]["seconds"]
    assert clone.verdicts() == measured.verdicts()
    assert reused(clone, "--no-cache") == 0


@pytest.mark.unmeasured
def test_installed_code_and_variables_that_tests_read_count(shop, tmp_path):
    python = make_venv(tmp_path / "env", {"checks.py": "def check(ok):\n    assert ok\n"})
    test = "    import os, checks\n    checks.check(weak(2, 3) == 6 or os.environ.get('LENIENT'))"
    shop.edit("tests/test_calc.py", "    weak(2, 3)", test)

    def weak():
        shop.mutgate("run", "--python", python)
        return shop.statuses()["weak"]

    assert weak() == {"Killed"}
    shop.env["LENIENT"] = "1"
    assert weak() == {"Survived"}
    del shop.env["LENIENT"]
    assert weak() == {"Killed"}
    next(tmp_path.glob("env/lib/*/site-packages/checks.py")).write_text("def check(ok):\n    pass\n")
    assert weak() == {"Survived"}


@pytest.mark.unmeasured
def test_a_kill_rests_on_data_that_an_earlier_test_imported(shop):
    case = "def test_{}():\n    from cases import WANTED\n    assert weak(2, 3) in WANTED\n"
    tests = "from shop.calc import *\ndef test_first():\n    import cases\n    assert strong(2, 3) == 5\n"
    shop.write(
        {
            "tests/cases.py": "WANTED = [6]\n",
            "tests/test_calc.py": tests + "".join(map(case.format, range(6))),
        }
    )
    shop.mutgate("run", "--jobs", 1)
    shop.write({"tests/cases.py": "WANTED = [6, 2 / 3]\n"})
    shop.mutgate("run", "--jobs", 1)
    assert shop.statuses()["weak"] == {"Survived"}


@pytest.mark.unmeasured
def test_a_kill_at_collection_goes_with_the_test_that_made_it(shop):
    shop.append("src/shop/calc.py", "\n\nSIZES = [1]\n")
    mark = '@__import__("pytest").mark.parametrize("size", [[0, 1][calc.SIZES[0]]])\n'
    test = mark + "def test_size(size):\n    pass\n"
    shop.append("tests/test_calc.py", f"from shop import calc\n{test}")
    shop.mutgate("run")
    assert shop.statuses()["<module>"] == {"Killed"}
    shop.edit("tests/test_calc.py", test, "")
    shop.mutgate("run")
    assert shop.statuses()["<module>"] == {"Survived"}


def test_a_damaged_cache_is_discarded(measured):
    before, cache = measured.verdicts(), measured.root / ".mutgate/cache.sqlite"
    cache.write_bytes(cache.read_bytes()[:5000] + b"\xff" * 9000)
    assert reused(measured) == 0
    assert measured.verdicts() == before


@pytest.mark.parametrize(
    "tests",
    [
        """
        def test_calls_it_anyway():
            weak(2, 3), lenient(None)
        def test_calls_it_only_with_the_edit():
            assert weak(2, 3) == 6 or lenient(1)
        """,
        """
        @pytest.fixture(scope="module")
        def accepted():
            return weak(2, 3) == 6 or lenient(1)
        def test_sets_it_up(accepted):
            lenient(None)
        def test_shares_it(accepted):
            assert accepted
        """,
    ],
    ids=["in a test", "in a wide fixture"],
)
@pytest.mark.unmeasured
def test_a_survivor_rests_on_code_that_only_its_edit_leads_to(shop, tests):
    shop.append("tests/test_calc.py", "import pytest\ndef lenient(value):\n    return True\n")
    shop.append("tests/test_calc.py", tests)
    shop.mutgate("run")
    assert shop.statuses()["weak"] == {"Survived"}
    shop.edit("tests/test_calc.py", "return True", "return False")
    shop.mutgate("run")
    assert shop.statuses()["weak"] == {"Killed"}


@pytest.mark.unmeasured
def test_programs_that_tests_look_for_and_variables_found_by_prefix_count(shop, tmp_path):
    lenient = "shutil.which('lenient') or any(name.startswith('SHOP_') for name in os.environ)"
    test = f"    import os, shutil\n    assert ({lenient}, weak(2, 3) == 6) != (False, False)"
    shop.edit("tests/test_calc.py", "    weak(2, 3)", test)
    shop.env = {**NO_COVERAGE, "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}

    def weak():
        shop.mutgate("run")
        return shop.statuses()["weak"]

    assert weak() == {"Killed"}
    (tmp_path / "lenient").touch(0o755)
    assert weak() == {"Survived"}
    (tmp_path / "lenient").unlink()
    assert weak() == {"Killed"}
    shop.env["SHOP_MODE"] = "1"
    assert weak() == {"Survived"}


@pytest.mark.unmeasured
def test_a_survivor_rests_on_what_another_test_left_in_a_cache(shop):
    source = """
        import functools
        @functools.cache
        def fallback():  # pragma: no mutate block
            return 0
        def price(x):
            return x if x > 0 else fallback()
    """
    tests = """
        from shop.calc import *
        def test_one():
            sum(range(300_000))
            assert price(1) <= 1
        def test_zero():
            assert price(0) == fallback()
    """
    shop.write({"src/shop/calc.py": source, "tests/test_calc.py": tests})
    shop.mutgate("run", "--jobs", 1)
    shop.edit("src/shop/calc.py", "return 0", "return 5")
    shop.mutgate("run", "--jobs", 1)
    cached = shop.verdicts()
    shop.mutgate("run", "--no-cache")
    assert cached == shop.verdicts()


@pytest.mark.parametrize(
    "tests",
    [
        """
        def example(given):
            def test():
                assert weak(given, 3) == given * 3
            return lambda replaced: test
        @example(2 + 0)
        def test_example(): ...
        """,
        '''
        def test_example():
            """
            >>> given = 2 + 0
            >>> weak(given, 3) == given * 3
            True
            """
        ''',
    ],
    ids=["decorator", "doctest"],
)
@pytest.mark.unmeasured
def test_a_kill_rests_on_a_test_functions_text_though_its_body_never_ran(shop, tests):
    shop.append("pyproject.toml", 'addopts = "--doctest-modules"\n')
    shop.append("tests/test_calc.py", tests)
    shop.mutgate("run", "--mutants", "stock")
    assert shop.statuses()["weak"] == {"Killed"}
    shop.edit("tests/test_calc.py", "2 + 0", "0")
    shop.mutgate("run", "--mutants", "stock")
    assert shop.statuses()["weak"] == {"Survived"}


@pytest.mark.unmeasured
def test_a_variable_that_is_expanded_in_a_string_counts(shop):
    test = "    import os\n    n = int(os.path.expandvars('$SIZE'))\n    assert weak(n, 3) == n * 3"
    shop.edit("tests/test_calc.py", "    weak(2, 3)", test)
    for size, verdict in (("2", "Killed"), ("0", "Survived")):
        shop.env["SIZE"] = size
        shop.mutgate("run", "--mutants", "stock")
        assert shop.statuses()["weak"] == {verdict}
