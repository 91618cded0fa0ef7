"""The steps of `mutgate init`."""

import os
import shlex
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from mutgate.commands.gpu_hints import gpu_hints
from mutgate.commands.init.django import set_up
from mutgate.commands.init.install import choose_install
from mutgate.commands.init.settings import gpu_markers, needed_settings, with_settings
from mutgate.commands.init.workflow import VARIABLE, Workflow, own_origin
from mutgate.errors import CannotCheck
from mutgate.files import write_text
from mutgate.gates.findings import Finding, GateResult, Level, Table
from mutgate.gates.naming import some
from mutgate.gates.ratchet.baseline import PATH
from mutgate.project import django
from mutgate.project.config import Lane, NoiseKind, load_config
from mutgate.project.layout import find_root
from mutgate.project.model import Project, load_project
from mutgate.project.tables import read_toml
from mutgate.selection.change import default_branch
from mutgate.wording import counted
from mutgate.workspace.interpreter import Interpreter, choose_python, describe_python
from mutgate.workspace.inventory import list_files
from mutgate.workspace.repository import Repository

_NOW_IN_GPU_LANE = "It is now in the gpu lane. Take that out of pyproject.toml if its tests need no device."


def run_init(start: Path, python: str | None) -> GateResult:
    top, root = Repository.containing(start).top, find_root(start.resolve())
    interpreter, site = describe_python(choose_python(python, root)), django.find(root)
    # An error in the project's settings must come before any file is written.
    load_project(root, load_config(root), list_files(root))
    of_django = list(set_up(root, site, list_files(root))) if site else []
    files = list_files(root)
    project = load_project(root, load_config(root), files)
    pyproject = read_toml(root / "pyproject.toml")
    tests = sorted(filter(project.layout.naming.is_file, project.layout.tests))
    markers = gpu_markers((root / path).read_bytes() for path in project.layout.tests)
    hints = gpu_hints(project, project.modules)
    # Other lanes or markers would change the counts that a baseline holds.
    is_set_up = "mutgate" in pyproject.table("tool").values or (root / PATH).exists()
    settings = {} if is_set_up else needed_settings(markers, hints)
    workflow = Workflow(
        folder=root.relative_to(top).as_posix(),
        python=interpreter.version[:2],
        install=choose_install(top, root, files, ("pytest-django",) * bool(site)),
        coverage=_coverage_arguments(project, project.config.gpu_marker or " or ".join(markers)),
        has_gpu_lane="scopes" in settings or any(module.suite.lane is Lane.GPU for module in project.modules),
        origin=own_origin(),
        branch=_default_branch(Repository(top)),
    )
    folders = sorted({path.split("/")[0] for path in tests})
    test_files = f"{some(folders)} ({counted(len(tests), 'file')})"
    found = (
        ("sources", f"{some(project.layout.sources)} ({counted(len(project.modules), 'module')})"),
        ("tests", test_files if tests else "none that pytest's python_files names"),
        ("interpreter", f"{interpreter.path} ({interpreter.label})"),
        *([("Django settings", site.settings)] if site else ()),
        ("likely GPU modules", some(list(hints)) or "none"),
    )
    findings = [
        *of_django,
        *(
            replace(hint, remedy=_NOW_IN_GPU_LANE) if "scopes" in settings else hint
            for hint in hints.values()
        ),
        _write_settings(root / "pyproject.toml", settings),
        _propose_kinds(project),
        *_write_workflow(top, workflow),
    ]
    if interpreter.path == sys.executable and not python:
        message = "The tests would run in mutgate's own environment."
        findings.append(
            Finding("interpreter", Level.NOTE, message, remedy="If the project has another, give --python.")
        )
    if missing := [
        each for each in ("pytest", *["pytest-django"] * bool(site)) if not _has(interpreter, each)
    ]:
        remedy = shlex.join([interpreter.path, "-m", "pip", "install", *missing])
        findings.append(
            Finding(
                "install",
                Level.WARNING,
                f"The tests need {' and '.join(missing)}. Install with:",
                remedy=remedy,
            )
        )
    findings.append(_next_steps(workflow, interpreter, python))
    return GateResult(
        "init",
        "Commit these files, and any baselines that you record.",
        tuple(findings),
        Table(("what", "found"), found),
    )


