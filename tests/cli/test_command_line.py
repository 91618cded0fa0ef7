"""What commands say, warn of and refuse. Those that run no test are called in this process."""

import contextlib
import gc
import io
import itertools
import json
import signal
import subprocess
import sys
import tempfile
import time

import pytest
from measurements import module_with
from projects import Result, make_venv

from mutgate.cli import main
from mutgate.cli.progress import show_progress
from mutgate.commands.init.steps import run_init
from mutgate.gates.ratchet.baseline import Baseline, Entry, save_baseline
from mutgate.project.config import Lane, NoiseKind
from mutgate.results.measurement import Measurement
from mutgate.results.result_file import load_latest, save_latest
from mutgate.results.verdict import Judgement, Verdict
from mutgate.selection.options import Selection, stamp
from mutgate.wording import counted
from mutgate.workspace.snapshot import take_snapshot

CALC = "src/shop/calc.py"


@pytest.fixture
def mutgate(shop, monkeypatch, capsys):
    def run(*arguments, expect=0):
        with pytest.raises(SystemExit) as ended:
            main(list(arguments), "mutgate")
        result = Result(ended.value.code, *capsys.readouterr())
        assert result.code == expect, result.text
        return result

    monkeypatch.chdir(shop.root)
    monkeypatch.setattr(tempfile, "tempdir", str(shop.scratch))
    for variable in ("GITHUB_ACTIONS", "VIRTUAL_ENV", "CONDA_PREFIX", "FORCE_COLOR"):
        monkeypatch.delenv(variable, raising=False)
    handler, thresholds = signal.getsignal(signal.SIGTERM), gc.get_threshold()
    yield run
    signal.signal(signal.SIGTERM, handler)
    gc.set_threshold(*thresholds)


def record(shop, verdict=Verdict.SURVIVED):
    module = module_with(CALC, shop.read(CALC), Judgement(verdict))
    save_latest(shop.root, Measurement(take_snapshot(shop.root).identity, (module,)))


