"""The engine's verdicts on scripted suites, and bounds on what they cost."""

from dataclasses import replace
from itertools import count

import pytest
from scripted import (
    CRASH,
    FAIL,
    PASS,
    SLOW,
    SPIN,
    WAIT,
    Measured,
    NoCache,
    Scripted,
    collection_error,
    fails_if,
    kills,
    mutant_at,
    slot,
    unrelated,
    with_edit,
)

from mutgate.cache.verdicts import Hints
from mutgate.engine.job import Job
from mutgate.errors import CannotCheck
from mutgate.execution.pool import Stopped
from mutgate.execution.requests import RunResult, Status
from mutgate.results.verdict import UNCONFIRMED, Judgement, Route, Verdict
from mutgate.worker.coverage_map import NO_TEST

OUTGOING = ("work", "body", "outside")
AT_IMPORT = "AT_IMPORT (app.py:1)"


def stores(now):
    now.state["value"] = bool(now.edits)


def fills(now):
    now.state["full"] = True


def refusing(route, status, detail, test=NO_TEST):
    return lambda run, _: run.route is route and RunResult(status, test, detail)


NO_SWAP = refusing(Route.SWAP, Status.CANNOT_SWAP, "why")


def fails_at(*counts):
    return fails_if(lambda now: now.count in counts)


def far_apart(**tests):
    """More tests lie between them than a test is given as neighbours."""
    return {key: each for name, test in tests.items() for key, each in [*spacers(name), (name, test)]}


def spacers(name):
    return [(f"{name}{number}", unrelated()) for number in range(20)]