def _has(interpreter: Interpreter, name: str) -> bool:
    return name in interpreter.importable or interpreter.has(name)


def _default_branch(repository: Repository) -> str:
    ref = default_branch(repository) or repository.symbolic("HEAD") or "main"
    return ref.removeprefix("origin/").removeprefix("refs/heads/")


def _coverage_arguments(project: Project, gpu_marker: str) -> tuple[str, ...]:
    # coverage.py measures folders, not single files.
    folders = dict.fromkeys(
        os.path.dirname(each) or "." if each.endswith(".py") else each for each in project.layout.sources
    )
    return (
        *project.config.tests,
        *(("-m", f"not ({gpu_marker})") if gpu_marker else ()),
        *(f"--cov={folder}" for folder in folders),
        *("--cov-branch", "--cov-report=json:coverage.json"),
    )


def _write_settings(path: Path, settings: dict[str, Any]) -> Finding:
    if not settings:
        return Finding("configuration", Level.NOTE, "No configuration needs to be added.")
    before = path.read_bytes() if path.exists() else b""
    after, table = with_settings(before.decode(), settings), with_settings("", settings)
    try:
        tomllib.loads(after.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:  # `tool` is an inline table
        raise CannotCheck(
            f"Cannot add a table to {path}: {error}.", "Add the lines above yourself.", table
        ) from error
    write_text(path, after)
    return Finding("configuration", Level.NOTE, "Added:", path.name, detail=table)


def _propose_kinds(project: Project) -> Finding:
    in_force, setting = (
        project.config.filters.skip,
        with_settings("", {"skip": [kind.value for kind in NoiseKind]}),
    )
    if in_force:
        message = (
            f"Mutants of these kinds are skipped as noise: {', '.join(in_force)}."
            " `mutgate report --skipped` lists them, and the skip key chooses others."
        )
        return Finding("skip", Level.NOTE, message)
    message = "No noise is skipped, so messages, logging and generated migrations can fail the gate."
    remedy = "To skip them, set this in pyproject.toml and run `mutgate ratchet --restamp`."
    return Finding("skip", Level.NOTE, message, remedy=remedy, detail=setting)


def _write_workflow(top: Path, workflow: Workflow) -> Iterator[Finding]:
    if os.path.lexists(top / workflow.path):
        yield Finding("workflow", Level.NOTE, f"{workflow.path} exists, and was left as it is.")
        return
    write_text(top / workflow.path, workflow.text())
    command = workflow.install.tool or ("pip", "install", *workflow.install.pip)
    remedy = f"Check its guess at what the tests need: {shlex.join(command)}"
    yield Finding("workflow", Level.NOTE, f"Wrote {workflow.path}.", remedy=remedy)
    if not workflow.origin:
        message = "mutgate was not installed from a git URL that CI could use as it is."
        remedy = f"In {workflow.path}, set {VARIABLE} to mutgate's git+https URL or ./path."
        yield Finding("workflow", Level.WARNING, message, remedy=remedy)


def _next_steps(workflow: Workflow, interpreter: Interpreter, python: str | None) -> Finding:
    options = [
        *(("--lane", "cpu") if workflow.has_gpu_lane else ()),
        *(("--python", python) if python else ()),
    ]
    commands = (
        ("mutgate", "ratchet", "--update", *options),
        (interpreter.path, "-m", "pytest", *workflow.coverage),
        ("mutgate", "floors", "coverage.json", "--update"),
    )
    missing = "" if interpreter.has("pytest-cov") else ", so install it there first"
    message = (
        "Next, run `mutgate diff`. The workflow checks the ratchet and the floors once you record them."
        f" The floors need pytest-cov in the project's environment{missing}:"
    )
    return Finding("next", Level.NOTE, message, remedy="\n".join(map(shlex.join, commands)))
