"""Kinds of project that a fast runner gets wrong unless it takes care.

In each, every mutant of a function named `strong_*` must be detected, and `weak_*` has a survivor.
"""

import shutil
import subprocess
import sysconfig
import textwrap

import pytest
from projects import DETECTED, SHOP, Project, make_venv


def functions(*names):
    return "".join(f"def {name}(a, b):\n    return a + b\n\n\n" for name in names)


def build(project, source, tests, files=(), options=""):
    project.write({**SHOP, "src/shop/calc.py": source, "tests/test_calc.py": tests, **dict(files)})
    project.append("pyproject.toml", options)
    project.commit()


def assert_right(project, *arguments):
    result = project.mutgate("run", *arguments)
    statuses = project.statuses()
    assert any(name.startswith("strong") for name in statuses)
    assert any(name.startswith("weak") for name in statuses)
    for name, found in statuses.items():
        if name.startswith("strong"):
            assert found <= DETECTED, (name, result.text)
        elif name.startswith("weak"):
            assert found - DETECTED == {"Survived"}, (name, result.text)
        elif name.startswith("unreached"):
            assert found == {"NoCoverage"}, (name, result.text)
    return result


@pytest.mark.unmeasured
def test_code_that_runs_outside_a_tests_body(project):
    strong = ("collection", "class_setup", "teardown", "thread", "subtest", "strict_xfail", "session_end")
    tests = """
        import threading
        import unittest

        import pytest

        from shop import calc


        @pytest.mark.parametrize("value", [calc.strong_collection(2, 3), calc.weak_collection(0, 0) + 5])
        def test_collected(value):
            assert value == 5


        class Case(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                cls.total = calc.strong_class_setup(2, 3)

            def test_first(self):
                with self.subTest():
                    self.assertEqual(calc.strong_subtest(2, 3), 5)

            def test_second(self):
                self.assertEqual(self.total, 5)


        @pytest.fixture(scope="module")
        def checked_at_the_end():
            yield
            assert calc.strong_teardown(2, 3) == 5


        def test_thread(checked_at_the_end):
            found = []
            thread = threading.Thread(target=lambda: found.append(calc.strong_thread(2, 3)))
            thread.start()
            thread.join()
            assert found == [5]


        @pytest.mark.xfail(strict=True)
        def test_expected_to_fail():
            assert calc.strong_strict_xfail(2, 3) == -1


        def test_last():
            pass  # The module's fixtures end here. In the test above, an error in them would be expected.
    """
    conftest = """
        def pytest_sessionfinish(session):
            from shop import calc

            if calc.strong_session_end(2, 3) != 5:
                session.exitstatus = 1
    """
    source = functions(*(f"strong_{name}" for name in strong), "weak_collection", "unreached")
    build(project, source, tests, {"tests/conftest.py": conftest})
    assert "took a slower route: it runs at import or collection" in assert_right(project).out


@pytest.mark.unmeasured
def test_child_processes_however_they_are_started(project, tmp_path):
    tests = """
        import multiprocessing
        import os
        import subprocess
        import sys

        import pytest

        from shop import calc

        CODE = "from shop import calc; print(calc.{}(2, 3))"


        def output(*command, **options):
            return subprocess.check_output(command, text=True, **options).strip()


        def test_isolated_and_with_no_environment():
            assert output(sys.executable, "-I", "-c", CODE.format("strong_isolated"), env={}, cwd="/") == "5"
            output(sys.executable, "-I", "-c", CODE.format("weak_isolated"), env={})


        def test_shell():
            assert os.popen(f"python -c '{CODE.format('strong_shell')}'").read().strip() == "5"


        def test_console_script():
            assert output("shop-total") == "5"


        def test_script_by_path():
            assert output(sys.executable, "src/shop/script.py") == "5"


        @pytest.mark.parametrize("method", ["fork", "spawn"])
        def test_multiprocessing(method):
            with multiprocessing.get_context(method).Pool(1) as pool:
                assert pool.apply(getattr(calc, f"strong_{method}"), (2, 3)) == 5
    """
    names = (
        "strong_isolated",
        "weak_isolated",
        "strong_shell",
        "strong_console",
        "strong_fork",
        "strong_spawn",
    )
    script = functions("strong_script", "unreached_script") + "print(strong_script(2, 3))\n"
    build(project, functions(*names, "unreached"), tests, {"src/shop/script.py": script})
    python = make_venv(tmp_path / "env", {"shop.pth": f"{project.root}/src"})
    console = python.with_name("shop-total")
    console.write_text(f"#!{python}\nfrom shop import calc\nprint(calc.strong_console(2, 3))\n")
    console.chmod(0o755)
    assert_right(project, "--python", python, "--mutants", "stock")