IN_TESTS = {
    "no test": ({"a": unrelated(kills)}, {}, "unreached"),
    "a pass": ({"a": Scripted()}, {}, "survived | swap"),
    "a failure": ({"a": Scripted(), "b": Scripted(kills)}, {}, "killed | b | swap"),
    "a crash": ({"a": Scripted(with_edit(CRASH))}, {}, "killed | a | ended the process | swap"),
    "a loop": ({"a": Scripted(with_edit(SPIN))}, {}, "timeout | a | never stops computing | swap"),
    "a wait": ({"a": Scripted(with_edit(WAIT))}, {}, "timeout | a | never stops waiting | swap"),
    "a wait, and a failure": (
        {"a": Scripted(with_edit(WAIT)), "b": Scripted(kills)},
        {},
        "killed | b | swap",
    ),
    "a slow pass": ({"a": Scripted(with_edit(SLOW))}, {}, "survived | swap"),
    "a slow pass, and a failure": (
        {"a": Scripted(with_edit(SLOW)), "b": Scripted(kills)},
        {},
        "killed | b | swap",
    ),
    "state for a test that never runs the edit": (
        far_apart(a=Scripted(stores), b=unrelated(fails_if(lambda now: now.state.get("value")))),
        {},
        "killed | b | swap",
    ),
    "state for another covering test": (
        far_apart(a=Scripted(stores), b=Scripted(fails_if(lambda now: now.state.get("value")), seconds=1)),
        {},
        "killed | b | swap",
    ),
    "a failure only out of place": (
        {
            "a": Scripted(seconds=1),
            "z": unrelated(fills),
            "b": Scripted(fails_if(lambda now: now.edits and not now.state)),
        },
        {},
        "survived | swap",
    ),
    "a failure only in place": (
        {
            "a": Scripted(),
            "z": unrelated(fills),
            "b": Scripted(fails_if(lambda now: now.edits and now.state)),
        },
        {},
        "killed | b | plain",
    ),
    "a dependent test that passes": (
        {"a": Scripted(), "z": unrelated(fills), "b": Scripted(fails_if(lambda now: not now.state))},
        {},
        "survived | swap",
    ),
    "a dependent test that fails": (
        {
            "a": Scripted(),
            "z": unrelated(fills),
            "b": Scripted(fails_if(lambda now: now.edits or not now.state)),
        },
        {},
        "killed | b | swap",
    ),
    "a test that compares with what an earlier one stored": (
        {
            "a": Scripted(stores, seconds=1),
            "y": Scripted(seconds=1),
            "b": Scripted(fails_if(lambda now: now.state.get("value") != bool(now.edits)), seconds=0),
            "c": Scripted(),
        },
        {},
        "survived | swap",
    ),
    "the same, in a file that has the usual value at first": (
        {
            "a": Scripted(stores, seconds=1),
            "b": Scripted(
                fails_if(lambda now: now.state.get("value", False) != bool(now.edits)), ("body", "leftover")
            ),
        },
        {},
        "survived | swap",
    ),
    "the same, behind a slow fixture": (
        {
            "a": Scripted(stores),
            "b": Scripted(
                fails_if(lambda now: now.state.get("value") != bool(now.edits)),
                facts={"fixtures": ["session"]},
            ),
        },
        {"fixtures": {"session": ()}},
        "survived | swap",
    ),
    "a flaky test, and no swap": (
        {"a": Scripted()},
        {"flaky": frozenset({0}), "refuse": lambda run, _: run.mutants and NO_SWAP(run, _)},
        "survived | swap | CANNOT_SWAP (app.py:4: why)",
    ),
    "an earlier test that the server cannot run": (
        {
            "z": unrelated(fills, facts={"blocks_fork": True}),
            "b": Scripted(fails_if(lambda now: now.edits and not now.state)),
        },
        {},
        "survived | swap",
    ),
    "a test that passes only in a new process": (
        {"a": Scripted(fails_if(lambda now: now.route is not Route.PLAIN))},
        {},
        "survived | plain | FAILS_UNEDITED (a)",
    ),
    "a test that passes only after a new import": (
        {"a": Scripted(fails_if(lambda now: now.route is Route.SWAP or now.edits))},
        {},
        "killed | a | fresh | FAILS_UNEDITED (a)",
    ),
    "a test that never passes again": (
        {"a": Scripted(fails_if(lambda now: True))},
        {},
        "inconclusive | a | the test fails without the edit too | plain | FAILS_UNEDITED (a)",
    ),
    "a failure outside the worktree": ({"a": Scripted(kills, OUTGOING)}, {}, "killed | a | swap"),
    "a failure that spoils its process for the repeat": (
        {
            "a": Scripted(
                fails_if(lambda now: now.edits and now.state.setdefault("first", now.count) == now.count)
            )
        },
        {},
        "killed | a | swap",
    ),
    "a crash by chance": (
        {"a": Scripted(lambda now: CRASH if now.count == 1 else PASS)},
        {},
        "survived | swap",
    ),
    "a lead by chance, which comes again": (
        {
            "a": Scripted(seconds=1),
            "y": Scripted(),
            "b": Scripted(fails_if(lambda now: now.edits and now.count in (1, 5, 8))),
        },
        {},
        "inconclusive | b | with the edit the test sometimes fails and sometimes passes | swap",
    ),
    "a lead that only the search's order gives": (
        {
            "a": Scripted(fails_if(lambda now: now.edits and now.state), seconds=1),
            "y": Scripted(fills),
            "z": Scripted(),
        },
        {},
        "survived | swap",
    ),
    "a flaky test that passes once in four": (
        {"a": Scripted(fails_if(lambda now: now.edits or now.count % 4))},
        {"flaky": frozenset({0})},
        "killed | a | swap",
    ),
    "a flaky test that never runs the edit": (
        {"a": Scripted(), "z": unrelated(kills)},
        {"flaky": frozenset({1})},
        "survived | swap",
    ),
    "a test that passes without probes, with the edit too": (
        {"a": unrelated(fails_if(lambda now: now.route is not Route.PLAIN))},
        {"fail_with_probes": frozenset({0})},
        "unreached | swap | PROBES (a)",
    ),
    "a failure by chance": ({"a": Scripted(fails_at(1))}, {}, "survived | swap"),
    "two failures by chance, and a third in the control": (
        {"a": Scripted(fails_at(1, 2, 3))},
        {},
        "survived | swap",
    ),
    "a test that the edit makes random": (
        {"a": Scripted(fails_if(lambda now: now.edits and now.count % 2))},
        {},
        "inconclusive | a | with the edit the test sometimes fails and sometimes passes | swap",
    ),
    "a flaky test that always fails with the edit": (
        {"a": Scripted(fails_if(lambda now: now.edits or now.count % 2))},
        {"flaky": frozenset({0})},
        "killed | a | swap",
    ),
    "a flaky test that nearly never passes": (
        {"a": Scripted(fails_if(lambda now: now.edits or now.count % 6))},
        {"flaky": frozenset({0})},
        "inconclusive | a | the test fails without the edit too | swap",
    ),
    "a test that passes only without probes": (
        {"a": unrelated(fails_if(lambda now: now.edits or now.route is not Route.PLAIN))},
        {"fail_with_probes": frozenset({0})},
        "killed | a | plain | PROBES (a)",
    ),
    "no fork": (
        {"a": Scripted(kills)},
        {"refuse": refusing(Route.SWAP, Status.CANNOT_FORK, "a thread")},
        "killed | a | fresh | CANNOT_FORK (a thread)",
    ),
    "no swap": (
        {"a": Scripted()},
        {"refuse": NO_SWAP},
        "survived | fresh | CANNOT_SWAP (app.py:4: why)",
    ),
    "an error of mutgate's": (
        {"a": Scripted(kills)},
        {"refuse": refusing(Route.SWAP, Status.OWN_ERROR, "Traceback\nKeyError\n")},
        "killed | a | fresh | OWN_ERROR (KeyError)",
    ),
    "a failure between tests": (
        {"a": Scripted()},
        {"refuse": refusing(Route.SWAP, Status.CRASHED, "died")},
        "survived | fresh | FAILS_OUTSIDE_TESTS (died)",
    ),
    "the plain runner": ({"a": unrelated(kills)}, {"options": {"only_plain": True}}, "killed | a | plain"),
    "code that runs in a hook": (
        {"a": unrelated()},
        {"in_hook": ["body"]},
        "survived | fresh | IN_HOOK (app.py:4)",
    ),
}


