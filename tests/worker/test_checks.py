"""What the syntax of a statement says about it as a check."""

import ast

import pytest

from mutgate.worker import checks


def statement(text):
    return ast.parse(text).body[0]


@pytest.mark.parametrize(
    "text",
    [
        *("assert True", "assert (f(), 'why')", "assert [f()]", "assert f'{a} is b'", "assert not None"),
        *("assert (each for each in f())", "assert f() or True", "assert a or not a", "assert 1 and 'b'"),
        *("assert a is None or a is not None", "assert len(f()) >= 0", "assert isinstance(f(), object)"),
        *("assert a is a", "assert 1 + 1 == 2", "self.assertTrue(4, len(f()))", "self.assertEqual(1, 1)"),
        *("pytest.raises(KeyError)", "self.assertRaises(KeyError)"),
    ],
)
def test_an_assertion_that_always_holds(text):
    assert checks.always_holds(statement(text))


@pytest.mark.parametrize(
    "text",
    [
        *("assert f(), 'why'", "assert [*f()]", "assert f'{a}'", "assert f() == f()", "assert a != a"),
        *("assert len(f()) > 0", "assert f() and True", "assert a or not b", "self.assertEqual(4, len(f()))"),
        *("pytest.raises(KeyError, f)", "self.assertRaises(KeyError, f)", "mock.assert_called_with(1, 1)"),
        "with pytest.raises(KeyError): f()",
    ],
)
def test_an_assertion_that_may_fail(text):
    assert checks.is_check(statement(text))
    assert not checks.always_holds(statement(text))


def test_a_variable_that_is_compared_with_itself_is_named():
    texts = ("assert a == a", "self.assertEqual(a, a)", "assert a == b", "assert a != a", "f(a, a)")
    assert [checks.compared_with_itself(statement(each)) for each in texts] == ["a", "a", "", "", ""]


@pytest.mark.parametrize(
    ("text", "swallows"),
    [
        ("try: assert f()\nexcept AssertionError: pass", True),
        ("try: assert f()\nexcept: print('oh')", True),
        ("try: f(); assert False\nexcept (KeyError, Exception): ...", True),
        ("with contextlib.suppress(AssertionError): assert f()", True),
        ("try: assert f()\nexcept KeyError: pass", False),
        ("try: assert f()\nexcept Exception: raise", False),
        ("try: assert f()\nexcept AssertionError as error: errors.append(error)", False),
        ("try: assert f()\nexcept AssertionError: pass\nelse: pytest.fail()", False),
        ("try: assert f(); break\nexcept AssertionError: pass", False),
        ("try: assert f(); is_ready = True\nexcept AssertionError: pass", False),
        ("try: f(); pytest.fail('no error')\nexcept Exception: pass", False),
    ],
)
def test_a_handler_swallows_a_failure_only_if_nothing_can_tell(text, swallows):
    assert checks.swallows(statement(text)) is swallows
    assert not (swallows and checks.is_check(statement(text)))
