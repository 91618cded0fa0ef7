"""The engine's rules, as tables. Each case gives the tests, the verdict, and the runs that reach it.

`Measured.summary` and `Measured.runs` explain how the last two are written.
"""

from dataclasses import replace
from functools import partial
from itertools import count

import pytest
from scripted import (
    CRASH,
    FAIL,
    PASS,
    SKIP,
    SLOW,
    SPIN,
    WAIT,
    Measured,
    Scripted,
    ScriptedExecutor,
    collection_error,
    context_of,
    coverage_of,
    kills,
    mutant_at,
    slot,
    unrelated,
    with_edit,
)

from mutgate.cache.verdicts import Hints
from mutgate.engine.kill_check import KillCheck
from mutgate.engine.runs import Run, StartAgain
from mutgate.errors import CannotCheck
from mutgate.execution.requests import RunResult, Status
from mutgate.results.verdict import Judgement, Route, Verdict
from mutgate.worker.coverage_map import NO_TEST, RAN_OTHER_PROGRAM
from mutgate.worker.protocol import UNKNOWN_CHECKSUM

SEEN, LIMIT = "app.py:SEEN", "app.py:LIMIT"
OUTGOING = ("work", "body", "outside")


def fails_if(condition):
    return lambda now: FAIL if condition(now) else PASS


def leaves(place, *, edited=None):
    return lambda now: {place: edited if now.edited and edited else 1}


def refusing(route, status, detail, test=NO_TEST):
    return lambda run, _: run.route is route and RunResult(status, test, detail)


def check(tests, summary, runs, *mutants, **more):
    measured = Measured(tests, *mutants, **more)
    assert (measured.summary, measured.runs) == (summary, runs)
    return measured