@pytest.mark.parametrize(("tests", "more", "summary"), IN_TESTS.values(), ids=IN_TESTS)
def test_code_that_only_tests_run(tests, more, summary):
    assert Measured(tests, **more).summary == summary


def reads(now):
    return FAIL if now.state["value"] else PASS


def resets(now):
    now.state["value"] = False


def edited_value(edits):
    return {"value": bool(edits)}


@pytest.mark.parametrize(
    ("tests", "summary"),
    [
        ({"a": unrelated()}, "survived | fresh"),
        ({"a": unrelated(), "b": Scripted(reads, ("limit",))}, "killed | b | fresh"),
        ({"a": unrelated(reads)}, "killed | a | fresh"),
        ({"a": unrelated(resets), "b": Scripted(reads, ("limit",))}, "survived | fresh"),
        (far_apart(a=Scripted(resets, ("limit",), 1), b=Scripted(reads, ("limit",))), "survived | fresh"),
    ],
    ids=[
        "no reader",
        "a reader",
        "one that does not name it",
        "a neighbour resets it",
        "a far test resets it",
    ],
)
def test_code_that_runs_at_import(tests, summary):
    assert Measured(tests, mutant_at("LIMIT"), on_import=edited_value).summary == f"{summary} | {AT_IMPORT}"


def test_an_error_at_import_is_a_kill_that_rests_on_every_test():
    measured = Measured(
        {"a": Scripted()}, mutant_at("LIMIT"), refuse=lambda run, _: run.mutants and collection_error()
    )
    assert measured.summary == f"killed | test_app.py | collection error | fresh | {AT_IMPORT}"
    assert measured.cache.rests_on == {"m": None}


