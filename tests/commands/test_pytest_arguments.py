"""Arguments after `--`, and ranges of lines as ids."""

import click
import pytest

from mutgate.cli.arguments import WithPytestArguments


@pytest.mark.parametrize(
    ("given", "ids", "arguments"),
    [
        ("3f -- -k add", ["3f"], ["-k", "add"]),
        ("-- 3f a.py:1-4", [], ["3f", "a.py:1-4"]),
        ("", [], []),
    ],
)
def test_everything_after_the_dashes_goes_to_pytest(given, ids, arguments):
    command = WithPytestArguments("run", params=[click.Argument(["ids"], nargs=-1)])
    assert command.make_context("run", given.split()).params == {
        "ids": tuple(ids),
        "arguments": tuple(arguments),
    }


def test_verdicts_made_with_arguments_reach_no_baseline_and_no_other_run(shop, tmp_path):
    result = tmp_path / "result.json"
    shop.mutgate("run", "--output", result, "--", "-k", "weak")
    assert shop.statuses()["strong"] == {"NoCoverage"}
    assert "-- -k weak" in shop.mutgate("show", "calc.py:2").out
    shop.mutgate("verify", "calc.py:2")
    assert "-k weak" in shop.mutgate("ratchet", "--update", result, expect=2).err
    shop.mutgate("run", "calc.py:1-6")
    assert shop.statuses() == {"strong": {"Killed"}, "weak": {"Survived"}, "unreached": {"Pending"}}