KILLS = {
    "no test runs it": ({"a": unrelated()}, {}, "unreached", ""),
    "the first test fails in place": (
        {"z": unrelated(), "a": Scripted(kills)},
        {},
        "killed | a | swap",
        "sE1@1",
    ),
    "a later test fails again in its place": (
        {"a": Scripted(), "z": unrelated(), "b": Scripted(kills)},
        {},
        "killed | b | swap",
        "sE02 sE2@2",
    ),
    "a slow test is not tried twice": ({"a": Scripted(kills, seconds=1)}, {}, "killed | a | swap", "sE0 s0"),
    "a slow later test": (
        {"a": Scripted(seconds=1), "b": Scripted(kills, seconds=1)},
        {},
        "killed | b | swap",
        "sE01 s1 sE1",
    ),
    "all pass": ({"a": Scripted(), "z": unrelated(), "b": Scripted()}, {}, "survived | swap", "sE02x2"),
    "a crash must come twice": (
        {"a": Scripted(with_edit(CRASH))},
        {},
        "killed | a | ended the process | swap",
        "sE0x2 s0",
    ),
    "outside the worktree it is repeated alone": (
        {"a": Scripted(kills, OUTGOING)},
        {},
        "killed | a | swap",
        "sE0x2 sE0! s0!",
    ),
    "a device's process is never reused": (
        {"a": Scripted(), "b": Scripted(kills)},
        {"options": {"has_devices": True}},
        "killed | b | swap",
        "sE01 s1 sE1 s1",
    ),
    "the plain runner runs everything": (
        {"z": unrelated(), "a": Scripted(kills)},
        {"options": {"only_plain": True}},
        "killed | a | plain",
        "pE* p*",
    ),
    "the plain runner tries what no test reaches": (
        {"z": unrelated()},
        {"options": {"only_plain": True}},
        "unreached | plain",
        "pE*",
    ),
    "the last killer goes first": (
        {"a": Scripted(seconds=0.005), "b": Scripted(), "c": Scripted(kills, seconds=0.002)},
        {"hints": {"m": Hints("c")}},
        "killed | c | swap",
        "sE2@2",
    ),
    "tests that passed last time are left out": (
        {"a": Scripted(), "b": Scripted()},
        {"hints": {"m": Hints(passed=frozenset({0}))}},
        "survived | swap",
        "sE1@1x2",
    ),
}
TIMEOUTS = {
    "a hang must outlast the full limit": (
        {"a": Scripted(with_edit(SPIN))},
        {},
        "timeout | a | never stops computing | swap",
        "sE0x2 s0",
    ),
    "a slow test is no hang": ({"a": Scripted(with_edit(SLOW))}, {}, "survived | swap", "sE0x3"),
    "a quick failure spares a long wait": (
        {"a": Scripted(with_edit(WAIT)), "b": Scripted(kills, seconds=1)},
        {},
        "killed | b | swap",
        "sE0 sE1 sE1@1",
    ),
    "a wait that nothing spares": (
        {"a": Scripted(with_edit(WAIT)), "b": Scripted()},
        {},
        "timeout | a | never stops waiting | swap",
        "sE01 sE1 sE01 sE0 s0",
    ),
    "a slow test by the plain route": (
        {"a": Scripted(with_edit(SLOW))},
        {"options": {"only_plain": True}},
        "survived | plain",
        "pE*x2",
    ),
    "a hang by the plain route": (
        {"a": Scripted(with_edit(SPIN))},
        {"options": {"only_plain": True}},
        "timeout | a | never stops computing | plain",
        "pE*x2 p*",
    ),
}
FLAKY = {
    "one failure is no kill": (
        {"a": Scripted(fails_if(lambda now: now.count == 1))},
        {},
        "survived | swap",
        "sE0x3 sE0!x6 s0! sE0!",
    ),
    "nor is one in a new fork": (
        {"a": Scripted(fails_if(lambda now: now.count == 1), seconds=1)},
        {},
        "survived | swap",
        "sE0x2 sE0!x6 s0! sE0!",
    ),
    "a test that fails every other time": (
        {"a": Scripted(fails_if(lambda now: now.count % 2))},
        {},
        "survived | swap",
        "sE0x2",
    ),
    "a failed control voids two failures": (
        {"a": Scripted(fails_if(lambda now: now.count <= 4), seconds=1)},
        {},
        "survived | swap",
        "sE0 s0 s0!x6 sE0!",
    ),
    "a flaky test kills what it always fails on": (
        {"a": Scripted(kills)},
        {"flaky": frozenset({0})},
        "killed | a | swap",
        "sE0!x12 s0!x12",
    ),
    "a flaky test that passes once kills nothing": (
        {"a": Scripted(fails_if(lambda now: now.count != 5))},
        {"flaky": frozenset({0})},
        "survived | swap",
        "sE0!x5",
    ),
    "a flaky test that no longer passes": (
        {"a": Scripted(fails_if(lambda now: now.count < 23))},
        {"flaky": frozenset({0})},
        "inconclusive | a | the test fails without the edit too | swap",
        "sE0!x12 s0!x12",
    ),
    "a flaky test that passes just often enough": (
        {"a": Scripted(fails_if(lambda now: now.count < 22))},
        {"flaky": frozenset({0})},
        "killed | a | swap",
        "sE0!x12 s0!x12",
    ),
    "the edit makes it random": (
        {"a": Scripted(fails_if(lambda now: now.edited and now.count % 3 == 1), seconds=1)},
        {},
        "inconclusive | a | with the edit the test sometimes fails and sometimes passes | swap",
        "sE0x2 sE0!x6 s0!x12",
    ),
    "a test that its own first run changes": (
        {"a": Scripted(fails_if(lambda now: now.edited and "a" not in now.before), seconds=1)},
        {},
        "killed | a | swap",
        "sE0x7 s0",
    ),
    "a test that has broken kills nothing": (
        {"a": Scripted(fails_if(lambda now: True))},
        {},
        "inconclusive | a | the test fails without the edit too | plain | FAILS_UNEDITED (a)",
        "sE0x2 s0 s0!x6 fE0 f0 f0!x6 fEx2 f fE* f* f*!x3 pE* p* p*!x3 pE*",
    ),
    "a broken test does not hide a kill": (
        {"a": Scripted(fails_if(lambda now: True)), "b": Scripted(kills)},
        {},
        "killed | b | swap",
        "sE01x2 s0 s0!x6 sE1@1 s1@1",
    ),
    "a flaky test elsewhere is tolerated": (
        {"z": unrelated(fails_if(lambda now: True)), "a": Scripted()},
        {"flaky": frozenset({0}), "options": {"only_plain": True}},
        "survived | plain",
        "pE*",
    ),
    "a test that collides runs alone": (
        {"a": Scripted(fails_if(lambda now: not now.alone and now.count > 2), OUTGOING)},
        {"options": {"workers": 2}},
        "survived | swap",
        "sx2 s0x2 sE0x2 sE0!x6 s0! sE0!x2",
    ),
    "a collision is found before the mutants": (
        {"a": Scripted(fails_if(lambda now: now.count == 2), facts={"waits": True})},
        {"options": {"workers": 2}},
        "survived | swap",
        "sx2 s0x4 sE0!x2",
    ),
}
STATE = {
    "a covering writer runs the edit too": (
        {
            "a": Scripted(leaves=leaves(SEEN), seconds=0.02),
            "b": Scripted(fails_if(lambda now: now.edited and "a" not in now.with_edit)),
        },
        {},
        "survived | swap",
        "sE1 sE01x8",
    ),
    "an earlier test hides the edit": (
        {
            "a": Scripted(),
            "z": unrelated(),
            "b": Scripted(fails_if(lambda now: now.edited and "z" not in now.before)),
        },
        {},
        "survived | swap",
        "sE02 sE2@2x8 sE012",
    ),
    "a writer between two tests exposes it": (
        {
            "a": Scripted(),
            "z": unrelated(leaves=leaves(SEEN)),
            "b": Scripted(fails_if(lambda now: now.edited and "z" in now.before)),
        },
        {},
        "killed | b | swap",
        "sE02 sE0 sE2@2 s2@2",
    ),
    "the edit acts through an earlier covering test": (
        {"a": Scripted(), "b": Scripted(fails_if(lambda now: "a" in now.with_edit and now.edited))},
        {},
        "killed | b | swap",
        "sE01 sE1@1x8 sE01 s01",
    ),
    "the same state as unedited": (
        {"a": Scripted(leaves=leaves(SEEN)), "z": unrelated(runs=("seen",))},
        {},
        "survived | swap",
        "sE0x2 s0",
    ),
    "the same state as in the coverage run": (
        {"a": Scripted(leaves=leaves(SEEN), facts={"checksums": [1]}), "z": unrelated(runs=("seen",))},
        {},
        "survived | swap",
        "sE0x2",
    ),
    "state unlike the coverage run's": (
        {
            "a": Scripted(leaves=leaves(SEEN, edited=2), facts={"checksums": [1]}),
            "z": unrelated(kills, runs=("seen",)),
        },
        {},
        "killed | z | swap",
        "sE0x2 s0 sE01 s01",
    ),
    "state that the coverage run saw and the edit fails to leave": (
        {
            "a": Scripted(leaves=lambda now: {} if now.edited else {SEEN: 1}, facts={"checksums": [1]}),
            "z": unrelated(kills, runs=("seen",)),
        },
        {},
        "killed | z | swap",
        "sE0x2 s0 sE01 s01",
    ),
    "state that the coverage run gave up on and the edit fails to leave": (
        {
            "a": Scripted(
                runs=("work", "body", "seen"),
                leaves=lambda now: {} if now.edited else {SEEN: 1},
                facts={"changes": ()},
            ),
            "z": unrelated(kills, runs=("seen",)),
        },
        {"recorded": {"untracked_places": [SEEN]}},
        "killed | z | swap",
        "sE0x2 s0 sE01 s01",
    ),
    "only the place that differs goes to its readers, and they need no control": (
        {
            "a": Scripted(leaves=lambda now: {LIMIT: 1, SEEN: 1 + now.edited}, facts={"checksums": [1, 1]}),
            "y": unrelated(runs=("limit",)),
            "z": unrelated(runs=("seen",)),
        },
        {},
        "survived | swap",
        "sE0x2 s0 sE02",
    ),
    "other state goes to its readers only": (
        {
            "a": Scripted(leaves=leaves(SEEN, edited=2)),
            "y": unrelated(),
            "z": unrelated(kills, runs=("seen",)),
        },
        {},
        "killed | z | swap",
        "sE0x2 s0 sE02 s02",
    ),
    "readers that pass": (
        {
            "x": unrelated(runs=("seen",)),
            "a": Scripted(leaves=leaves(SEEN, edited=2)),
            "y": unrelated(),
            "z": unrelated(runs=("seen",)),
        },
        {},
        "survived | swap",
        "sE1@1x2 s1@1 sE13@1",
    ),
    "other state that no later test reads": (
        {"a": Scripted(leaves=leaves(SEEN, edited=2)), "y": unrelated()},
        {},
        "survived | swap",
        "sE0x2",
    ),
    "state that the edit fails to leave": (
        {
            "a": Scripted(leaves=lambda now: {} if now.edited else {SEEN: 1}),
            "z": unrelated(kills, runs=("seen",)),
        },
        {},
        "killed | z | swap",
        "sE0x2 s0 sE01 s01",
    ),
    "state that differs in every run": (
        {"a": Scripted(leaves=lambda now: {SEEN: now.count}), "z": unrelated(kills, runs=("seen",))},
        {},
        "killed | z | swap",
        "sE0x2 s0 sE01 s01",
    ),
    "state that is too large to compare": (
        {
            "a": Scripted(leaves=lambda now: {SEEN: UNKNOWN_CHECKSUM}, facts={"changes": ()}),
            "z": unrelated(kills, runs=("seen",)),
        },
        {},
        "killed | z | swap",
        "sE0x2 sE01 s01",
    ),
    "large state that its tests cannot touch": (
        {
            "a": Scripted(leaves=lambda now: {LIMIT: UNKNOWN_CHECKSUM}, facts={"changes": ()}),
            "z": unrelated(kills, runs=("limit",)),
        },
        {},
        "survived | swap",
        "sE0x2",
    ),
    "state that any test may read": (
        {"a": Scripted(leaves=leaves("loggers", edited=2)), "z": unrelated(kills)},
        {},
        "killed | z | fresh | SHARED_STATE (loggers)",
        "sE0x2 s0 fE* f*",
    ),
    "state that most of a slow suite reads": (
        {"a": Scripted(leaves=leaves(SEEN, edited=2)), "z": unrelated(runs=("seen",), seconds=5)},
        {},
        "survived | fresh | SHARED_STATE (app.py:SEEN)",
        "sE0x2 s0 fE*",
    ),
    "a fixture's state goes to its users": (
        {
            "a": Scripted(leaves=leaves("fixture rows", edited=2), facts={"fixtures": ["rows"]}),
            "y": unrelated(),
            "z": unrelated(kills, facts={"fixtures": ["rows"]}),
        },
        {"fixtures": {"rows": ()}},
        "killed | z | swap",
        "sE0x2 s0 sE02 s02",
    ),
    "code in a wide fixture keeps its tests together": (
        {
            "a": Scripted(facts={"fixtures": ["rows"]}),
            "z": unrelated(leaves=leaves(SEEN)),
            "b": Scripted(facts={"fixtures": ["rows"]}),
        },
        {"fixtures": {"rows": ("body",)}},
        "survived | swap",
        "sE012",
    ),
    "a dependent test elsewhere costs nothing": (
        {"a": Scripted(), "y": unrelated(), "z": unrelated(fails_if(lambda now: "y" not in now.before))},
        {},
        "survived | swap",
        "sE0x2",
    ),
    "a dependent covering test starts in its place": (
        {"a": Scripted(), "y": unrelated(), "b": Scripted(fails_if(lambda now: "y" not in now.before))},
        {},
        "survived | swap",
        "sE02x2 s2 s2!x6 sE02 s02 s02!x6 sE0 sE2@2",
    ),
    "it needs a test that was too slow for the server": (
        {"y": unrelated(seconds=9), "a": Scripted(fails_if(lambda now: "y" not in now.before))},
        {},
        "survived | swap",
        "sE1x2 s1 s1!x6 sE1@1",
    ),
    "a slow writer runs in the server": (
        {"y": unrelated(leaves=leaves(SEEN), seconds=9), "a": Scripted()},
        {},
        "survived | swap",
        "sE1@1x2",
    ),
    "but not if no covering test reads its place": (
        {"y": unrelated(leaves=leaves(LIMIT), seconds=9), "a": Scripted()},
        {},
        "survived | swap",
        "sE1x2",
    ),
    "a writer that blocks forks runs in the child": (
        {"y": unrelated(leaves=leaves(SEEN), facts={"blocks_fork": True}), "a": Scripted(kills)},
        {},
        "killed | a | swap",
        "sE1 sE01 s01",
    ),
}
SLOWER = {
    "the server cannot fork": (
        {"a": Scripted(), "z": unrelated()},
        {"refuse": refusing(Route.SWAP, Status.CANNOT_FORK, "a thread")},
        "survived | fresh | CANNOT_FORK (a thread)",
        "sE0 fE0x2 f0",
    ),
    "no server can fork": (
        {"a": Scripted()},
        {
            "refuse": lambda run, _: (
                run.route is not Route.PLAIN and RunResult(Status.CANNOT_FORK, detail="a thread")
            )
        },
        "survived | plain | CANNOT_FORK (a thread)",
        "sE0 fE0 fE* pE*",
    ),
    "an earlier test leaves a thread": (
        {"y": unrelated(), "z": unrelated(), "a": Scripted(kills)},
        {"refuse": lambda run, earlier: 0 in earlier and RunResult(Status.CANNOT_FORK, 0, "a thread")},
        "killed | a | swap",
        "sE2@2 sE2@1",
    ),
    "every earlier test does": (
        {**{name: unrelated() for name in "vwxyz"}, "a": Scripted(kills)},
        {"refuse": lambda run, earlier: earlier and RunResult(Status.CANNOT_FORK, earlier[0], "a thread")},
        "killed | a | swap",
        "sE5@5 sE5@4 sE5@3 sE5",
    ),
    "the function cannot be swapped": (
        {"a": Scripted(kills)},
        {"refuse": refusing(Route.SWAP, Status.CANNOT_SWAP, "it is running")},
        "killed | a | fresh | CANNOT_SWAP (app.py:4: it is running)",
        "sE0 fE0 f0",
    ),
    "mutgate's own error is no kill": (
        {"a": Scripted()},
        {"refuse": refusing(Route.SWAP, Status.OWN_ERROR, "Traceback\nTypeError: no\n")},
        "survived | fresh | OWN_ERROR (TypeError: no)",
        "sE0 fE0x2 f0",
    ),
    "a crash between tests": (
        {"a": Scripted()},
        {"refuse": refusing(Route.SWAP, Status.CRASHED, "ended the process")},
        "survived | fresh | FAILS_OUTSIDE_TESTS (ended the process)",
        "sE0x2 fE0x2 f0",
    ),
    "a test that fails in an old server": (
        {"a": Scripted(fails_if(lambda now: now.route is Route.SWAP))},
        {},
        "survived | fresh | FAILS_UNEDITED (a)",
        "sE0x2 s0 s0!x6 fE0x2 f0",
    ),
    "a test that fails in any fork": (
        {"a": Scripted(fails_if(lambda now: now.route is not Route.PLAIN))},
        {},
        "survived | plain | FAILS_UNEDITED (a)",
        "sE0x2 s0 s0!x6 fE0 f0 f0!x6 fEx2 f fE* f* f*!x3 pE*",
    ),
    "a test that skips out of its order": (
        {"a": Scripted(lambda now: SKIP if now.route is Route.SWAP else kills(now))},
        {},
        "killed | a | fresh | SKIPPED (a)",
        "sE0x2 fE* f*",
    ),
    "a test that always skips": (
        {"a": Scripted(lambda now: SKIP, facts={"skipped": True})},
        {},
        "survived | swap",
        "sE0x2",
    ),
    "a plugin judges the session": (
        {"a": Scripted(facts={"judged_at_end": "snapshots"})},
        {},
        "survived | fresh | SESSION_END (snapshots)",
        "sE0x2 fE*",
    ),
    "a test that needs no probes is run alone": (
        {"a": Scripted(), "z": unrelated(kills)},
        {"fail_with_probes": frozenset({1})},
        "killed | z | plain | PROBES (z)",
        "sE0x2 pE1 p1",
    ),
    "and it may be all that reaches the edit": (
        {"y": unrelated(), "z": unrelated()},
        {"fail_with_probes": frozenset({1})},
        "unreached | swap | PROBES (z)",
        "pE1",
    ),
    "code that runs in a hook": (
        {"z": unrelated()},
        {"in_hook": ("body",)},
        "survived | fresh | IN_HOOK (app.py:4)",
        "fE fE*",
    ),
}
AT_IMPORT = {
    "a reader kills it": (
        "LIMIT",
        {"y": unrelated(), "a": unrelated(kills, runs=("limit",))},
        {},
        "killed | a | fresh | AT_IMPORT (app.py:1)",
        "fE1 f1",
    ),
    "a survivor needs only its readers": (
        "LIMIT",
        {"y": unrelated(), "a": unrelated(runs=("limit",))},
        {},
        "survived | fresh | AT_IMPORT (app.py:1)",
        "fE1x2 f1",
    ),
    "an earlier reader undoes it": (
        "LIMIT",
        {
            "a": unrelated(runs=("limit",), seconds=0.5),
            "b": unrelated(fails_if(lambda now: now.edited and "a" not in now.before), runs=("limit",)),
        },
        {},
        "survived | fresh | AT_IMPORT (app.py:1)",
        "fE01x2 f01",
    ),
    "a value that it changes at import": (
        "body",
        {"y": unrelated(), "z": unrelated(kills, runs=("seen",))},
        {"at_import": ("body",), "on_import": lambda edited: {SEEN: edited, LIMIT: 1}},
        "killed | z | fresh | AT_IMPORT (app.py:4)",
        "fEx2 f fE1 f1",
    ),
    "an import that ends the same": (
        "body",
        {"z": unrelated(runs=("seen",))},
        {"at_import": ("body",), "on_import": lambda _: {SEEN: 1}},
        "survived | fresh | AT_IMPORT (app.py:4)",
        "fEx2 f",
    ),
    "a value too large to compare": (
        "body",
        {"z": unrelated(kills, runs=("seen",))},
        {"at_import": ("body",), "on_import": lambda _: {SEEN: UNKNOWN_CHECKSUM}},
        "killed | z | fresh | AT_IMPORT (app.py:4)",
        "fEx2 f fE0 f0",
    ),
    "a statement that binds nothing": (
        "register",
        {"z": unrelated(kills)},
        {},
        "killed | z | fresh | UNKNOWN_READERS (app.py:9)",
        "fE fE* f*",
    ),
    "a variable that only a library reads": (
        "SETTING",
        {"z": unrelated()},
        {},
        "survived | fresh | UNKNOWN_READERS (app.py:SETTING)",
        "fE fE*",
    ),
    "a collection error must come twice": (
        "LIMIT",
        {"z": unrelated()},
        {"refuse": lambda run, _: run.mutant and collection_error()},
        "killed | test_app.py | collection error | fresh | AT_IMPORT (app.py:1)",
        "fEx2 f",
    ),
    "a case that only the edit makes": (
        "LIMIT",
        {"z": unrelated()},
        {"refuse": lambda run, _: run.mutant and collection_error("t.py::new")},
        "killed | t.py::new | fresh | AT_IMPORT (app.py:1)",
        "fEx2 f",
    ),
    "a quick failure spares a long wait": (
        "LIMIT",
        {
            "a": unrelated(with_edit(WAIT), runs=("limit",)),
            "b": unrelated(kills, runs=("limit",), seconds=0.5),
        },
        {},
        "killed | b | fresh | AT_IMPORT (app.py:1)",
        "fE0 fE1 f1",
    ),
    "a hang": (
        "LIMIT",
        {"a": unrelated(with_edit(SPIN), runs=("limit",))},
        {},
        "timeout | a | never stops computing | fresh | AT_IMPORT (app.py:1)",
        "fE0x3 f0",
    ),
}
TABLES = {"kills": KILLS, "timeouts": TIMEOUTS, "flaky": FLAKY, "state": STATE, "slower": SLOWER}