@pytest.mark.parametrize(
    ("failure", "needs_tests", "summary"),
    [
        (collection_error("test_app.py::a[2]"), True, "killed | test_app.py::a[2] | fresh"),
        (RunResult(Status.CRASHED, detail="ended the process"), False, "killed | ended the process | fresh"),
    ],
)
def test_a_failure_that_belongs_to_no_known_test(failure, needs_tests, summary):
    def refuse(run, _):
        return run.mutants and (run.tests or not needs_tests) and failure

    measured = Measured({"a": Scripted(runs=("limit",))}, mutant_at("LIMIT"), refuse=refuse)
    assert measured.summary == f"{summary} | {AT_IMPORT}"


def test_a_neighbour_that_waits_with_the_edit_is_done_without():
    tests = {"a": unrelated(with_edit(WAIT)), "b": Scripted(kills, ("limit",))}
    measured = Measured(tests, mutant_at("LIMIT"))
    assert measured.summary == f"killed | b | fresh | {AT_IMPORT}"
    assert measured.executor.met["a"] == 1


def test_an_import_that_is_only_slow_is_no_hang():
    slow = RunResult(Status.HUNG, detail="never stops computing")
    measured = Measured({"a": Scripted()}, mutant_at("LIMIT"), refuse=lambda run, _: run.quick and slow)
    assert measured.judgement.verdict == "survived"


@pytest.mark.parametrize(
    ("place", "runs", "proof"),
    [("LIMIT", ("limit",), (0, 1)), ("LIMIT", ("limit", "leftover"), None), ("body", ("work", "body"), None)],
)
def test_only_a_kill_at_import_by_an_independent_test_has_a_short_proof(place, runs, proof):
    measured = Measured({"a": unrelated(), "b": Scripted(kills, runs)}, mutant_at(place))
    assert measured.cache.proof_by("b") == proof


def test_a_flaky_test_may_kill_an_edit_at_import():
    measured = Measured({"a": unrelated(kills)}, mutant_at("LIMIT"), flaky=frozenset({0}))
    assert measured.summary == f"killed | a | fresh | {AT_IMPORT}"


def many(number, name="body"):
    return [replace(mutant_at(name, str(each), each), line=each) for each in range(number)]


def test_a_kill_costs_at_most_two_forks_and_controls_are_shared():
    tests = {**{f"a{n}": Scripted(seconds=0) for n in range(20)}, "b": Scripted(kills)}
    measured = Measured(tests, *many(30))
    assert len(measured.detected) == 30
    assert len(measured.runs) <= 2 * 30 + 4
    assert measured.executor.met["a1"] < 5
    assert set(measured.cache.rests_on.values()) == {20}


def test_a_kill_at_import_costs_one_import_once_its_killer_is_known():
    tests = {
        **{f"a{n}": Scripted(runs=("limit",), seconds=0) for n in range(20)},
        "b": Scripted(kills, ("limit",)),
    }
    measured = Measured(tests, *many(30, "LIMIT"))
    assert len(measured.detected) == 30
    assert len(measured.runs) <= 30 + 8


def test_a_hang_is_given_the_full_limit_only_once():
    runs = Measured({"a": Scripted(with_edit(SPIN))}).runs
    assert sum(bool(run.mutants and not run.quick) for run in runs) == 1


def test_the_server_goes_only_forward():
    tests = {name: Scripted(fails_if(lambda now, name=name: name in now.edits)) for name in "3210"}
    starts = [run.start for run in Measured(tests, *many(5)).runs if run.route is Route.SWAP]
    assert starts == sorted(starts)