@pytest.mark.unmeasured
def test_state_carried_between_tests(project):
    source = """
        CACHE, OPEN, SEEN = {}, [], []


        def strong_cached(a, b):
            return a + b


        def cached(store):
            if not store:
                store[0] = strong_cached(2, 3) if store is CACHE else strong_in_library(2, 3)
            return store[0]


        def strong_in_library(a, b):
            return a + b


        def remembered(a, b):
            if not SEEN:
                SEEN.append(None)
                return 5
            return strong_on_later_calls(a, b)


        def strong_on_later_calls(a, b):
            return a + b


        def strong_close(count):
            del OPEN[-count:]


        def strong_fill(basket, a, b):
            basket.append(a + b)


        def weak(a, b):
            return a + b
    """
    tests = """
        import string

        import pytest

        from shop import calc

        LIBRARY = lambda: vars(string).setdefault("cache", {})


        @pytest.fixture(scope="module")
        def basket():
            return []


        def test_fills_the_caches():
            calc.cached(calc.CACHE), calc.cached(LIBRARY()), calc.weak(2, 3), calc.remembered(2, 3)


        def test_takes_another_path_after_that():
            assert calc.remembered(2, 3) == 5


        def test_reads_a_home_made_cache():
            assert calc.cached(calc.CACHE) == 5


        def test_reads_a_cache_inside_a_library():
            assert calc.cached(LIBRARY()) == 5


        def test_opens_and_closes(basket):
            calc.OPEN.extend("ab")
            calc.strong_close(2)
            calc.strong_fill(basket, 2, 3)


        def test_nothing_is_left_open():
            assert calc.OPEN == []


        def test_nothing_is_negative(basket):
            assert all(price > 0 for price in basket)


        def test_uses_the_caches_last():
            calc.cached(calc.CACHE), calc.cached(LIBRARY())
    """
    build(project, source, tests)
    assert_right(project, "--mutants", "stock")


@pytest.mark.unmeasured
def test_values_that_earlier_tests_leave_count_both_ways(project):
    source = """
        import shop.settings

        HANDLERS = []


        def weak_has_items(items):
            return len(items) > 0


        def strong_doubled(price):
            return price + price


        def strong_quiet():
            shop.settings.DEBUG = False


        def strong_register():
            HANDLERS.append(lambda: 5)
    """
    tests = """
        import pytest

        from shop import calc


        @pytest.fixture(scope="module")
        def cart():
            return []


        def test_adds(cart):
            cart.append(1)


        def test_adds_another(cart):
            cart.append(2)
            assert calc.weak_has_items(cart)


        @pytest.fixture(scope="module")
        def prices():
            return [0]


        def test_sets_a_price(prices):
            prices[0] = 3


        def test_doubles(prices):
            assert calc.strong_doubled(prices[0]) == 2 * prices[0]


        def test_sets_up():
            calc.strong_quiet()


        def test_registers():
            calc.strong_register()
    """
    later = """
        from shop import calc, settings


        def test_reads_what_was_left():
            assert settings.DEBUG is False
            assert all(handler() == 5 for handler in calc.HANDLERS[-1:] or [lambda: 5])
    """
    build(project, source, tests, {"src/shop/settings.py": "DEBUG = False\n", "tests/test_later.py": later})
    assert_right(project, "--mutants", "stock")
    assert "agrees on 2 of 2" in project.mutgate("verify", "calc.py:7").out


@pytest.mark.unmeasured
def test_a_survivor_that_was_imported_late_does_not_help_to_kill_the_next(project):
    case = "def test_{}():\n    from shop import calc, more\n"
    case += "    assert more.weak_show(calc.weak_clean(' a')) == 'a'\n"
    source = "def weak_clean(text):\n    return text.lstrip()\n"
    more = {"src/shop/more.py": source.replace("clean", "show"), "src/shop/other.py": functions("strong")}
    tests = (
        "".join(map(case.format, range(6)))
        + "def test_strong():\n    from shop.other import strong\n    assert strong(2, 3) == 5\n"
    )
    build(project, source, tests, more)
    assert_right(project)