@pytest.mark.parametrize(
    ("tests", "more", "summary", "runs"),
    [
        pytest.param(*case, id=f"{kind}: {name}")
        for kind, table in TABLES.items()
        for name, case in table.items()
    ],
)
def test_code_that_only_tests_run(tests, more, summary, runs):
    check(tests, summary, runs, **more)


@pytest.mark.parametrize(("line", "tests", "more", "summary", "runs"), AT_IMPORT.values(), ids=AT_IMPORT)
def test_code_that_runs_at_import(line, tests, more, summary, runs):
    check(tests, summary, runs, mutant_at(line), **more)


def test_each_doubted_test_is_named():
    assert Measured({"a": Scripted(kills)}).notes == ""
    assert Measured({"a": Scripted(fails_if(lambda now: now.count == 1))}).notes.startswith("a is flaky")
    assert Measured({"a": Scripted(fails_if(lambda now: True))}).notes.startswith(
        "a passed at the start and now fails"
    )
    colliding = Scripted(fails_if(lambda now: not now.alone and now.count > 2), OUTGOING)
    assert Measured({"a": colliding}, options={"workers": 2}).notes.startswith(
        "a fails only when tests run in parallel"
    )


def test_kills_by_a_test_that_turns_out_flaky_are_judged_again():
    tests = {"a": Scripted(fails_if(lambda now: now.count in (1, 3, 4)))}
    measured = Measured(tests, mutant_at("body", "first"), mutant_at("body", "second"))
    assert {each.verdict for each in measured.job.verdicts.values()} == {Verdict.SURVIVED}
    assert measured.decision.judgement.verdict is Verdict.SURVIVED