@pytest.mark.parametrize(
    ("fixtures", "facts", "shared"),
    [
        ({"session": (), "narrow": ()}, {}, ("session", "narrow")),
        ({"session": (), "narrow": ("body",)}, {}, ("session",)),
        ({"session": ("body",), "narrow": ()}, {}, ()),
        ({"session": (), "narrow": ()}, {"blocks_fork": True}, ("session",)),
    ],
)
def test_the_server_sets_up_each_wide_fixture_that_does_not_run_the_edit(fixtures, facts, shared):
    tests = {"a": Scripted(kills, facts={"fixtures": list(fixtures), **facts})}
    assert {run.fixtures for run in Measured(tests, fixtures=fixtures).runs} == {shared}


def test_tests_with_other_slow_fixtures_are_forked_where_the_server_has_those():
    tests = {"a": Scripted(), "b": Scripted(facts={"fixtures": ["session"]}), "c": Scripted()}
    searches = [(run.tests, run.fixtures) for run in Measured(tests, fixtures={"session": ()}).runs]
    assert searches == [((0, 2), ()), ((1,), ("session",)), (None, ())]


def test_the_server_is_spared_a_test_or_fixture_after_which_it_cannot_fork():
    def refuse(run, left_out):
        culprit = 0 if 0 not in left_out else 1 if run.fixtures else None
        return culprit is not None and RunResult(Status.CANNOT_FORK, culprit, "a thread")

    tests = {"z": unrelated(), "a": Scripted(kills, facts={"fixtures": ["session"]})}
    assert Measured(tests, refuse=refuse, fixtures={"session": ()}).summary == "killed | a | swap"


def test_survivors_share_runs_of_the_whole_suite_unless_they_overlap():
    measured = Measured({"a": Scripted()}, *many(40), replace(many(8)[7], id="twin"))
    assert (measured.detected, measured.whole_runs) == (set(), 2)
    assert sorted(len(run.mutants) for run in measured.runs if run.tests is None) == [20, 21]


def test_edits_of_one_line_are_kept_apart_up_to_a_limit():
    runs = Measured({"a": Scripted()}, *(mutant_at("body", str(each), each) for each in range(9))).runs
    assert sorted(len(run.mutants) for run in runs if run.tests is None) == [2, 2, 2, 3]


def stores_edits(now):
    now.state["edits"] = now.edits


@pytest.mark.parametrize(
    ("is_harmful", "detected"),
    [
        (lambda edits: "5" in edits, {"5"}),
        (lambda edits: {"5", "6", "30"} & edits, {"5", "6", "30"}),
        (lambda edits: {"5", "30"} <= edits, set()),
        (lambda edits: len(edits) > 1, set()),
    ],
    ids=["one", "several", "two together", "any two"],
)
@pytest.mark.parametrize("apart", [dict, far_apart])
def test_a_batch_that_fails_is_sorted_out(is_harmful, detected, apart):
    reader = unrelated(fails_if(lambda now: is_harmful(now.state.get("edits", frozenset()))))
    assert Measured(apart(a=Scripted(stores_edits), b=reader), *many(32)).detected == detected


@pytest.mark.parametrize("apart", [dict, far_apart])
def test_a_test_that_catches_one_edit_is_tried_on_others_that_may_have_cancelled_out(apart):
    reader = unrelated(fails_if(lambda now: len(now.state.get("edits", ())) % 2))
    measured = Measured(apart(a=Scripted(stores_edits), b=reader), *many(3))
    assert measured.detected == {"0", "1", "2"}


def test_a_killer_that_works_by_itself_is_tried_on_the_others_without_the_whole_suite():
    measured = Measured(
        {"z": unrelated(fails_if(lambda now: now.edits in ({"1", "3"}, {"1"}, {"0"})))}, *many(4, "LIMIT")
    )
    assert (measured.detected, measured.whole_runs) == ({"0", "1"}, 3)


def test_a_batch_that_fails_by_chance_is_decided_once():
    decided = []
    Measured(
        {"a": Scripted(), "z": unrelated(fails_at(1, 2))},
        *many(8),
        job={"on_verdict": lambda *each: decided.append(each)},
    )
    assert [judgement.verdict for _, judgement in decided] == ["survived"] * 8


