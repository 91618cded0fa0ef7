"""Small seeded projects whose tests share state, and the comparison of `fork` with `plain` on them."""

import json
import random
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace

from projects import DETECTED, NO_COVERAGE, Project

# Each defines the function `{f}(x)`. The variables are shared by all functions of a project.
_FUNCTIONS = {
    "pure": "def {f}(x):\n    return x * {n}\n",
    "branch": "def {f}(x):\n    return x if x > {n} else -x\n",
    "appends": "def {f}(x):\n    ROWS.append(x + {n})\n    return x\n",
    "appends noise": "def {f}(x):\n    NOISY.append((uuid.uuid4().hex, x + {n}))\n    return x\n",
    "sets": "def {f}(x):\n    SETTINGS[KEY] = {n}\n    return x\n",
    "reads": "def {f}(x):\n    return x + SETTINGS[KEY]\n",
    "reads rows": "def {f}(x):\n    return x if not ROWS else x + ROWS[-1]\n",
    "class attribute": "def {f}(x):\n    Box.size += x\n    return x\n",
    "library": "def {f}(x):\n    string.left = x + {n}\n    return x\n",
    "environment": "def {f}(x):\n    return int(os.environ.setdefault(KEY, str(x + {n})))\n",
    "lru_cache": "@functools.lru_cache\ndef {f}(x):\n    return x + SETTINGS[KEY] * {n}\n",
    "memo": "def {f}(x):\n    if x not in MEMO:\n        MEMO[x] = x + {n}\n    return MEMO[x]\n",
    "constant": "{F} = {n}\ndef {f}(x):\n    return x + {F}\n",
    "called at import": "def g{f}(x):\n    return x + {n}\n{F} = g{f}(2)\ndef {f}(x):\n    return {F}\n",
    "closure": "def make_{f}(n):\n    return lambda x: x + n\n{f} = make_{f}({n})\n",
    "sets at import": "SETTINGS[KEY] = {n}\ndef {f}(x):\n    return x\n",
    "default": "def {f}(x, by={n}):\n    return x + by\n",
}
_SOURCE = """\
import functools, os, string, uuid
# pragma: no mutate start
KEY = "LEVEL"
ROWS, NOISY, MEMO, SETTINGS = [], [], {}, {KEY: 0}
class Box:
    size = 0
# pragma: no mutate end
"""
_SCOPES = ("function", "class", "module", "session")
_FIXTURES = """\
@pytest.fixture(scope="{scope}")
def list_{scope}():
    return []
@pytest.fixture(scope="{scope}")
def folder_{scope}(tmp_path_factory):
    return tmp_path_factory.mktemp("shared")
@pytest.fixture(scope="{scope}")
def made_{scope}():
    return app.f0(3)
@pytest.fixture(scope="{scope}")
def db_{scope}():
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table t(x)")
        yield connection
"""
_HELPERS = """\
import json, os, subprocess, sys, threading
def in_thread(function, x):
    found = []
    thread = threading.Thread(target=lambda: found.append(function(x)))
    thread.start()
    thread.join()
    return found[0]
def in_process(name, x):
    return int(subprocess.check_output([sys.executable, "-c", f"import app; print(app.{name}({x}))"]))
def check(name, value, expected):
    name = f"{name} {os.environ['PYTEST_CURRENT_TEST'].partition('[')[2][:1]}"
    if expected is None:
        print("\\nSEEN", json.dumps([name, value]))
    else:
        assert value == expected[name]
"""
# What a test does: the fixture that it needs, and an expression whose value it may check.
_STEPS = [
    *[("", "app.{f}({x})")] * 8,
    ("", "in_thread(app.{f}, {x})"),
    ("", "in_process('{f}', {x})"),
    ("", "sum(app.ROWS)"),
    ("", "sum(value for _, value in app.NOISY)"),
    ("", "app.Box.size"),
    ("", "app.SETTINGS[app.KEY]"),
    ("", "sum(app.MEMO.values())"),
    ("", "getattr(string, 'left', 0)"),
    ("", "app.SETTINGS.update(LEVEL={x} % 2) or 0"),
    ("", "app.ROWS.append({x}) or 0"),
    ("", "os.environ.update(LEVEL='{x}') or 0"),
    ("list_{scope}", "list_{scope}.append(app.{f}({x})) or 0"),
    ("list_{scope}", "app.{f}(sum(list_{scope}))"),
    ("list_{scope}", "sum(list_{scope})"),
    ("folder_{scope}", "(folder_{scope} / 'left').write_text(str(app.{f}({x}))) and 0"),
    ("folder_{scope}", "sum(int(file.read_text()) for file in folder_{scope}.iterdir())"),
    ("made_{scope}", "made_{scope}"),
    ("db_{scope}", "db_{scope}.execute('insert into t values (?)', [app.{f}({x})]).rowcount"),
    ("db_{scope}", "int(db_{scope}.execute('select total(x) from t').fetchone()[0])"),
    ("db_{scope}", "app.{f}(db_{scope}.execute('select count(*) from t').fetchone()[0])"),
]
_CHECKS = ("{}", "{}", *["check('{name}', {}, WANTED)"] * 2, "check('{name}', ({}) > 4, WANTED)")
_CASES = ("", "", "", "", "[1, 2]", "[app.{f}(1)]", "range(app.{f}(0) % 3 + 1)")
# It has more cases than the engine runs before a killer, so that the tests on its two sides are far apart.
_FILLER = "    @pytest.mark.parametrize('n', range(17))\n    def test_filler_{}(self, n): ...\n"