def test_one_control_answers_for_the_failures_before_it():
    mutants = [mutant_at("body", str(number)) for number in range(4)]
    check({"a": Scripted(kills, seconds=1)}, "killed | a | swap", "sE0 s0 sE0x3 s0", *mutants)


def test_the_server_goes_only_forward_while_there_is_work_ahead():
    tests = {"a": Scripted(), "y": unrelated(), "b": Scripted(kills), "c": unrelated(kills, runs=("limit",))}
    measured = Measured(tests, mutant_at("LIMIT"), mutant_at("body", "1"), mutant_at("body", "2"))
    assert measured.runs == "sE02x2 sE2@2x2 fE23 f2"


def test_a_mutant_that_was_cut_short_goes_last():
    measured = Measured({"a": Scripted(kills)}, mutant_at("body", "slow"), mutant_at("body", "new"))
    assert list(measured.job.verdicts) == ["new", "slow"]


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
    assert len(measured.executor.runs) < 50


def test_a_suite_that_no_longer_starts_is_an_error():
    with pytest.raises(CannotCheck, match=r"now fail with no edit: test_app\.py\."):
        Measured({"a": Scripted()}, refuse=lambda run, _: collection_error())


def test_a_decision_says_what_it_rests_on():
    killed = Measured({"a": Scripted(), "b": Scripted(kills, ("work", "body", "seen"))})
    assert (killed.decision.rests_on, killed.decision.killer) == ((1,), 1)
    assert (killed.decision.entries, killed.judgement.covered_by) == (
        {slot("work"), slot("seen")},
        ("a", "b"),
    )
    survived = Measured({"a": Scripted(), "z": unrelated(), "b": Scripted()}).decision
    assert (survived.rests_on, survived.passed, survived.entries) == ((), {0, 2}, set())
    writing = Measured({"a": Scripted(leaves=leaves(SEEN))}).decision
    assert (writing.rests_on, writing.places) == ((0,), {SEEN})
    for more in ({"flaky": frozenset({0})}, {"at_import": ("body",)}):
        joint = Measured({"a": Scripted()}, **more).decision
        assert (joint.rests_on, joint.passed, joint.places is None) == ((0,), set(), False)
    assert Measured({"a": Scripted()}, fail_with_probes=frozenset({0})).decision.rests_on is None
    for exit_code, rests_on_everything in ((2, False), (4, False), (3, True)):
        error = replace(collection_error(), exit_code=exit_code)
        refuse = partial(lambda error, run, _: run.mutant and error, error)
        decision = Measured({"z": unrelated()}, mutant_at("LIMIT"), refuse=refuse).decision
        assert (RAN_OTHER_PROGRAM in decision.entries) == rests_on_everything


