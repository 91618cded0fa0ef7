from dataclasses import replace

import pytest

from mutgate.errors import CannotCheck
from mutgate.mutants.model import Mutant, Site, Source
from mutgate.project.config import Lane
from mutgate.results.measurement import Measurement, ModuleResult, Shard
from mutgate.results.verdict import Judgement, Verdict
from mutgate.shards.merge import merge_results

LETTERS = {"k": Verdict.KILLED, "s": Verdict.SURVIVED, ".": Verdict.PENDING, "#": Verdict.SUPPRESSED}


def module(letters, path="a.py", stamp="new", platform="3.11"):
    verdicts = tuple(
        (
            Mutant(f"m{n}", path, n, n, "", 1, "op", Site.BODY, 1, None, "", suppressed=letter == "#"),
            Judgement(LETTERS[letter]),
        )
        for n, letter in enumerate(letters)
    )
    return ModuleResult(path, Source(path, ""), Lane.CPU, stamp, platform, verdicts)


def run(*modules, **more):
    return Measurement("tree", modules, **more)


def shard(number, count, *modules, plan="plan", **more):
    return run(*modules, shard=Shard(number, count, plan), **more)


def merge(*results):
    return merge_results([(f"f{n}", result) for n, result in enumerate(results, 1)], "tree")


def test_shards_merge_into_the_whole_measurement():
    merged = merge(
        shard(2, 3, module("k", "b.py"), module(".s#"), notes=("x", "y"), reused=1, seconds={"all": 1}),
        shard(1, 3, module("k.#"), notes=("x",), reused=2, seconds={"all": 2.5}),
        shard(3, 3, left_out={"a.py": "in other shards", "c.py": "excluded"}),
    )
    whole = (module("ks#"), module("k", "b.py"))
    assert merged == run(
        *whole, left_out={"c.py": "excluded"}, notes=("x", "y"), reused=3, seconds={"all": 3.5}
    )


def test_a_run_with_a_device_fills_what_a_run_without_one_left():
    without = run(module("k"), module("#.", "g.py", platform=""), unfinished="no device")
    assert merge(without, run(module("#s", "g.py"))) == run(module("k"), module("#s", "g.py"))
    assert merge(without).unfinished == "no device"


def test_each_lane_may_have_a_plan_of_its_own():
    other = shard(1, 1, module("s", "g.py"), plan="gpu")
    merged = merge(shard(1, 2, module("k.")), other, shard(2, 2, module(".k")))
    assert merged == run(module("kk"), module("s", "g.py"))


def test_verdicts_that_no_file_has_leave_the_merge_unfinished():
    assert merge(shard(1, 1, module("k.."))).unfinished == "no file has a verdict for 2 mutants"


def test_shards_from_different_pythons_are_pointed_out():
    merged = merge(shard(1, 2, module("k.", platform="3.12")), shard(2, 2, module(".k")))
    assert merged.notes == ("One module's shards ran with 3.11 and 3.12.",)


@pytest.mark.parametrize(
    ("results", "cause"),
    [
        ([run(), replace(run(), tree="old")], "f2 was measured on another tree."),
        ([shard(1, 1, unfinished="time ran out")], "f1 was cut short: time ran out."),
        ([shard(2, 4), shard(3, 4)], "Missing from the plan of f1: shard 1/4, 4/4."),
        ([shard(1, 2), shard(2, 2), shard(1, 2)], "Shard 1/2 is repeated: f1 and f3."),
        ([shard(1, 2), shard(2, 2, plan="x")], "f2 is from another plan than f1, and neither plan is whole."),
        ([shard(1, 2), shard(2, 3)], "f2 is from another plan than f1, and neither plan is whole."),
        ([shard(1, 1), shard(1, 2, plan="x")], "Missing from the plan of f2: shard 2/2."),
        (
            [run(module("k.")), run(module(".k", stamp="old"))],
            'a.py has the stamp "new" in f1 and "old" in f2.',
        ),
        ([run(module("k.")), run(module(".kk"))], "a.py has other mutants in f2 than in f1."),
        ([run(module(".k")), run(module("ks"))], "a.py is repeated: f1 and f2 both judge m1."),
    ],
)
def test_files_that_do_not_make_one_measurement_are_refused(results, cause):
    with pytest.raises(CannotCheck) as refusal:
        merge(*results)
    assert refusal.value.cause == cause
    assert refusal.value.remedy


def test_a_module_that_one_run_could_not_read_stays_named():
    assert merge(run(module("k")), run(unreadable={"b.py": "why"})).unreadable == {"b.py": "why"}