def test_the_failed_tests_of_a_batch_spare_it_most_runs_of_the_whole_suite():
    tests = {"a": unrelated(fails_if(lambda now: "5" in now.edits or {"7", "9"} <= now.edits))}
    measured = Measured(tests, *many(100, "LIMIT"))
    assert measured.detected == {"5"}
    assert measured.whole_runs <= 4


@pytest.mark.parametrize(
    ("most", "harmful", "unconfirmed", "detected"),
    [(0, "0", 3, set()), (2, "", 1, set()), (1, "02", 0, {"0", "2"})],
)
def test_a_limit_on_batches_holds_until_one_finds_a_kill(most, harmful, unconfirmed, detected):
    tests = {"a": Scripted(), "z": unrelated(fails_if(lambda now: now.edits & set(harmful)))}
    measured = Measured(
        tests, *(mutant_at("body", str(each)) for each in range(3)), job={"most_batches": lambda: most}
    )
    left = {key for key, each in measured.job.verdicts.items() if each.reason == UNCONFIRMED}
    assert (len(left), measured.detected) == (unconfirmed, detected)
    assert left.isdisjoint(measured.cache.rests_on)


def test_each_doubted_test_is_named():
    assert Measured({"a": Scripted(kills)}).notes == ""
    assert Measured({"a": Scripted(fails_at(1))}).notes.startswith("a is flaky")
    assert Measured({"a": Scripted(fails_if(lambda now: True))}).notes.startswith("a passed at the start")
    colliding = Scripted(fails_if(lambda now: not now.alone and now.count == 1), OUTGOING)
    measured = Measured({"a": colliding}, options={"workers": 2})
    assert measured.notes.startswith("a fails only when tests run in parallel")
    assert measured.summary == "survived | swap"


def test_kills_by_a_test_that_turns_out_flaky_are_judged_again():
    measured = Measured({"a": Scripted(fails_at(1, 2, 4))}, *many(2))
    assert {each.verdict for each in measured.job.verdicts.values()} == {Verdict.SURVIVED}


def test_a_last_killer_that_only_reads_what_the_edit_leaves_needs_no_batch():
    tests = {"a": Scripted(stores), "z": unrelated(fails_if(lambda now: now.state.get("value")))}
    assert Measured(tests).whole_runs
    again = Measured(tests, hints={"m": Hints("z")})
    assert (again.summary, again.whole_runs) == ("killed | z | swap", 0)


def test_a_mutant_that_was_cut_short_goes_last():
    measured = Measured({"a": Scripted(kills)}, mutant_at("body", "slow"), mutant_at("body", "new"))
    assert list(measured.job.verdicts) == ["new", "slow"]


def test_searches_count_as_progress_and_a_stopped_run_keeps_their_leads():
    def stop_at_the_killer(run, _left_out):
        if run.start:
            raise Stopped

    tests, job = {"a": Scripted(), "b": Scripted(), "c": Scripted(kills)}, Job({}, NoCache())
    with pytest.raises(Stopped):
        Measured(tests, *many(3), refuse=stop_at_the_killer, job=job)
    assert (job.verdicts, job.done) == ({}, 3)

    resumed = Measured(tests, *many(3), job=Job({}, job.cache))
    assert (len(resumed.detected), resumed.job.done) == (3, 3)
    assert {run.start for run in resumed.runs if run.mutants} == {2}


def test_an_edit_that_moves_lines_is_not_swapped_under_a_test_that_reads_them():
    longer = replace(mutant_at("body"), replacement="\n")
    assert Measured({"a": Scripted()}, longer).judgement.route is Route.SWAP
    assert Measured({"a": Scripted(runs=("source",))}).judgement.route is Route.SWAP
    assert Measured({"a": Scripted(runs=("source",))}, longer).judgement.route is Route.FRESH


