import json

MERGE = {
    "shop/__init__.py": "",
    "shop/merge.py": """
        def merge(left, right):
            return {**left, **right}


        def keys(table):
            for key in sorted(table):
                yield key


        def untested(a):
            return a + 1
    """,
    "tests/test_merge.py": """
        from shop.merge import keys, merge


        def test_merge_keeps_what_was_there():
            assert merge({"a": 1}, {}) == {"a": 1}


        def test_keys():
            assert list(keys({"b": 1, "a": 2})) == ["a", "b"]
    """,
}
MENDED = """
    def test_both():
        assert merge({"a": 1}, {"b": 2}) == {"a": 1, "b": 2}
"""


def test_a_merge_that_may_drop_one_side_is_caught_can_be_accepted_and_passes_once_mended(project):
    project.write(MERGE)
    (finding,) = project.mutgate("stubs", "--format", "json", expect=1).json()["findings"]
    assert finding["message"] == "`shop.merge:merge` passes with `return left`."
    assert (finding["path"], finding["line"]) == ("shop/merge.py", 1)
    assert not (project.root / "baselines").exists()
    project.mutgate("report", expect=2)

    project.mutgate("stubs", "--update")
    recorded = json.loads(project.read("baselines/audit.json"))
    findings = {"stub": {"shop.merge:merge return left": {"reason": ""}}}
    assert recorded == {"format": 1, "findings": findings, "gates": {"stubs": ["."]}}
    assert "1 accepted" in project.mutgate("stubs").out

    project.append("tests/test_merge.py", MENDED)
    assert "shop.merge:merge return left matches nothing" in project.mutgate("stubs").out
