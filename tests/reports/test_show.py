from dataclasses import replace

import pytest
from measurements import module_with

from mutgate.reports.mutant import mutant_lines, views_of
from mutgate.reports.patch import patch
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import Judgement, Verdict

ADD = b"def add(a, b):\n    return a + b\n"
BRANCHES = "def total(a, b):\n    if a:\n        return a + b\n    return a * b\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("crlf.py", ADD.replace(b"\n", b"\r\n")),
        ("cr.py", ADD.replace(b"\n", b"\r")),
        ("bom.py", b"\xef\xbb\xbf" + ADD),
        ("latin.py", b"# coding: latin-1\n# caf\xe9\x85\x0c\n" + ADD),
        ("unended.py", ADD.rstrip()),
        ("with space/a b.py", ADD),
        ('\u00e9 "q"\t.py', ADD),
    ],
)
@pytest.mark.parametrize("applied_in", [".", "sub project"])
def test_git_applies_the_patch_byte_for_byte(project, name, content, applied_in):
    module = module_with(name, content, None)
    ((mutant, _),) = module.verdicts
    project.write({f"sub project/{name}": content, "p": patch(module.source, mutant, "sub project/")})
    project.git("-C", applied_in, "apply", project.root / "p")
    assert (project.root / "sub project" / name).read_bytes() == content.replace(b"a + b", b"a - b")


def shown(module, index, python=None):
    (view,) = views_of([module.verdicts[index][0]], Measurement("", (module,), python=python), {})
    lines = mutant_lines(view)
    return "\n".join(line.plain for line in lines)


def test_the_cases_of_a_test_are_counted_rather_than_listed():
    tests = ("t.py::a[1]", "t.py::a[2]", *(f"t.py::b{n}" for n in range(11)))
    text = shown(module_with("x.py", ADD, Judgement(Verdict.SURVIVED, covered_by=tests)), 0)
    assert "Run by     t.py::a (2 cases)\n" in text
    assert "t.py::b8\n           and 2 more\n" in text


def test_an_unreached_mutant_points_at_a_test_of_its_function():
    module = module_with(
        "x.py", BRANCHES, Judgement(Verdict.KILLED, covered_by=("t",)), Judgement(Verdict.UNREACHED)
    )
    assert "Extend     t, which runs other lines of this function" in shown(module, 1)
    assert "write one" in shown(replace(module, verdicts=module.verdicts[1:]), 0)


def test_source_and_test_ids_stay_text_and_the_retry_command_is_quoted():
    module = module_with(
        "x.py", ADD + b"# \x1b[2J\n", Judgement(Verdict.SURVIVED, covered_by=("t[\x1b[red]\n]",))
    )
    text = shown(module, 0, "/my env/python")
    assert "\x1b" not in text
    assert "Run by     t[\\x1b[red]\\n]" in text
    assert text.endswith(f"mutgate run {module.verdicts[0][0].id} --python '/my env/python'")


def test_show_leads_from_a_survivor_to_a_mended_test(shop):
    assert "has not been measured here" in shop.mutgate("show", "calc.py:6").out
    shop.mutgate("run")
    text = shop.mutgate("show", "calc.py:6").out
    identifier = text.split()[1]
    assert "      def weak(a, b):\n    -     return a * b\n    +     return a / b\n" in text
    assert text.endswith(
        "Verdict    survived: every selected test passes with this edit\n"
        "Run by     tests/test_calc.py::test_weak\n"
        "Extend     tests/test_calc.py::test_weak\n"
        "In mutmut  shop.calc.x_weak__mutmut_1\n"
        f"Retry      mutgate run {identifier}\n"
    )
    assert shop.mutgate("show", "shop.calc.x_weak__mutmut_1").out == text
    assert "No mutant matches" in shop.mutgate("show", "zzz", expect=2).err

    shop.edit("src/shop/calc.py", "def unreached", "def renamed")
    assert "stale" in shop.mutgate("show", identifier[:8]).err
    shop.write({"p": shop.mutgate("show", identifier, "--patch").out})
    shop.git("apply", "p")
    assert "return a / b" in shop.read("src/shop/calc.py")