@pytest.mark.unmeasured
def test_edits_that_a_code_swap_alone_would_miss(project):
    source = """
        class Base:
            def total(self):
                return 5


        class Child(Base):
            def strong_super(self):
                value = super().total()
                return value


        def closure(a, b):
            def strong_made_at_import():
                total = a + b
                return total

            return strong_made_at_import


        def strong_default(a=2, *, b=3):
            return a + b


        def strong_inspected(a=2):
            pass


        def strong_started(a, b):
            yield a + b


        def strong_read_as_text(a, b):
            return a + b


        def weak_default(a=2):
            return a
    """
    tests = """
        import inspect

        from shop import calc

        MADE, STARTED = calc.closure(2, 3), calc.strong_started(2, 3)


        def test_calls():
            assert calc.Child().strong_super() == MADE() == calc.strong_default() == 5
            calc.weak_default()


        def test_generator():
            assert next(STARTED) == 5


        def test_signature():
            assert str(inspect.signature(calc.strong_inspected)) == "(a=2)"


        def test_text():
            assert "a + b" in inspect.getsource(calc.strong_read_as_text)
    """
    build(project, source, tests)
    assert_right(project)


@pytest.mark.parametrize(
    ("start", "use", "reason"),
    [
        (
            "pool = ThreadPoolExecutor(1); pool.submit(int)",
            "pool.submit(f, 2, 3).result()",
            "(a thread)",
        ),
        ("pool = get_context('spawn').Pool(1)", "pool.apply(f, (2, 3))", "before the tests"),
    ],
    ids=["threads", "processes"],
)
@pytest.mark.supervisor
def test_things_that_do_not_survive_a_fork(project, start, use, reason):
    tests = f"""
        from concurrent.futures import ThreadPoolExecutor
        from multiprocessing import get_context

        from shop import calc

        {start}


        def test_both():
            assert [{use} for f in (calc.weak, calc.strong)][1] == 5
    """
    build(project, functions("strong", "weak"), tests)
    assert reason in assert_right(project).out


@pytest.mark.unmeasured
def test_pytest_as_people_configure_it(project):
    source = functions("strong_hypothesis", "strong_async", "weak") + textwrap.dedent('''
        def strong_doctest(a, b):
            """
            >>> strong_doctest(2, 3)
            5
            """
            return a + b


        def strong_warns(a, b):
            if a + b:
                return
            complain()


        def strong_slow(a, b):
            time.sleep(a / b)
    ''')
    header = "import time\nimport warnings\n\n\ndef complain():\n    warnings.warn('no')\n\n\n"
    tests = """
        import pytest
        from hypothesis import given, settings, strategies

        from shop import calc


        @given(strategies.integers())
        def test_property(number):
            assert calc.strong_hypothesis(number, number) == 2 * number


        @settings(derandomize=True)
        @given(strategies.none())
        def test_seeded_already(nothing):
            pass


        async def test_async():
            assert calc.strong_async(2, 3) == 5


        def test_no_warning():
            calc.strong_warns(2, 2), calc.weak(2, 3)


        @pytest.mark.timeout(1)
        def test_in_time():
            calc.strong_slow(1, 100)
    """
    options = """
        addopts = "--doctest-modules --cov=shop --cov-fail-under=100 -n 2 -p no:django -p no:socket"
        filterwarnings = ["error"]
        asyncio_mode = "auto"
        asyncio_default_fixture_loop_scope = "function"
    """
    build(project, header + source, tests, options=options)
    project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = ""  # pytest-randomly shuffles the tests
    assert_right(project)


@pytest.mark.unmeasured
def test_a_django_project(project):
    project.write(
        {
            "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = site_settings\npython_files = tests.py\n",
            "site_settings.py": """
                # pragma: no mutate start
                INSTALLED_APPS = ["shop"]
                DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
                # pragma: no mutate end
            """,
            "shop/__init__.py": "",
            "shop/models.py": """
                from django.db import models


                class Item(models.Model):
                    price = models.IntegerField()

                    def strong_with_tax(self, tax):
                        return self.price + tax

                    def weak_discounted(self, discount):
                        return self.price - discount
            """,
            "shop/tests.py": """
                import pytest
                from django.test import TestCase

                from shop.models import Item


                class ItemTests(TestCase):
                    @classmethod
                    def setUpTestData(cls):
                        Item.objects.create(price=2)

                    def test_tax(self):
                        self.assertEqual(Item.objects.get().strong_with_tax(3), 5)


                @pytest.mark.django_db
                def test_discount():
                    Item.objects.create(price=2).weak_discounted(1)
            """,
        }
    )
    project.env["PYTEST_ADDOPTS"] = "-p pytest_django.plugin"
    assert_right(project)


