import pytest

from mutgate.mutants.generate import generate
from mutgate.mutants.model import Source
from mutgate.project.config import Filters, MutantSet

BEFORE = """def cap(a):
    '''Caps it. '''
    if a < 10.: return cap(0XFF, U'it\\'s')
    a += 1
"""
FORMATTED = """def cap(a):
    \"""Caps it.\"""
    if a < 10.0:
        return cap(
            0xFF,
            "it's",
        )
    a += 1
"""


def made(text):
    return generate(Source("a.py", text), Filters(), MutantSet.ALL)


def fingerprints(text):
    return [each.fingerprint for each in made(text)]


def test_a_formatter_changes_no_fingerprint():
    assert fingerprints(BEFORE) == fingerprints(FORMATTED) == fingerprints(FORMATTED.replace("cap", "limit"))
    assert len(set(fingerprints(BEFORE))) == len(made(BEFORE))


@pytest.mark.parametrize(("old", "new"), [("10.0", "10"), ("    a += 1", "        a += 1"), ('"it', 'b"it')])
def test_any_change_to_the_functions_code_changes_them_all(old, new):
    assert set(fingerprints(FORMATTED)).isdisjoint(fingerprints(FORMATTED.replace(old, new)))


def test_a_pragma_is_beside_every_line_of_its_statement_and_no_other():
    text = "if (\n    a > 1\n):  # pragma: no mutate\n    f(2)\nf(\n    3\n)  # pragma: no mutate\n"
    assert {each.line for each in made(text) if each.is_beside_pragma} == {2, 6}
