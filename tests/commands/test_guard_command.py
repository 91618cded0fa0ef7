import json

import pytest

MERGE = {
    "shop/__init__.py": "",
    "shop/merge.py": """
        def merge(left, right):
            return {**left, **right}


        def width():
            return 2


        ROW = [0] * width()
    """,
    "tests/test_merge.py": """
        import pytest


        def merge(left, right):
            from shop.merge import merge

            return merge(left, right)


        def test_empty():
            assert merge({}, {}) == {}


        def test_keeps():
            assert merge({"a": 1}, {}) == {"a": 1}


        @pytest.mark.skip(reason="slow")
        def test_skipped(): ...
    """,
    "defects/left.patch": """
        --- a/shop/merge.py
        +++ b/shop/merge.py
        @@ -1,3 +1,3 @@
         def merge(left, right):
        -    return {**left, **right}
        +    return left

    """,
    "defects/test.patch": """
        --- a/tests/test_merge.py
        +++ b/tests/test_merge.py
        @@ -1,2 +1,2 @@
        -import pytest
        +raise SystemExit(1)

    """,
    "scripts/gauntlet.py": "from shop.merge import merge\nassert merge({}, {'b': 1}) == {'b': 1}\n",
}
GUARD = {
    "claim": "A merge keeps both sides",
    "target": "shop.merge:merge",
    "stubs": ["return left"],
    "tests": ["tests/test_merge.py::test_keeps"],
}


def declare(project, **guards):
    text = ""
    for name, changes in guards.items():
        settings = {key: value for key, value in {**GUARD, **changes}.items() if value}
        text += f"[tool.mutgate.guards.{name}]\n"
        text += "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    project.write({"pyproject.toml": text})


@pytest.fixture
def merge(project):
    project.write(MERGE)
    return project


def messages(project, expect):
    result = project.mutgate("guard", "--format", "json", expect=expect).json()
    return {each["subject"].split()[0]: each["message"] for each in result["findings"]}


def test_a_vacuous_guard_is_caught_then_mended_recorded_and_cannot_leave_the_ledger(merge):
    declare(merge, gauntlet={"controls": ["tests/test_merge.py::test_empty"]})
    assert "gauntlet: the check passes with `return left`" in merge.mutgate("guard", "--update", expect=1).out
    assert not (merge.root / "baselines").exists()

    merge.edit("tests/test_merge.py", '{}) == {"a": 1}', '{"b": 2}) == {"a": 1, "b": 2}')
    merge.mutgate("guard", "--update")
    merge.edit("shop/merge.py", "{**left, **right}", "{\n**left,  # first\n**right,\n}")
    merge.mutgate("guard", "--status")
    merge.edit("shop/merge.py", "**left", "**dict(left)")
    assert "target shop.merge:merge changed" in merge.mutgate("guard", "--status", expect=1).out

    declare(merge)
    assert "no guard declares it" in merge.mutgate("guard", "--update", expect=1).out
    merge.mutgate("guard", "--retire", "gauntlet", "merge is gone")
    retired = {"gauntlet": {"claim": "A merge keeps both sides", "reason": "merge is gone"}}
    assert json.loads(merge.read("baselines/guards.json")) == {"format": 1, "guards": {}, "retired": retired}


def test_a_command_catches_a_patch_whatever_the_line_endings(merge):
    merge.edit("shop/merge.py", "\n", "\r\n")
    merge.write({"defects/left.patch": b"\xef\xbb\xbf" + merge.read("defects/left.patch").encode()})
    command = {"command": "python scripts/gauntlet.py", "tests": None}
    declare(merge, script={**command, "patches": ["defects/left.patch"], "stubs": None, "target": None})
    assert "1 of 1 claim defended" in merge.mutgate("guard").out


def test_a_patch_may_edit_data_or_pytests_file_but_not_pytests_settings(merge):
    def patch(path, old, new):
        return f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-{old}\n+{new}\n"

    test = "def test_rate():\n    assert '=1' in open('setup.cfg').read()\n"
    merge.write(
        {
            "setup.cfg": "[a] #=1\n",
            "tests/rate.txt": "RATE=1\n",
            "tests/test_rate.py": test,
            "setup.patch": patch("setup.cfg", "[a] #=1", "[a]"),
            "data.patch": patch("tests/rate.txt", "RATE=1", "RATE=2"),
            "pytest.patch": patch("setup.cfg", "[a] #=1", "[tool:pytest]\n+addopts = -k no").replace(
                "+1 @@", "+1,2 @@"
            ),
            "read.sh": 'grep -q =1 "$1"\n',
        }
    )
    of_tests = {"stubs": None, "target": None, "tests": ["tests/test_rate.py"]}
    of_command = {**of_tests, "tests": None, "command": "sh read.sh tests/rate.txt"}
    declare(
        merge,
        setup={**of_tests, "patches": ["setup.patch"]},
        settings={**of_tests, "patches": ["pytest.patch"]},
        data={**of_command, "patches": ["data.patch"]},
    )
    found = messages(merge, expect=2)
    assert [name for name, message in found.items() if "not in the ledger" not in message] == ["settings"]
    assert "edits the check: setup.cfg" in found["settings"]


def test_whatever_would_prove_nothing_is_an_error(merge):
    merge.write({"defects/old.patch": merge.read("defects/left.patch").replace("**left", "**old")})
    cases = {
        "skipped": ({"tests": ["tests/test_merge.py::test_skipped"]}, "was skipped (slow)"),
        "uncollected": ({"tests": ["tests/test_merge.py::test_gone"]}, "does not collect"),
        "red": ({"tests": None, "command": "exit 3"}, "On unchanged code the check fails: exit code 3"),
        "gone": ({"target": "shop.merge:blend"}, "target shop.merge:blend is gone"),
        "misspelt": ({"stubs": ["return lefft"]}, "uses lefft"),
        "invalid": ({"stubs": ["return left +"]}, "is not valid Python"),
        "importing": ({"target": "shop.merge:width", "stubs": ["return None"]}, "breaks the import"),
        "old": ({"patches": ["defects/old.patch"]}, "does not apply"),
        "cheating": ({"patches": ["defects/test.patch"]}, "edits the check: tests/test_merge.py"),
        "once": ({"tests": None, "command": f"mkdir {merge.scratch}/once"}, "run once more, fails"),
    }
    declare(merge, **{name: changes for name, (changes, _) in cases.items()})
    found = messages(merge, expect=2)
    assert {name: found[name] for name, (_, said) in cases.items() if said not in found[name]} == {}


def test_a_stub_that_fails_the_controls_too_is_not_specific(merge):
    declare(merge, blunt={"stubs": ["return None"], "controls": ["tests/test_merge.py::test_empty"]})
    assert "not specific: tests/test_merge.py::test_empty" in messages(merge, expect=1)["blunt"]


def test_a_proof_goes_stale_when_a_plugin_or_a_function_that_the_check_ran_changes(project):
    project.write({**MERGE, "tests/conftest.py": "pytest_plugins = ['rows']", "tests/rows.py": "SIZE = 1\n"})
    declare(project, g={"stubs": ["return right"]})
    project.mutgate("guard", "--update")
    project.append("shop/merge.py", "def unused(): ...\n")
    project.mutgate("guard", "--status")
    project.edit("tests/rows.py", "1", "2")
    project.edit("shop/merge.py", "return 2", "return 3")
    said = project.mutgate("guard", "--status", expect=1).out
    assert "file tests/rows.py changed; function shop/merge.py:width changed." in said
