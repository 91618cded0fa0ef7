"""What is measured. Every tool gets two workers."""

import ast
import json
import shutil
import statistics
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import asdict
from functools import cache
from pathlib import Path

from corpus import Project, git
from timing import Timing, timed
from traces import summarise_trace

_MUTGATE = (sys.executable, "-P", "-m", "mutgate")
_SURVIVORS = ("Survived", "NoCoverage")
_MUTMUT_SURVIVORS = (0, 5, 33)
_EDITS = 5
_IRRADIATE_SAMPLE = 300  # all of its mutants would take longer than the rest of the benchmark


def _trace(root: Path) -> Path:
    return root.with_name(f"{root.name}.trace")


def _mutgate(root: Path, python: object, *more: str, mutants: str = "stock") -> tuple[Timing, dict]:
    timing = timed(root, *_MUTGATE, "run", "--jobs", 2, "--mutants", mutants, "--python", python, *more)
    if timing.code:
        raise SystemExit(f"mutgate failed; see {root}.log")
    return timing, json.loads(subprocess.check_output([*_MUTGATE, "report", "--format", "json"], cwd=root))


def _judged(report: dict) -> list[dict]:
    return [
        each for file in report["files"].values() for each in file["mutants"] if each["status"] != "Ignored"
    ]


def _ids(report: dict) -> set[str]:
    return {each["id"] for each in _judged(report)}


def _summary(timing: Timing, report: dict) -> dict:
    verdicts = Counter(each["status"] for each in _judged(report))
    rate = round(verdicts.total() / timing.wall, 1)
    return {**asdict(timing), "verdicts": verdicts, "per_second": rate, "phases": report["config"]["seconds"]}


@cache
def _first_run(project: Project) -> tuple[Timing, dict]:
    """It is made once for all the comparisons, and leaves its cache for the reruns."""
    project.reset()
    shutil.rmtree(project.root / ".mutgate", ignore_errors=True)
    return _mutgate(project.root, project.python, "--trace", str(_trace(project.root)))


@cache
def _suite_seconds(project: Project) -> float:
    return timed(
        project.root, project.python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *project.entry.tests
    ).wall


def floor(project: Project) -> dict:
    run, suite = _first_run(project), _suite_seconds(project)
    return {**_summary(*run), **summarise_trace(_trace(project.root), ids=_ids(run[1]), suite_seconds=suite)}


def all_mutants(project: Project) -> dict:
    trace, suite = project.root.with_name(f"{project.root.name}.all"), _suite_seconds(project)
    run = _mutgate(project.root, project.python, "--no-cache", "--trace", str(trace), mutants="all")
    return {**_summary(*run), **summarise_trace(trace, ids=_ids(run[1]), suite_seconds=suite)}


def dozen(project: Project) -> dict:
    """A dozen mutants of the function that has the most, by id and with no cache."""
    by_function = defaultdict(list)
    for mutant in _judged(_first_run(project)[1]):
        by_function[mutant["description"].rpartition("__mutmut_")[0]].append(mutant["id"])
    ids = max(by_function.values(), key=len)[:12]
    suite = _suite_seconds(project)
    timing, _ = _mutgate(project.root, project.python, "--no-cache", *ids)
    return {"suite": suite, "wall": timing.wall, "suite_runs": round(timing.wall / suite, 2)}


def cold(project: Project) -> dict:
    project.reset()
    theirs = timed(project.root, project.python, "-m", "mutmut", "run", "--max-children", 2)
    metas = (json.loads(path.read_text()) for path in project.root.glob("mutants/**/*.meta"))
    codes = {name: code for meta in metas for name, code in meta["exit_code_by_key"].items()}
    ours, report = _first_run(project)
    if theirs.code:
        return {
            "mutmut": f"cannot run this project; see {project.root}.log",
            "mutgate": _summary(ours, report),
        }
    mutants = {each["description"]: each for each in _judged(report)}
    differing = [
        each["id"]
        for name, each in mutants.items()
        if (each["status"] in _SURVIVORS) != (codes.get(name) in _MUTMUT_SURVIVORS)
    ]
    verify = (
        subprocess.run([*_MUTGATE, "verify", *differing], cwd=project.root, capture_output=True)
        if differing
        else None
    )
    return {
        "mutmut": asdict(theirs),
        "mutgate": _summary(ours, report),
        "times_as_fast": round(theirs.wall / ours.wall, 2),
        "same_mutants": mutants.keys() == codes.keys(),
        "verdicts_that_differ": len(differing),
        "plain_pytest_agrees_with_mutgate": verify.returncode == 0 if verify else None,
    }


