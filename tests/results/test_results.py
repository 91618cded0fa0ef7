"""Result files, the cache's store, looking mutants up, and what a verdict can rest on."""

import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
from measurements import module_with

from mutgate.cache.store import Store
from mutgate.errors import CannotCheck
from mutgate.files import state_folder
from mutgate.mutants.model import with_other_path_part
from mutgate.results.lookup import find_all, find_one, may_hold
from mutgate.results.measurement import Measurement, Shard
from mutgate.results.result_file import latest_or_none, load_latest, read_result, save_latest, write_result
from mutgate.results.verdict import Judgement, Route, Verdict

MODULE = module_with(
    "src/shop/calc.py",
    "A = 1\n\n\ndef add(a, b):\n    return a + b  # pragma: no mutate\n"
    "\n\ndef double(a):\n    return a * 2\n",
    Judgement(Verdict.KILLED, "test_a", "crashed", Route.FRESH, "at import", ("test_a", "test_b")),
    Judgement(Verdict.SURVIVED, covered_by=("test_b",)),
    Judgement(Verdict.UNREACHED),
)
MUTANTS = [mutant for mutant, _ in MODULE.verdicts]
MEASUREMENT = Measurement(
    "tree",
    (MODULE,),
    {"b.py": "excluded"},
    ("a note",),
    "time ran out",
    Shard(1, 2, "plan"),
    3,
    "python",
    {"all": 1.5},
    ("-k", "quick"),
    {"c.py": "too deep"},
)


def test_a_measurement_is_read_back_whole(tmp_path):
    assert latest_or_none(tmp_path) is None
    with pytest.raises(CannotCheck, match=r"Nothing has been measured here yet\. Run `mutgate run` first"):
        load_latest(tmp_path)
    save_latest(tmp_path, MEASUREMENT)
    assert load_latest(tmp_path) == latest_or_none(tmp_path) == MEASUREMENT
    assert (tmp_path / ".mutgate/.gitignore").read_text() == "*\n"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"result"', '"other"', "is not a mutgate result file"),
        ('"format": 1', '"format": 2', "has format 2"),
        ('"survived"', '"killed"', "is damaged: its verdicts are not those that were written"),
        ('"survived"', '"fine"', "is damaged (ValueError"),
        ('"number": 1', '"number": 2', "is damaged: its verdicts are not those that were written"),
        ('"time ran out"', "null", "is damaged: its verdicts are not those that were written"),
        ('"groups"', '"gone"', "is damaged (KeyError"),
        ("}\n", "", "is cut short"),
    ],
)
def test_a_damaged_result_is_refused(tmp_path, old, new, cause):
    path = tmp_path / "result.json"
    write_result(path, MEASUREMENT)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(CannotCheck) as refusal:
        read_result(path)
    assert refusal.value.cause.startswith(f"{path} {cause}")
    assert "mutgate" in refusal.value.remedy


def test_a_mutant_is_found_by_id_name_or_line():
    last = MUTANTS[-1]
    assert find_one(last.id[:8].upper(), MUTANTS) == find_one("shop.calc.x_double__mutmut_2", MUTANTS) == last
    assert find_all("calc.py:9", MUTANTS) == find_all("./src/shop/calc.py:9", MUTANTS) == MUTANTS[-2:]
    for name in ("", "alc.py:9", "calc.py:2", "calc.py:x", "9" * 12):
        with pytest.raises(CannotCheck, match="No mutant matches"):
            find_all(name, MUTANTS)
    with pytest.raises(
        CannotCheck, match=rf"'calc.py:9' matches 2 mutants\. .*, {last.id} \(src/shop/calc.py:9\)"
    ):
        find_one("calc.py:9", MUTANTS)
    twins = [last, replace(last, id=f"{last.id[:10]}000000", path="src/other/calc.py")]
    for name in (last.id[:10], "calc.py:9"):
        with pytest.raises(CannotCheck, match="matches 2 mutants"):
            find_all(name, twins)


