"""`mutgate check`, with each CI service's variables."""

import json
import shutil
import textwrap
from dataclasses import replace

import pytest
from projects import SHOP, Project

from mutgate.commands.check.services import find_occasion
from mutgate.workspace.repository import Repository

GUARD = """
    [tool.mutgate.guards.sum]
    claim = "It adds"
    target = "shop.calc:strong"
    stubs = ["return a"]
    tests = ["tests/test_calc.py::test_strong"]
"""
QUICK = ("--without", "diff", "--without", "stubs", "--without", "audit")
ZEROS = "0" * 40


def coverage_report(project):
    summary = {"covered_lines": 5, "num_statements": 6, "covered_branches": 0, "num_branches": 0}
    files = {f"src/shop/{name}.py": {"summary": summary} for name in ("calc", "__init__")}
    (path := project.scratch / "coverage.json").write_text(
        json.dumps({"meta": {"branch_coverage": True}, "files": files})
    )
    return path


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """It has adopted every gate."""
    project = Project.create(tmp_path_factory.mktemp("origin"))
    project.write(SHOP)
    project.append("pyproject.toml", f'[tool.mutgate]\nmutants = "stock"\n{textwrap.dedent(GUARD)}')
    for command in (["ratchet"], ["floors", coverage_report(project)], ["guard"], ["stubs"], ["audit"]):
        project.mutgate(*command, "--update")
    project.commit()
    return project


@pytest.fixture
def clone(origin, tmp_path):
    project = replace(origin, root=tmp_path / "clone", scratch=tmp_path, env={})
    origin.git("clone", "-q", origin.root, project.root)
    shutil.copytree(origin.root / ".mutgate", project.root / ".mutgate")
    project.git("switch", "-q", "--detach")
    return project


def github(project, kind, event, **variables):
    (path := project.scratch / "event.json").write_text(
        json.dumps({"repository": {"default_branch": "main"}, **event})
    )
    return {"GITHUB_EVENT_NAME": kind, "GITHUB_EVENT_PATH": str(path), **variables}


GITLAB = {"GITLAB_CI": "true", "CI_DEFAULT_BRANCH": "main"}
SERVICES = {
    "a pull request": lambda project, base: github(
        project, "pull_request", {"pull_request": {"base": {"sha": base}}}, GITHUB_BASE_REF="main"
    ),
    "a merge queue": lambda project, base: github(
        project, "merge_group", {"merge_group": {"base_sha": base}}
    ),
    "a push": lambda project, base: github(project, "push", {"before": base}, GITHUB_REF="refs/heads/main"),
    "a merge request": lambda _, base: {**GITLAB, "CI_MERGE_REQUEST_DIFF_BASE_SHA": base},
    "a merge request in a train": lambda _, base: {
        **GITLAB,
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": base,
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": "HEAD",
    },
    "a push on GitLab": lambda _, base: {**GITLAB, "CI_COMMIT_BRANCH": "main", "CI_COMMIT_BEFORE_SHA": base},
}


def check(project, *arguments, expect):
    arguments = ("--format", "json", "--coverage", coverage_report(project), *arguments)
    result = project.mutgate("check", *arguments, expect=expect).json()
    statuses = {gate: status for gate, status, _ in result["table"]["rows"]}
    failures = {(each["rule"], each["path"]) for each in result["findings"] if each["level"] == "failure"}
    return statuses, failures, result


def edit_json(project, name, change):
    change(document := json.loads(project.read(f"baselines/{name}.json")))
    project.write({f"baselines/{name}.json": json.dumps(document)})


def loosen_everything(project):
    edit_json(
        project, "survivors", lambda each: each["modules"]["src/shop/calc.py"]["ceilings"].update(survivors=9)
    )
    edit_json(project, "floors", lambda each: each["floors"].update(dict.fromkeys(each["floors"], 1)))
    edit_json(project, "guards", lambda each: each["guards"].clear())
    edit_json(
        project,
        "audit",
        lambda each: each["findings"]["stub"].update({"shop.calc:strong return a": {"reason": ""}}),
    )
    project.edit("pyproject.toml", textwrap.dedent(GUARD), "")