def test_a_failure_outside_tests_that_comes_and_goes_is_inconclusive():
    counter = count()
    measured = Measured(
        {"a": Scripted()},
        options={"only_plain": True},
        refuse=lambda run, _: next(counter) % 2 == 0 and collection_error(),
    )
    assert measured.judgement.verdict is Verdict.INCONCLUSIVE
    assert len(measured.runs) < 50


def test_a_suite_that_no_longer_starts_is_an_error():
    with pytest.raises(CannotCheck, match=r"now fail with no edit: test_app\.py\."):
        Measured({"a": Scripted()}, refuse=lambda run, _: collection_error())


@pytest.mark.parametrize(
    ("shares_devices", "error", "verdict"),
    [(True, "memory", "survived"), (True, "shape", "killed"), (False, "memory", "killed")],
)
def test_a_want_of_memory_on_a_shared_device_must_recur_while_no_neighbour_runs(
    shares_devices, error, verdict
):
    tests = {error: Scripted(fails_if(lambda now: now.edits and not now.alone))}
    options = {"workers": 2, "shares_devices": shares_devices}
    assert Measured(tests, options=options).judgement.verdict == verdict


def test_on_a_device_a_failure_is_repeated_in_a_new_process():
    runs = Measured({"a": Scripted(kills)}, options={"has_devices": True}).runs
    assert [(bool(run.mutants), run.repeat) for run in runs] == [(True, NO_TEST)] * 2 + [(False, NO_TEST)]


def test_a_server_that_cannot_fork_is_asked_once():
    refuse = refusing(Route.SWAP, Status.CANNOT_FORK, "a thread")
    assert (
        sum(run.route is Route.SWAP for run in Measured({"a": Scripted()}, *many(5), refuse=refuse).runs) == 1
    )


@pytest.mark.parametrize("known", [{"hints": {"m": Hints("c")}}, {"job": {"old_killers": {"m": "c"}}}])
def test_the_last_killer_is_tried_first(known):
    tests = {"a": Scripted(), "b": Scripted(), "c": Scripted(kills, seconds=1)}
    measured = Measured(tests, **known)
    assert (measured.summary, measured.executor.met["b"]) == ("killed | c | swap", 0)
    assert sum(bool(run.mutants) for run in measured.runs) == 1


@pytest.mark.parametrize("last", ["b", "z", "gone"])
def test_a_last_killer_that_no_longer_kills_leaves_the_search_to_do(last):
    tests = {"a": Scripted(kills), "b": Scripted(), "z": unrelated()}
    assert Measured(tests, hints={"m": Hints(last)}).summary == "killed | a | swap"


@pytest.mark.parametrize(
    ("far", "more", "is_repeated"),
    [
        (unrelated(), {}, False),
        (Scripted(), {}, True),
        (unrelated(), {"at_import": ["body"]}, True),
        (unrelated(), {"fail_with_probes": frozenset([1])}, True),
    ],
    ids=["no other runs the edit", "another does", "it runs at import", "another may"],
)
def test_a_step_with_more_tests_repeats_a_trial_only_if_it_can_differ(far, more, is_repeated):
    near, shared = Scripted(), {"passes": {}, "most_batches": lambda: 0}
    Measured({"near": near}, job=shared)
    whole = Measured({"near": near, "far": far}, job=shared, **more)
    assert (whole.judgement.verdict, bool(whole.executor.met["near"])) == ("survived", is_repeated)


def test_a_survivor_whose_trial_is_not_repeated_rests_on_what_that_trial_ran():
    shared = {"passes": {}}
    Measured({"near": Scripted(runs=("work", "body", "limit"))}, job=shared)
    again = Measured({"near": Scripted()}, job=shared)  # a real batch would not show what it runs
    assert (len(again.runs), again.whole_runs, slot("limit") in again.cache.entries) == (1, 1, True)