def test_the_store_keeps_values_between_runs_unless_told_not_to_read(tmp_path):
    with closing(Store(tmp_path)) as store:
        store.put("a", [1, "x"])
        store.put("b", 2)
        store.forget(["b"])
    with closing(Store(tmp_path, read=False)) as store:
        assert store.get("a") is None
    with closing(Store(tmp_path)) as store:
        assert (store.get("a"), store.get("b")) == ([1, "x"], None)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE entries SET value = x'00'",
        "UPDATE entries SET value = (SELECT value FROM entries WHERE key = 'b')",
        "ALTER TABLE entries DROP COLUMN value",
        None,
    ],
)
def test_a_damaged_store_gives_nothing_and_goes_on_working(tmp_path, damage):
    with closing(Store(tmp_path)) as store:
        store.put("a", 1)
        store.put("b", 2)
    file = tmp_path / ".mutgate/cache.sqlite"
    if damage:
        with closing(sqlite3.connect(file)) as database:
            database.executescript(damage)
    else:
        file.write_text("not a database" * 100)
    with closing(Store(tmp_path)) as store:
        assert store.get("a") is None
        store.put("a", 3)
        assert store.get("a") == 3


def test_a_full_disk_stops_the_run_and_keeps_the_cache(tmp_path):
    with closing(Store(tmp_path)) as store:
        store.put("a", 1)
        store._database.execute("PRAGMA max_page_count = 4")
        with pytest.raises(
            CannotCheck, match=r"cache\.sqlite: database or disk is full\. Check the free space"
        ):
            store.put("b", os.urandom(50_000).hex())
        assert store.get("a") == 1


def test_a_store_that_another_run_has_locked_is_not_thrown_away(tmp_path):
    with closing(Store(tmp_path)) as store, closing(sqlite3.connect(store._path)) as other:
        store._database.execute("PRAGMA busy_timeout = 0")
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(CannotCheck, match="database is locked"):
            store.put("a", 1)


def test_a_store_that_cannot_be_made_again_says_why(tmp_path):
    (tmp_path / ".mutgate/cache.sqlite").mkdir(parents=True)
    with pytest.raises(CannotCheck, match=r"Cannot write .*cache\.sqlite: .*Errno.* delete \.mutgate/"):
        Store(tmp_path)


def test_the_store_is_shared_between_threads(tmp_path):
    with closing(Store(tmp_path)) as store, ThreadPoolExecutor(1) as thread:
        store.put("a", 1)
        assert thread.submit(store.get, "a").result() == 1


def test_the_state_folder_mends_an_empty_ignore_file_and_keeps_an_edited_one(tmp_path):
    ignore = state_folder(tmp_path) / ".gitignore"
    for text, after in (("", "*\n"), ("*.sqlite\n", "*.sqlite\n")):
        ignore.write_text(text)
        state_folder(tmp_path)
        assert ignore.read_text() == after


def test_the_store_drops_what_was_used_longest_ago(tmp_path):
    with closing(Store(tmp_path, largest=100_000)) as store:
        for number in range(20):
            store.put(str(number), os.urandom(10_000).hex())
        store.get("0")
    assert (tmp_path / ".mutgate/cache.sqlite").stat().st_size < 100_000
    with closing(Store(tmp_path)) as store:
        assert [store.get(key) is not None for key in ("0", "1", "19")] == [True, False, True]


def test_a_name_tells_which_modules_may_have_its_mutant():
    mutant = module_with("src/a.py", "A = 1\n", Judgement(Verdict.KILLED)).verdicts[0][0]
    for name in (mutant.id, with_other_path_part(mutant).id, "a.py:1", "./src/a.py:1-9"):
        assert [may_hold(path, name) for path in ("src/a.py", "src/ba.py")] == [True, False]
    assert may_hold("src/b.py", mutant.id[:12])
