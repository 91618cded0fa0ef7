"""Values that `--explain` compares through their library, and those that it cannot compare."""

import collections
import dataclasses
import os

import numpy as np
import pandas as pd
import pytest

from mutgate.commands.explain.differences import find_differences
from mutgate.worker.explain.messages import Observations, Sightings
from mutgate.worker.explain.values import sighting
from mutgate.worker.protocol import decode, encode


def observed(value):
    by_test = {"test": {"0": Sightings([sighting([("", value)])])}}
    return decode(encode(Observations([], by_test, [])), Observations)


def changed_at(array, index):
    array[index] = 7
    return array


@pytest.mark.parametrize(
    ("before", "after", "difference"),
    [
        (np.zeros((2, 90)), changed_at(np.zeros((2, 90)), (1, 80)), ("[1, 80]", "0.0", "7.0")),
        (np.zeros(2), np.zeros(3), ("", "<ndarray (2,) float64>", "<ndarray (3,) float64>")),
        (np.zeros(2), np.zeros(2, "int8"), ("", "<ndarray (2,) float64>", "<ndarray (2,) int8>")),
        (np.float32(1), np.float32(2), ("", "1.0", "2.0")),
        ([np.array(["a"])], [np.array(["b"])], ("[0][0]", "'a'", "'b'")),
        (pd.DataFrame({"a": [1, 2]}), pd.DataFrame({"a": [1, 3]}), ("['a'][1]", "2", "3")),
        (pd.Series([1], ["a"]), pd.Series([1], ["b"]), (".index[0]", "'a'", "'b'")),
    ],
)
def test_it_shows_where_two_arrays_differ(before, after, difference):
    [found] = find_differences(observed(before), observed(after), observed(before))
    assert (found.path, found.before, found.after) == difference


def test_the_end_of_a_large_array_or_text_counts_and_nan_equals_itself():
    large = observed(np.full(20_000, np.nan))
    assert find_differences(large, observed(np.full(20_000, np.nan)), large) == []
    [found] = find_differences(large, observed(changed_at(np.full(20_000, np.nan), -1)), large)
    assert found.path == ".flat[10000:]"
    assert sighting([("", "a" * 9999 + "b")]).parts != sighting([("", "a" * 9999 + "c")]).parts


@dataclasses.dataclass(slots=True)
class Slotted:
    a: int = 1


@pytest.mark.parametrize(
    ("value", "unseen"),
    [
        (iter([1]), ["a list_iterator"]),
        ([lambda: 1], ["a function"]),
        (list(range(99)), ["more than is read of one value"]),
        (np.array([object()]), ["objects in a ndarray"]),
        ({"a": [Slotted(), KeyError(1), collections.Counter("a"), pytest.ExitCode.OK, len]}, []),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_cannot_be_compared_is_named(value, unseen):
    assert sighting([("", value)]).unseen == unseen


def test_a_secret_is_hidden_before_its_value_is_shortened(monkeypatch):
    monkeypatch.setenv("API_TOKEN", "made-up-9f8e7d6c5b4a3928")
    assert "made-up" not in str(sighting([("", [f"{'Bearer ' * 5}{os.environ['API_TOKEN']}"])]).parts)