@pytest.mark.parametrize(
    ("hints", "test", "verdict"),
    [
        (Hints(), Scripted(kills), "pending"),
        (Hints(meets_edited_test=True), Scripted(kills), "killed"),
        (Hints(meets_edited_test=True), Scripted(kills, seconds=5), "pending"),
        (Hints(), unrelated(), "unreached"),
    ],
    ids=["nothing new", "an edited test", "a slow edited test", "no longer reached"],
)
def test_a_recorded_survivor_is_tried_only_where_an_edited_test_cheaply_may_kill_it(hints, test, verdict):
    assert Measured({"a": test}, hints={"m": hints}, on_record=["m"]).judgement.verdict == verdict


def test_new_code_is_judged_before_much_else():
    old = [mutant_at("body", f"m{number}") for number in range(201)]
    hints = {each.id: Hints(was_judged=True) for each in old}
    measured = Measured({"a": Scripted(kills)}, *old, mutant_at("body", "new"), hints=hints)
    assert next(iter(measured.job.verdicts)) == "new"


@pytest.mark.parametrize(
    ("witness", "more", "reused"),
    [([0, 1], {}, 1), ([1], {}, 0), ([0, 1], {"forced": ["m"]}, 0), ([0, 1], {"flaky": frozenset({1})}, 0)],
    ids=["unchanged", "a new test may undo it", "forced", "its killer is flaky"],
)
def test_a_cached_kill_stands_only_while_its_tests_do(witness, more, reused):
    tests = {"a": unrelated(runs=("limit",)), "b": unrelated(kills, runs=("limit",))}
    hints = {"m": lambda can_stand: Judgement(Verdict.KILLED, "b") if can_stand(witness) else Hints("b")}
    measured = Measured(tests, mutant_at("LIMIT"), hints=hints, **more)
    assert (measured.job.reused, bool(measured.runs), measured.judgement.test) == (reused, not reused, "b")


