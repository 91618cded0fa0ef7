"""`show --explain`, on real tests."""

BANK = """
    import time
    class Account:
        def __init__(self, balance):
            self.balance, self.opened = balance, time.time()
        def __repr__(self):
            raise SystemExit
        @property
        def __dict__(self):
            raise SystemExit
    def pay(account, amount):
        if amount > account.balance:
            raise ValueError
        return account.balance - amount
    def report(account):
        pay(account, 40)
    def stamp(a):
        return Account(a * 1)
    def untested(a):
        return -a
    def allowed(tries, most=9):
        return 0 <= tries < most
    def refuse(names):
        names.sort(key=lambda name: name)
        raise KeyError(7)
"""
TESTS = """
    import pytest
    from shop.bank import Account, allowed, pay, refuse, report, stamp
    def test_pay():
        report(Account(700))
        with pytest.raises(ValueError):
            pay(Account(1), 50)
    def test_holds_the_result():
        left = pay(Account(700), 40)
    def test_stamp():
        account = stamp(0)
    def test_allowed():
        assert allowed(0)
    def test_refuse():
        with pytest.raises(KeyError):
            refuse(["a"])
"""


def test_it_says_which_value_differed_or_which_operands_never_made_one_differ(shop):
    shop.write({"src/shop/bank.py": BANK, "tests/test_bank.py": TESTS})
    shown = shop.mutgate("show", "bank.py:11-24", "--explain", "--format", "json").json()["mutants"]
    by_edit = {
        next(line for line in each["diff"].splitlines() if line[0] == "+")[1:].strip(): each for each in shown
    }

    boundary = by_edit["if amount >= account.balance:"]["explanation"]
    assert boundary["answer"] == "same"
    assert "It saw 40 > 700; 50 > 1. Try them equal." in boundary["text"]

    chained = by_edit["return 0 <= tries <= most"]["explanation"]["text"]
    assert "Try the two sides of the edited operator equal." in chained
    # No assertion can look at a number that stays inside the function.
    assert "At the end of" not in by_edit["def allowed(tries, most=10):"]["explanation"]["text"]

    assert (
        "In what `refuse` raised, `.args` was (7,), and (8,)"
        in by_edit["raise KeyError(8)"]["explanation"]["text"]
    )
    assert "check that effect" in by_edit["names.sort(key=None)"]["explanation"]["text"]

    result = by_edit["return account.balance + amount"]
    assert "`pay` returned 660, and 740 with the edit" in result["explanation"]["text"]
    assert "`left` was 660, and 740" in result["explanation"]["text"]
    assert result["extend"] == "tests/test_bank.py::test_holds_the_result"

    assert "time" not in (same := by_edit["return Account(a * 2)"]["explanation"])["text"]
    assert (same["answer"], by_edit["return +a"]["explanation"]["answer"]) == ("same", "unreached")
    assert by_edit["pay(None, 40)"]["explanation"]["answer"] == "detected"


def test_it_says_when_it_cannot_tell(shop):
    source = """
        import time
        def letters(text, walk=iter):
            return walk(text) if text else reversed(text)
        def later(now=time.time):
            return now() * 2
    """
    tests = "from shop.odd import *\ndef test_both():\n    assert letters('a') and later()\n"
    shop.write({"src/shop/odd.py": source, "tests/test_odd.py": tests})
    shown = shop.mutgate("show", "odd.py:3-5", "--explain").out
    assert "differ from run to run" in shown
    assert "mutgate cannot compare that" in shown


def test_output_that_it_repeats_has_no_secret(shop):
    shop.env["API_TOKEN"] = "made-up-9f8e7d6c5b4a3928"
    shop.append("tests/test_calc.py", "def test_red(): assert not __import__('os').environ['API_TOKEN']\n")
    said = shop.mutgate("run", expect=2).err
    assert "characters of $API_TOKEN" in said
    assert "9f8e7d6c" not in said