def test_help_has_an_example_and_loads_no_machinery():
    script = """if True:
        import sys
        from mutgate.cli import main
        for command in ([], *([name] for name in main.list_commands(None))):
            main([*command, "--help"], "mutgate", standalone_mode=False)
        sys.exit(", ".join({"git", "rich", "libcst", "jinja2", "psutil"} & sys.modules.keys()) or None)
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("Usage: ") == done.stdout.count("Example:") == 15


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["options"], "No such command"),
        (["guard", "--status", "--update"], "--status changes nothing"),
        (["guard", "--retire", "a", "why", "--update"], "--retire proves nothing"),
        (["guard", "--retire", "a", " "], "the reason is empty"),
        (["guard"], "No guard is declared"),
        (["ratchet", "--allow-increase", "why"], "goes with --update"),
        (["ratchet", "--update", "--allow-increase", ""], "the reason is empty"),
        (["ratchet", "--update", "--accept", "abc", "why"], "no baseline to accept a mutant in"),
        (["run", "abc", "--shard", "1/2"], "IDs cannot be combined"),
        (["run", "--shard", "3/2"], "K from 1 to N"),
        (["stubs", "--runner", "mutmut"], "cannot try stubs"),
        (["report"], "Nothing has been measured"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_reason(mutgate, arguments, said):
    assert said in mutgate(*arguments, expect=2).err


def test_a_misspelt_guard_and_one_that_lacks_its_device_are_not_checked(mutgate, shop, monkeypatch):
    guard = 'claim = "c"\ntarget = "shop.calc:weak"\nstubs = ["return a"]\ntests = ["tests"]\n'
    shop.append("pyproject.toml", f"[tool.mutgate.guards.product]\n{guard}")
    assert "Did you mean product?" in mutgate("guard", "prodcut", expect=2).err
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    shop.append("pyproject.toml", '[tool.mutgate.scopes.calc]\nlane = "gpu"\n')
    assert "product: Its target is in the gpu lane, which has no device." in mutgate("guard", expect=2).out


def test_an_audit_that_watched_no_test_and_cannot_read_a_file_is_not_a_pass(shop):
    skipped = "import pytest\n\n@pytest.mark.skip\ndef test_a(): ...\n"
    shop.write({"tests/test_calc.py": skipped, "src/shop/broken.py": "def (\n", "tool.py": "def (\n"})
    out = shop.mutgate("audit", "--since", "main", expect=2).out
    assert "unchecked [asserts-nothing] Every test was skipped or deselected." in out
    assert "1 of 1 test was skipped, deselected or xfailed, so its checks were not watched." in out
    assert "src/shop/broken.py:1: unchecked [no-caller]" in out
    assert "cannot parse src/shop/broken.py" in out
    assert "tool.py" not in out


def test_a_gate_outside_a_step_with_a_summary_still_annotates(mutgate, shop, monkeypatch):
    gate(shop, calc="old")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    assert mutgate("ratchet", expect=2).err.startswith(f"::error file={CALC},title=mutgate ratchet (stamp)::")


def test_a_measurement_with_no_verdict_cannot_be_verified(mutgate, shop):
    record(shop, Verdict.PENDING)
    assert "no verdict to replay" in mutgate("verify", expect=2).err


def failing_with(error):
    def fail(*_):
        raise error

    return fail


def test_a_bug_is_exit_2_and_leaves_its_traceback_in_a_log(mutgate, shop, monkeypatch):
    monkeypatch.setattr("mutgate.commands.init.steps.run_init", failing_with(KeyError("oops")))
    err = mutgate("init", expect=2).err
    (log,) = shop.scratch.glob("mutgate-bug-*.log")
    assert err == f"mutgate: A bug in mutgate: KeyError('oops').\nPlease report it with {log}.\n"
    assert "Traceback" in log.read_text()


def test_a_full_disk_is_exit_2_and_no_bug(mutgate, monkeypatch):
    monkeypatch.setattr("mutgate.commands.init.steps.run_init", failing_with(OSError(28, "No space")))
    assert mutgate("init", expect=2).err.startswith("mutgate: [Errno 28] No space.\nCheck the path")


@pytest.mark.parametrize(
    "arguments",
    [
        ["report"],
        ["report", "--format", "json"],
        ["show", "calc.py:6"],
        ["show", "calc.py:7"],  # where the mutant is now
        ["show", "calc.py:7", "--patch"],
    ],
)
def test_a_changed_tree_gets_a_warning_and_the_same_exit_code(mutgate, shop, arguments):
    shop.append("pyproject.toml", '[tool.mutgate]\nmutants = "all"\n')
    record(shop)
    assert mutgate(*(each.replace(":7", ":6") for each in arguments)).err == ""
    shop.write({CALC: "# moved\n" + shop.read(CALC)})
    assert mutgate(*arguments).err.count("the tree has changed since it was measured") == 1


@pytest.mark.parametrize(("name", "wanted"), [("a.HTML", "html"), ("a.md", "markdown"), ("a.json", "json")])
@pytest.mark.parametrize("command", ["report", "scopes"])
def test_a_file_named_for_another_format_still_gets_text_and_a_hint(mutgate, shop, command, name, wanted):
    record(shop)
    err = mutgate(command, "--output", name).err
    assert err == f"mutgate: {name} gets plain text, the default. You probably want --format {wanted}.\n"
    assert shop.read(name) == mutgate(command).out


@pytest.mark.parametrize(
    "arguments", [["a.txt"], ["a.html", "--format", "text"], ["a.html", "--format", "html"]]
)
def test_a_format_that_was_chosen_or_fits_gets_no_hint(mutgate, shop, arguments):
    record(shop)
    assert mutgate("report", "--output", *arguments).err == ""
    assert shop.read(arguments[0]).startswith("<!doctype") == ("html" in arguments)


def test_a_plan_is_a_table_or_a_matrix(mutgate, shop):
    assert "8 mutants in 2 shards. After a run here" in mutgate("plan", "--shards", "2").out
    shop.write({"data.csv": ""})
    result = mutgate("plan", "--shards", "2", "--format", "github", "--since", "main")
    assert [job["shard"] for job in json.loads(result.out)["include"]] == ["1/2", "2/2"]


def test_a_plan_estimates_seconds_once_there_is_a_measurement(shop):
    shop.mutgate("run")
    table = shop.mutgate("plan", "--shards", 2, "--format", "json").json()["table"]
    assert table["columns"][-1] == "seconds"
    assert [row[-1] > 0 for row in table["rows"]] == [True, True]


def test_scopes_counts_one_in_the_singular_and_hints_at_a_gpu(mutgate, shop):
    shop.write({"src/shop/kernel.py": "import cupy\nA = a < b\n"})
    out = mutgate("scopes", "--scope", "kernel").out
    assert 'set lane = "gpu" under [tool.mutgate.scopes."shop.kernel"]' in out
    assert out.endswith("1 module and 2 mutants under src.\n")


def test_a_noun_agrees_with_its_number():
    assert [counted(n, "file") for n in (0, 1, 2)] == ["0 files", "1 file", "2 files"]
    assert [counted(n, "branch is", "branches are") for n in (1, 11)] == ["1 branch is", "11 branches are"]


@pytest.mark.parametrize("has_plugin", [False, True])
def test_init_says_that_floors_need_pytest_cov(shop, tmp_path, has_plugin):
    plugin = {"pytest_cov-7.0.dist-info/METADATA": ""} if has_plugin else {}
    python = make_venv(tmp_path / "env", plugin)
    result = run_init(shop.root, str(python))
    missing = "" if has_plugin else ", so install it there first"
    assert result.findings[-1].message.endswith(f"need pytest-cov in the project's environment{missing}:")
    assert result.findings[-1].remedy.startswith(
        f"mutgate ratchet --update --python {python}\n{python} -m pytest"
    )
    assert "interpreter" not in [finding.rule for finding in result.findings]


def test_a_mutgate_from_a_git_url_needs_no_repository_variable(shop, monkeypatch):
    origin = "git+https://host.invalid/m@abc"
    monkeypatch.setattr("mutgate.commands.init.steps.own_origin", lambda: origin)
    assert {finding.level for finding in run_init(shop.root, None).findings} == {"note"}
    assert origin in shop.read(".github/workflows/mutgate.yml")


def test_progress_gives_the_time_so_far_when_the_phase_changes_and_every_ten_seconds(capsys):
    now = 100
    with show_progress("stub", lambda: now) as progress:
        for now, *state in (  # noqa: B007
            (100, "starting", 0, 0, 1),
            (101, "trying mutants", 1, 0, 9),
            (111, "trying mutants", 2, 0, 9),
            (170, "trying mutants", 3, 2, 9),
        ):
            progress(*state)
    assert capsys.readouterr().err.splitlines() == [
        "mutgate: starting: 0 of 1 stub, 0:00:00 so far",
        "mutgate: trying stubs: 1 of 9 stubs, 0:00:01 so far",
        "mutgate: trying stubs: 3 of 9 stubs (2 from the cache), 0:01:10 so far, about 0:03:27 left",
    ]


def test_a_terminal_gets_a_bar_instead_of_lines(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    with contextlib.redirect_stderr(Terminal()) as terminal, show_progress(clock=lambda: 0) as progress:
        progress("trying mutants", 1, 0, 2)
    assert " trying mutants: 1 of 2 mutants, 0:00:00 so far" in terminal.getvalue()
    assert "mutgate:" not in terminal.getvalue()


def test_progress_goes_on_through_a_step_that_reports_only_its_start(capsys):
    seconds, said = itertools.count(step=100), ""
    with show_progress(clock=lambda: next(seconds)) as progress:
        progress("waiting", 0, 0, 0)
        for _ in range(600):
            if (said := said + capsys.readouterr().err).count("waiting") > 1:
                break
            time.sleep(0.1)
    assert said.count("waiting") > 1


def gate(shop, **stamps):
    """A baseline with ceilings of zero, by the stamp of each module."""
    entries = {f"src/shop/{name}.py": Entry(Lane.CPU, stamp, "here") for name, stamp in stamps.items()}
    save_baseline(shop.root, Baseline(tuple(entries), entries, skip=tuple(NoiseKind)))
    return shop.read("baselines/survivors.json")


@pytest.mark.parametrize(
    ("options", "summary"),
    [
        ([], "Nothing was measured: the stamp differs for 1 module."),
        (["--update", "--scope", "calc"], "baselines/survivors.json was left as it was."),
    ],
)
def test_a_changed_stamp_is_reported_without_running_a_test(mutgate, shop, options, summary):
    recorded = gate(shop, calc="old")
    shop.append("tests/test_calc.py", "raise SystemExit\n")
    record(shop)
    latest = shop.read(".mutgate/latest.json")
    result = mutgate("ratchet", "--format", "json", *options, expect=2)
    unchecked = [each for each in result.json()["findings"] if each["level"] == "unchecked"]
    assert [(each["rule"], each["path"]) for each in unchecked] == [("stamp", CALC)]
    assert (result.json()["summary"], result.err) == (summary, "")
    assert (shop.read("baselines/survivors.json"), shop.read(".mutgate/latest.json")) == (recorded, latest)


def test_the_ratchet_says_first_what_it_skips_and_labels_its_confirmation_and_slower_routes(shop):
    shop.write({"src/shop/rates.py": "RATE = 1\n"})
    shop.append("tests/test_calc.py", "import shop.rates\n")
    snapshot, shop.mutants = take_snapshot(shop.root), None
    gate(shop, calc="old", rates=stamp(snapshot.project.modules[0], Selection(), snapshot.project.config))
    result = shop.mutgate("ratchet", "--jobs", 1, expect=1)
    assert result.err.startswith("mutgate: the stamp differs for 1 module, so this cannot pass.")
    assert "mutgate: confirming new survivors with plain pytest: " in result.err
    assert f"{CALC}: unchecked [stamp]" in result.out
    assert "2 mutants took a slower route: it runs at import" in result.out
    assert "(src/shop/rates.py:1).\n    Each such mutant needs a new import." in result.out
    (measured,) = load_latest(shop.root).modules
    assert measured.path == "src/shop/rates.py"
    assert all(judgement.slower_because for _, judgement in measured.verdicts)


def test_a_scope_outside_the_gate_is_not_a_pass(mutgate, shop):
    gate(shop, __init__="old")
    assert "Nothing in the selection is gated" in mutgate("ratchet", "--scope", "calc", expect=2).err


def test_a_plan_needs_mutants_and_must_fit_a_github_matrix(shop):
    shop.write({"src/shop/table.py": f"TABLE = {list(range(300))}\n"})
    assert "at most 256 jobs" in shop.mutgate("plan", "--shards", 300, "--format", "github", expect=2).err
    assert (
        "has no mutants"
        in shop.mutgate("plan", "--shards", 2, "--scope", "src/shop/__init__.py", expect=2).err
    )


def test_time_can_run_out_before_the_mutants_are_made(shop):
    shop.write({"src/shop/table.py": f"TABLE = {list(range(20_000))}\n"})
    assert "before the mutants were made" in shop.mutgate("run", "--time-limit", 0.001, expect=2).err


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["floors", "r.json", "--allow-decrease", "why"], "goes with --update"),
        (["show", "3f", "--patch", "--explain"], "cannot be combined"),
        (["diff", "--accept", "3f", "why", "--", "-x"], "pytest arguments"),
    ],
)
def test_options_that_do_not_go_together_are_refused(shop, arguments, said):
    assert said in shop.mutgate(*arguments, expect=2).err