@pytest.mark.parametrize(("shares_devices", "verdict"), [(True, "survived"), (False, "killed")])
def test_a_failure_on_a_shared_device_must_recur_while_no_neighbour_runs(shares_devices, verdict):
    starved = Scripted(lambda now: FAIL if now.edited and not now.alone else PASS)
    options = {"workers": 2, "has_devices": True, "shares_devices": shares_devices}
    measured = Measured({"a": starved}, options=options)
    assert (measured.judgement.verdict, "in parallel" in measured.notes) == (verdict, shares_devices)


@pytest.mark.parametrize(
    ("last_killer", "summary", "runs"),
    [
        (Scripted(), "killed | a | swap", "sE1@1 sE01"),
        (unrelated(), "killed | a | swap", "sE0"),
        (Scripted(with_edit(CRASH)), "killed | b | ended the process | swap", "sE1@1x2 s1@1"),
        (Scripted(with_edit(SLOW)), "killed | a | swap", "sE1@1x2 sE01"),
        (
            Scripted(fails_if(lambda now: now.edited and now.count == 1)),
            "killed | a | swap",
            "sE1@1x3 sE1@1!x6 s1@1! sE0",
        ),
    ],
    ids=["it passes now", "it no longer runs the edit", "it crashes", "it is only slow", "it fails once"],
)
def test_a_kill_that_its_last_killer_does_not_simply_renew(last_killer, summary, runs):
    check({"a": Scripted(kills), "b": last_killer}, summary, runs, hints={"m": Hints("b")})