def test_a_survivor_whose_own_tests_are_unchanged_needs_only_a_batch():
    measured = Measured({"a": Scripted()}, hints={"m": Hints(passed_by=Route.SWAP)})
    assert (measured.summary, len(measured.runs), measured.whole_runs) == ("survived | swap", 1, 1)


@pytest.mark.parametrize(
    ("job", "cached", "test", "verdict"),
    [
        ({}, Judgement(Verdict.SURVIVED), Scripted(kills), "survived"),
        ({"forced": ["m"]}, Judgement(Verdict.SURVIVED), Scripted(kills), "killed"),
        ({"on_record": ["m"]}, Hints(), Scripted(kills), "pending"),
        ({"on_record": ["m"]}, Hints(), unrelated(), "unreached"),
    ],
)
def test_what_is_known_is_not_tried(job, cached, test, verdict):
    assert Measured({"a": test}, hints={"m": cached}, job=job).judgement.verdict == verdict


def test_a_new_test_is_tried_on_code_that_runs_at_import_and_spares_the_whole_suite():
    tests = far_apart(a=unrelated(), new=unrelated(kills))
    measured = Measured(tests, mutant_at("LIMIT"), job={"new_tests": ["test_app.py::new"]})
    assert (measured.judgement.test, measured.whole_runs) == ("new", 0)
    assert Measured(tests, mutant_at("LIMIT")).whole_runs == 1


def test_a_kill_rests_only_on_the_code_that_its_proof_ran():
    tests = {"a": Scripted(runs=("work", "body", "limit")), "b": Scripted(), "c": Scripted(kills, seconds=1)}
    assert Measured(tests).cache.entries == {slot("work")}


def test_a_hang_at_import_waits_out_each_time_limit_once():
    hang = RunResult(Status.HUNG, NO_TEST, "never stops")
    measured = Measured({"a": Scripted()}, mutant_at("LIMIT"), refuse=lambda run, _: run.mutants and hang)
    assert measured.judgement.verdict is Verdict.TIMEOUT
    assert [run.quick for run in measured.runs if run.mutants] == [True, False]


def test_a_reader_of_leftovers_is_never_tried_where_the_server_has_left_them_unedited():
    tests = far_apart(a=Scripted(stores), b=unrelated(fails_if(lambda now: now.state.get("value"))))
    measured = Measured(tests)
    assert measured.summary == "killed | b | swap"
    assert len({run.start for run in measured.runs if run.route is Route.SWAP}) == 1


@pytest.mark.parametrize("edits", ["01", "10"])
def test_a_killing_run_that_another_holds_is_not_tried_again_on_the_survivors(edits):
    def notices(edit):
        return unrelated(fails_if(lambda now: edit in now.state.get("edits", ())))

    measured = Measured(
        {"a": Scripted(stores_edits), "b": notices(edits[0]), "c": notices(edits[1])}, *many(8)
    )
    alone = [run.tests for run in measured.runs if [each.id for each in run.mutants] == ["7"]]
    assert measured.detected == {"0", "1"}
    assert [tests for tests in alone if tests and len(tests) > 1] == [(0, 1, 2)]


def test_each_killer_that_a_batch_finds_is_tried_on_the_survivors():
    def notices(edit, when_alone):
        return unrelated(fails_if(lambda now: edit in now.edits or now.edits == {when_alone}))

    measured = Measured({"y": notices("0", "6"), "z": notices("1", "7")}, *many(12, "LIMIT"))
    assert measured.detected == {"0", "1", "6", "7"}


def test_a_last_killer_that_runs_the_edit_and_reads_leftovers_needs_no_batch():
    reader = Scripted(fails_if(lambda now: now.state.get("value")), ("work", "body", "leftover"))
    measured = Measured({"a": Scripted(stores), "z": reader}, hints={"m": Hints("z")})
    assert (measured.summary, measured.whole_runs) == ("killed | z | swap", 0)