FINDER = """
    import sys
    from importlib.util import spec_from_file_location


    class Finder:
        @staticmethod
        def find_spec(name, path=None, target=None):
            return spec_from_file_location(name, "{root}/inner/__init__.py") if name == "shop" else None


    sys.meta_path.append(Finder)
"""


@pytest.mark.unmeasured
def test_an_editable_install_through_an_import_hook(project, tmp_path):
    tests = textwrap.dedent(SHOP["tests/test_calc.py"])
    project.write(
        {"inner/__init__.py": "", "inner/calc.py": SHOP["src/shop/calc.py"], "tests/test_calc.py": tests}
    )
    installed = {
        "__editable___shop.py": FINDER.format(root=project.root),
        "shop.pth": "import __editable___shop",
    }
    assert_right(project, "--python", make_venv(tmp_path / "env", installed))


@pytest.mark.unmeasured
def test_a_stale_installed_copy_is_not_the_one_that_is_tested(shop, tmp_path):
    shop.write({"pyproject.toml": ""})
    copy = {"shop/__init__.py": "", "shop/calc.py": SHOP["src/shop/calc.py"]}
    assert_right(shop, "--python", make_venv(tmp_path / "env", copy))


@pytest.mark.unmeasured
def test_submodules_symlinks_and_odd_paths(tmp_path):
    library = Project.create(tmp_path, "library")
    library.write({"fees.py": "FEE = 3\n"})
    library.commit()
    project = Project.create(tmp_path, "mon café (1)")
    project.scratch = tmp_path / "têmp folder"
    project.scratch.mkdir()
    project.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "vendor/library")
    tests = """
        from pathlib import Path

        from linked import strong, weak
        from vendor.library.fees import FEE


        def test_both():
            weak(2, 3)
            assert strong(int(Path("data link").read_text()), FEE) == 5
    """
    (project.root / "data link").symlink_to(project.root / "données/two.txt")
    (project.root / "linked.py").symlink_to("src/shop/calc.py")
    build(project, functions("strong", "weak"), tests, {"données/two.txt": "2"})
    assert_right(project)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.unmeasured
def test_an_ignored_built_extension(shop):
    code = """
        #include <Python.h>
        static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast"};
        PyMODINIT_FUNC PyInit__fast(void) { return PyModule_Create(&module); }
    """
    shop.write({"fast.c": code, ".gitignore": "*.so\n", "src/shop/__init__.py": "from shop import _fast\n"})
    include = sysconfig.get_path("include")
    command = ["cc", "-shared", "-fPIC", f"-I{include}", "fast.c", "-o", "src/shop/_fast.so"]
    subprocess.run(command, cwd=shop.root, check=True)
    assert_right(shop)


@pytest.mark.unmeasured
def test_a_test_that_probes_would_break_sends_survivors_to_plain_pytest(shop):
    shop.append("tests/test_calc.py", "\n\ndef test_bytecode():\n    assert not strong.__code__.co_names\n")
    assert "only without probes" in assert_right(shop).out


@pytest.mark.unmeasured
def test_code_that_is_imported_before_pytest_starts(project, tmp_path):
    """As when the project is one of pytest's own dependencies. pytest imports `py` at its start."""
    source = f"{functions('strong_early', 'weak_early')}TOTAL = strong_early(*b'ab')\nweak_early(*b'ab')\n"
    tests = "from shop import calc\ndef test_total():\n    assert calc.TOTAL == 195\n"
    build(project, source, tests, options='[tool.mutgate]\nmutants = "stock"\n')
    python = make_venv(
        tmp_path / "env",
        {"a.pth": str(project.root / "src"), "py.py": "import shop.calc\nfrom _pytest._py import path"},
    )
    assert "imported before pytest starts" in assert_right(project, "--python", python).out