def test_kills_are_renewed_in_the_order_of_their_killers():
    tests, hints = {"a": Scripted(kills), "b": Scripted(kills)}, {"m": Hints("b"), "n": Hints("a")}
    assert list(Measured(tests, mutant_at("body"), mutant_at("body", "n"), hints=hints).job.verdicts) == [
        "n",
        "m",
    ]


def test_the_last_killer_of_code_that_runs_at_import_is_tried_though_it_reads_nothing():
    measured = Measured(
        {"a": unrelated(), "b": unrelated(kills)}, mutant_at("LIMIT"), hints={"m": Hints("b")}
    )
    assert measured.runs.startswith("fE1 ")
    hanging = Measured(
        {"a": unrelated(), "b": unrelated(with_edit(SPIN))}, mutant_at("LIMIT"), hints={"m": Hints("b")}
    )
    assert hanging.judgement.verdict is Verdict.TIMEOUT


@pytest.mark.parametrize(
    ("behave", "killer", "runs"),
    [
        (kills, "a", "fE0 f0"),
        (with_edit(PASS), "b", "fE0 fE01 f01"),
        (with_edit(SLOW), "b", "fE0 fE01 fE0x2 fE01x2 f01"),
    ],
)
def test_the_last_killer_of_code_that_runs_at_import_is_tried_alone_first(behave, killer, runs):
    tests = {"a": Scripted(behave, runs=("limit",)), "b": Scripted(kills, runs=("limit",))}
    measured = Measured(tests, mutant_at("LIMIT"), hints={"m": Hints("a")})
    assert (measured.judgement.test, measured.runs) == (killer, runs)
    first = measured.executor.runs[0][0]
    assert (first.quick, first.repeat, first.compare_state) == (True, True, False)