def peers(project: Project) -> dict:
    """Their mutants are not the same ones, so only the rates can be compared."""
    entry, tools = project.entry, project.python.parent
    target = entry.mutate or entry.package
    commands = {
        "irradiate": [
            *("run", target, "--workers", 2, "--report", "json", "--output", "irradiate.json"),
            *("--sample", _IRRADIATE_SAMPLE),
            *(["--ignore", entry.skip] if entry.skip else []),
            *(f"--pytest-args={argument}" for argument in entry.tests),
        ],
        "moonbuggy": [
            *("--jobs", 2, "--source", entry.package, "--include", target),
            *(["--exclude", entry.skip] if entry.skip else []),
            *(f"--pytest-arg={argument}" for argument in entry.tests),
        ],
    }
    results: dict[str, object] = {}
    for tool, arguments in commands.items():
        project.reset()
        if not (tools / tool).exists():
            results[tool] = "cannot be installed for this Python"
            continue
        timing = timed(project.root, tools / tool, *arguments)
        count = _peer_count(project.root)
        results[tool] = (
            {**asdict(timing), "mutants": count, "per_second": round(count / timing.wall, 1)}
            if count
            else "gave no verdict"
        )
    return {**results, "mutgate": _summary(*_first_run(project))}


def _peer_count(root: Path) -> int:
    if (report := root / "irradiate.json").exists():
        return len(_judged(json.loads(report.read_text())))
    lines = root / ".moonbuggy/results.jsonl"
    return len(lines.read_text().splitlines()) if lines.exists() else 0


def reruns(project: Project) -> dict:
    """The edited functions are spread evenly over those that have a killed mutant. The median is typical."""
    root = project.root
    first, _ = _first_run(project)
    project.reset()
    suite_seconds = _suite_seconds(project)
    unchanged, report = _mutgate(root, project.python)
    functions = [
        (root / path, node.body[-1])
        for path, file in sorted(report["files"].items())
        for node in ast.walk(ast.parse(file["source"]))
        if isinstance(node, ast.FunctionDef)
        and any(
            m["status"] == "Killed" and node.lineno < m["location"]["start"]["line"] <= node.end_lineno
            for m in file["mutants"]
        )
    ]
    edits = []
    for number in reversed(range(_EDITS)):
        path, last = functions[(2 * number + 1) * len(functions) // (2 * _EDITS)]
        lines = path.read_text().splitlines(keepends=True)
        lines[last.end_lineno - 1] = lines[last.end_lineno - 1].rstrip() + "; pass\n"
        path.write_text("".join(lines))
        timing, after = _mutgate(root, project.python)
        edits.append({"wall": timing.wall, "tried_again": len(_judged(after)) - after["config"]["reused"]})
    return {
        "first": first.wall,
        "suite": suite_seconds,
        "unchanged": unchanged.wall,
        "all_reused": report["config"]["reused"] == len(_judged(report)),
        "edits": edits,
        "median_edit": statistics.median(edit["wall"] for edit in edits),
    }


def scale(folder: Path, mutants: int) -> dict:
    small, large = (
        _summary(*_mutgate(_generate(folder, size), sys.executable)) for size in (mutants // 10, mutants)
    )
    return {"small": small, "large": large, "times_as_long": round(large["wall"] / small["wall"], 1)}


def _generate(folder: Path, mutants: int) -> Path:
    """Modules of 50 functions with 20 mutants each, and one test for each function."""
    root = folder / f"generated-{mutants}"
    shutil.rmtree(root, ignore_errors=True)
    (root / "src/made").mkdir(parents=True)
    (root / "tests").mkdir()
    terms = " + ".join(str(2**power) for power in range(10))
    for module in range(max(mutants // 1000, 1)):
        source = "".join(f"def f{n}(a):\n    return a + {terms}\n" for n in range(50))
        tests = "".join(f"def test_{n}():\n    assert m.f{n}({n}) == {n + 1023}\n" for n in range(50))
        (root / f"src/made/m{module}.py").write_text(source)
        (root / f"tests/test_m{module}.py").write_text(f"from made import m{module} as m\n{tests}")
    # The plugins installed beside mutgate are not this project's.
    (root / "pytest.ini").write_text("[pytest]\naddopts = --disable-plugin-autoload\n")
    git(root, "init", "-q")
    return root
