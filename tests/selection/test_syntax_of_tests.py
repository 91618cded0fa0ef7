import ast
import textwrap

import pytest

from mutgate.selection import syntax_of_tests


def last_function(text):
    return syntax_of_tests.functions(ast.parse(textwrap.dedent(text)))[-1][1]


CASES = "@pytest.mark.parametrize('n', {})\ndef test(n): assert f(n)"


@pytest.mark.parametrize(
    ("old", "new", "grows"),
    [
        ("def test(): a = f(); assert a", "def test(): a = f(); assert b; assert a; g()", True),
        (CASES.format("[1]"), CASES.format("[0, 1]"), True),
        (CASES.format("[0, 1]"), CASES.format("[1]"), False),
        (CASES.format("[(0, 1)]"), CASES.format("[(0, 1, 2)]"), False),
        ("def test(): assert a", "def test(): return; assert a", False),
        ("def test(): assert a", "def test(): assert a; yield", False),
        ("def test(): assert a", "@skip\ndef test(): assert a", False),
        ("def test(): assert a", "def test(mocked): assert a", False),
        ("def test(): assert a", "async def test(): assert a", False),
        ("def test(): assert a; assert b", "def test(): assert b", False),
    ],
)
def test_a_test_that_only_grows_keeps_all_that_it_caught(old, new, grows):
    assert syntax_of_tests.only_grows(last_function(old), last_function(new)) is grows


@pytest.mark.parametrize(
    ("text", "is_contained"),
    [
        ("import shop\ndef tags(text): return text.split()\ndef test(): assert tags('a') == ['a']", True),
        ("from unittest import mock\ndef test(): m = mock.Mock(); m(); m.assert_called()", True),
        ("import pytest\n" + CASES.format("[1]").replace("f(n)", "abs(n)"), True),
        ("class T:\n  def test(self): self.assertEqual(max(1, 2), 2)", True),
        ("import shop\ndef aid(): return shop.f()\ndef test(): assert aid()", False),
        ("from shop import LIMIT\ndef test(): assert LIMIT", False),
        ("from shop import *\ndef test(): assert f()", False),
        ("def test():\n  from . import shop\n  assert shop.f()", False),
        ("def test():\n  import shop", False),
        ("def test(cart): assert cart", False),
        ("@pytest.mark.parametrize('cart_size', [1])\ndef test(cart, cart_size): assert cart", False),
        ("def test(): assert open('rates').read()", False),
        ("SEEN = []\ndef test(): assert SEEN", False),
        ("class T:\n  def test(self): assert self.cart", False),
    ],
)
def test_a_test_is_self_contained_if_nothing_leads_out_of_its_file(text, is_contained):
    module = ast.parse(f"import pytest\n{text}")
    assert syntax_of_tests.is_self_contained(module, syntax_of_tests.functions(module)[-1][1]) is is_contained


@pytest.mark.parametrize(
    ("old", "had_none"), [("f(1)", True), ("assert f(1)", False), ("helper(f(1))", False)]
)
def test_a_test_had_no_check_if_no_helper_is_gone_either(old, had_none):
    new = last_function("def test(): f(2)")
    assert syntax_of_tests.had_no_check(last_function(f"def test(): {old}"), new) is had_none