def test_a_hang_is_given_the_full_limit_only_once():
    tests = {"a": Scripted(with_edit(SPIN), leaves=leaves(SEEN), seconds=0.02), "b": Scripted(kills)}
    measured = Measured(tests)
    assert measured.judgement.verdict is Verdict.TIMEOUT
    assert [run.quick for run, _ in measured.executor.runs if run.mutant] == [True, False, True]


@pytest.mark.parametrize(("seconds", "controls"), [(0.0005, 1), (0.002, 2)])
def test_a_second_control_is_made_only_if_it_costs_less_than_the_readers(seconds, controls):
    tests = {"a": Scripted(leaves=leaves(SEEN, edited=2)), "z": unrelated(runs=("seen",), seconds=seconds)}
    measured = Measured(tests, mutant_at("body"), mutant_at("body", "n"))
    assert sum(not run.mutant for run, _ in measured.executor.runs) == controls
    assert measured.executor.ran.count("z") == 2


def test_where_only_kills_count_no_state_is_compared():
    tests = {"a": Scripted(leaves=leaves(SEEN, edited=2), seconds=0.02), "b": unrelated(runs=("seen",))}
    usual, hasty = (Measured(tests, options={"only_kills": each}) for each in (False, True))
    assert (hasty.summary, hasty.runs) == ("survived | swap", "sE0")
    assert "sE01" in usual.runs
    assert not any(run.compare_state for run, _ in hasty.executor.runs)


@pytest.mark.parametrize(("was_alone", "flaky"), [(False, set()), (True, {0})])
def test_a_collision_that_another_worker_has_just_found_does_not_make_a_test_flaky(was_alone, flaky):
    tests = {"a": Scripted(fails_if(lambda now: now.count == 1), runs=OUTGOING)}
    executor, context = ScriptedExecutor(tests), context_of(coverage_of(tests), workers=2)

    def trial():
        check, run = KillCheck(context, mutant_at("body")), Run(Route.SWAP, (0,), alone=was_alone)
        failure = yield from check.edited(run)
        context.reliability.colliding = frozenset({0})
        yield from check.examine(run, failure)

    steps = trial()
    run = next(steps)
    with pytest.raises(StartAgain):  # noqa: PT012
        while True:
            run = steps.send(executor.run(run, ()))
    assert context.reliability.flaky == flaky


def test_a_killer_at_import_that_ran_without_the_test_before_it_is_tried_again_after_it():
    """The search brings such a test along only for its first six."""
    tests = {
        **{f"t{number}": unrelated(runs=("limit",)) for number in range(6)},
        "undoes": unrelated(runs=("limit",), seconds=0.5),
        "b": unrelated(kills, runs=("limit",), seconds=0.002),
    }
    assert Measured(tests, mutant_at("LIMIT")).runs == "fE0123457 fE67 f67"