@dataclass(frozen=True)
class Design:
    functions: tuple[str, ...]
    tests: tuple[tuple[str, str], ...]  # the file and the text of each

    def smaller(self):
        for index in range(len(self.tests)):
            yield replace(self, tests=self.tests[:index] + self.tests[index + 1 :])
        for index in range(len(self.functions)):
            yield replace(self, functions=self.functions[:index] + self.functions[index + 1 :])

    def earlier(self, chooser):
        """The same project before an edit to its tests, their order, or a number."""
        tests, functions = list(self.tests), list(self.functions)
        one, index = chooser.randrange(len(tests)), chooser.randrange(len(functions))
        match chooser.randrange(3):
            case 0:
                del tests[one]
            case 1:
                tests.insert(chooser.randrange(len(tests)), tests.pop(one))
            case _:
                functions[index] = re.sub(r"\b[1-4]\b", "0", functions[index], count=1)
        return Design(tuple(functions), tuple(tests))

    def files(self, expected):
        header = "import os, string, pytest\nimport app\nfrom helpers import *\nclass TestAll:\n"
        tests = dict.fromkeys((file for file, _ in self.tests), header)
        for file, text in self.tests:
            # Each test holds its own values, so that an edit to one voids few verdicts.
            own = expected and {
                name: value for name, value in expected.items() if f"'{name.split()[0]}'" in text
            }
            tests[file] += text.replace("WANTED", repr(own))
        return {
            "pytest.ini": "[pytest]\npythonpath = . tests\n",
            "app.py": _SOURCE + "".join(self.functions),
            "tests/conftest.py": "import contextlib, sqlite3, pytest\nimport app\n"
            + "".join(_FIXTURES.format(scope=s) for s in _SCOPES),
            "tests/helpers.py": _HELPERS,
            **tests,
        }


def design(seed):
    chooser = random.Random(seed)
    names = [f"f{number}" for number in range(chooser.randint(2, 3))]
    texts = chooser.choices(list(_FUNCTIONS.values()), k=len(names))
    functions = (
        text.format(f=f, F=f.upper(), n=chooser.randint(1, 4)) for f, text in zip(names, texts, strict=True)
    )
    # Steps that use this project's variables, and one scope, so that its tests really meet.
    used = "".join(texts)
    steps = [
        step
        for step in _STEPS
        if all(
            word in used for word in ("ROWS", "NOISY", "Box", "MEMO", "string", "environ") if word in step[1]
        )
    ]
    scopes = chooser.choices(_SCOPES, (1, 2, 2, 2), k=2)
    functions = tuple(functions)
    tests = [_test(chooser, number, names, steps, scopes) for number in range(chooser.randint(5, 9))]
    for number in range(3 if seed % 3 == 2 else 0):
        place = chooser.randrange(1, len(tests))
        tests.insert(place, (tests[place][0], _FILLER.format(number)))
    return Design(functions, tuple(tests))


def _test(chooser, number, functions, steps, scopes):
    def filled(text):
        return text.format(f=chooser.choice(functions), x=chooser.randint(1, 3), scope=scope)

    scope, lines, arguments = chooser.choice(scopes), [], {"self": None}
    for index, (fixture, expression) in enumerate(chooser.choices(steps, k=chooser.randint(1, 2))):
        arguments[filled(fixture) or "self"] = None
        lines.append(chooser.choice(_CHECKS).format(filled(expression), name=f"{number}.{index}"))
    mark = ""
    if cases := filled(chooser.choice(_CASES)):
        mark = f"    @pytest.mark.parametrize('index, case', list(enumerate({cases})), ids=str)\n"
        arguments.update(dict.fromkeys(("index", "case")))
        lines.append(chooser.choice(_CHECKS).format("case", name=f"{number}.case"))
    body = "".join(f"        {line}\n" for line in lines)
    return (
        f"tests/test_{chooser.choice('ab')}.py",
        f"{mark}    def test_{number}({', '.join(arguments)}):\n{body}",
    )


def build(wanted, folder, earlier=None):
    """None if its tests cannot pass. It has the cache of a run on the `earlier` design."""
    project = replace(Project.create(folder), env=NO_COVERAGE)
    if earlier and _write(project, earlier):
        project.mutgate("run")
    return project if _write(project, wanted) else None


def _write(project, wanted):
    """Its tests expect the values that a first run sees."""
    shutil.rmtree(project.root / "tests", ignore_errors=True)
    project.write(wanted.files(None))
    command = [sys.executable, "-B", "-m", "pytest", "-qs", "-p", "no:cacheprovider"]
    first = subprocess.run(
        command, cwd=project.root, env=project.environment(), capture_output=True, text=True
    )
    seen = (json.loads(line[5:]) for line in first.stdout.splitlines() if line.startswith("SEEN "))
    project.write(wanted.files(dict(seen)))
    return not first.returncode


def compare(project):
    """Returns how many mutants were compared, and those on which the two runners differ."""
    found = []
    for runner in ("fork", "plain"):
        project.mutgate("run", "--runner", runner)
        found.append(
            [
                each
                for file in project.report()["files"].values()
                for each in file["mutants"]
                if each["status"] != "Ignored"
            ]
        )
    differing = [
        f"{fork['location']['start']} {fork['replacement']!r} is {fork['status']}, not {plain['status']}"
        for fork, plain in zip(*found, strict=True)
        if fork["status"] != plain["status"] and not {fork["status"], plain["status"]} <= DETECTED
    ]
    return len(found[0]), differing


def shrink(wanted, new_folder):
    """The smallest project that still disagrees, by dropping one test or function at a time."""
    for smaller in wanted.smaller():
        project = build(smaller, new_folder())
        if project and compare(project)[1]:
            return shrink(smaller, new_folder)
    return wanted