@pytest.mark.parametrize("service", SERVICES)
def test_loosening_or_deleting_any_baseline_is_red_with_each_service_and_in_a_shallow_clone(clone, service):
    base, paths = clone.git("rev-parse", "HEAD").strip(), clone.git("ls-files", "baselines").split()
    clone.env = SERVICES[service](clone, base)
    loosen_everything(clone)
    clone.commit()
    _, failures, result = check(clone, *QUICK, expect=1)
    assert failures == {("loosened", path) for path in paths}
    assert result["summary"].startswith(f"On {' '.join(service.split()[:3]).removesuffix(' on')}")

    clone.git("rm", "-rq", "baselines")
    clone.commit()
    clone.env.pop("CI_MERGE_REQUEST_DIFF_BASE_SHA" if "train" in service else "", None)
    for depth, code in ((3, 1), (1, 2)):
        shallow = replace(clone, root=clone.scratch / f"depth-{depth}")
        clone.git("clone", "-q", f"--depth={depth}", clone.root.as_uri(), shallow.root)
        _, failures, result = check(shallow, *QUICK, expect=code)
        assert failures == {("deleted", path) for path in paths if code == 1}
    assert "git fetch --unshallow" in result["findings"][0]["remedy"]


def test_the_default_branch_gets_every_gate_from_one_unedited_run_and_a_change_gets_diff(clone):
    clone.git("switch", "-q", "main")
    statuses, _, _ = check(clone, "--no-cache", "--trace", trace := clone.scratch / "trace", expect=0)
    assert statuses == dict.fromkeys(["baselines", "ratchet", "floors", "stubs", "guard", "audit"], "passed")
    assert trace.read_text().count('"phase": "running the unedited tests"') == 1

    clone.append("src/shop/calc.py", "def fee(amount):\n    return amount + 1\n")
    statuses, failures, result = check(clone, "main", "--without", "audit", expect=1)
    assert [statuses[each] for each in ("diff", "ratchet", "stubs", "audit")] == [
        "failed",
        "not run",
        "passed",
        "not run",
    ]
    assert ("new-survivor", "src/shop/calc.py") in failures
    assert {each["gate"] for each in result["findings"] if each["level"] == "failure"} == {"diff"}


def test_a_gate_that_lacks_its_input_is_not_checked(clone):
    edit_json(clone, "audit", lambda each: each["gates"].update({"in-no-lane": ["."]}))
    said = clone.mutgate("check", "--format", "markdown", "--without", "stubs", expect=2).out
    assert "not checked: floors, audit" in said.replace("Not", "not")
    assert "--coverage" in said
    assert "--junit" in said


def test_a_team_can_begin_without_blocking_but_a_later_change_cannot_excuse_itself(shop):
    shop.git("switch", "-qc", "topic")
    shop.append("src/shop/calc.py", "def fee(amount):\n    return amount\n")
    shop.append("pyproject.toml", "[tool.mutgate]\nblocking = false\n")
    said = shop.mutgate("check").out
    assert "check failed: On a branch. Failed: diff. Failures do not block" in said
    shop.edit("pyproject.toml", "false", "true")
    shop.git("commit", "-qm", "blocking", "pyproject.toml")
    shop.edit("pyproject.toml", "true", "false")
    shop.mutgate("check", "HEAD", expect=1)
    shop.edit("pyproject.toml", "false", "'no'")
    assert "true or false" in shop.mutgate("check", expect=2).err


@pytest.mark.parametrize(
    ("variables", "name", "bases"),
    [
        (("push", {"before": ZEROS}, {"GITHUB_REF": "refs/heads/main"}), "the default branch", ("HEAD",)),
        (("push", {"before": "abc"}, {"GITHUB_REF": "refs/heads/topic"}), "a branch", ("origin/main",)),
        (("push", {"before": "abc"}, {"GITHUB_REF": "refs/tags/v1"}), "the default branch", ("HEAD",)),
        (("schedule", {}, {"GITHUB_REF_NAME": "main"}), "the default branch", ("HEAD",)),
        (
            {**GITLAB, "CI_COMMIT_BRANCH": "topic", "CI_COMMIT_BEFORE_SHA": "abc"},
            "a branch",
            ("origin/main",),
        ),
        (
            {**GITLAB, "CI_COMMIT_BRANCH": "main", "CI_COMMIT_BEFORE_SHA": ZEROS},
            "the default branch",
            ("HEAD",),
        ),
        ({**GITLAB, "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "next"}, "a merge request", ("origin/next",)),
    ],
)
def test_other_occasions(shop, variables, name, bases):
    variables = variables if isinstance(variables, dict) else github(shop, *variables[:2], **variables[2])
    occasion = find_occasion(variables, Repository(shop.root))
    assert (occasion.name, occasion.bases, occasion.is_merged) == (name, bases, "default" in name)


def test_a_checkout_of_the_base_branch_is_not_taken_for_the_pull_request(shop):
    shop.env = github(
        shop, "pull_request_target", {"pull_request": {"head": {"sha": "1" * 40}}}, GITHUB_BASE_REF="main"
    )
    assert "the checkout is the base branch" in shop.mutgate("check", expect=2).out
