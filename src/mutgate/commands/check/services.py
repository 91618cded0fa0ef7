"""What a CI service's variables say is being checked, and against what."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from mutgate.errors import CannotCheck
from mutgate.files import read_json
from mutgate.project.tables import Table
from mutgate.selection.change import default_branch
from mutgate.workspace.repository import GitFailed, Repository


@dataclass(frozen=True)
class Occasion:
    name: str
    is_merged: bool  # the commits are on the default branch already
    bases: tuple[str, ...] = ()  # the first that git knows is used; with none, the usual one is

    def base(self, repository: Repository) -> str | None:
        """An unknown one is returned too, since what cannot be compared must not pass."""
        return next(filter(repository.commit, self.bases), self.bases[0] if self.bases else None)


def find_occasion(variables: Mapping[str, str], repository: Repository) -> Occasion:
    if variables.get("GITHUB_EVENT_NAME"):
        return _on_github(variables, repository)
    if variables.get("GITLAB_CI") or variables.get("CI_PIPELINE_SOURCE"):
        return _on_gitlab(variables)
    default = (default_branch(repository) or "").removeprefix("origin/")
    if repository.symbolic("HEAD") == f"refs/heads/{default}" and not variables.get("PRE_COMMIT_TO_REF"):
        return Occasion("the default branch", True)
    return Occasion("a branch", False)


def _on_github(variables: Mapping[str, str], repository: Repository) -> Occasion:
    kind, path = variables["GITHUB_EVENT_NAME"], variables.get("GITHUB_EVENT_PATH")
    event = Table("the event", read_json(Path(path), "Check GITHUB_EVENT_PATH.") if path else {})
    if kind == "pull_request_target":
        _require_checked_out(event.table("pull_request", "head").text("sha"), repository)
    if kind.startswith("pull_request"):
        recorded = event.table("pull_request", "base").text("sha")
        return Occasion("a pull request", False, _known(_remote(variables.get("GITHUB_BASE_REF")), recorded))
    if kind == "merge_group":
        return Occasion("a merge queue", False, _known(event.table("merge_group").text("base_sha")))
    default = event.table("repository").text("default_branch") or (
        default_branch(repository) or ""
    ).removeprefix("origin/")
    ref = variables.get("GITHUB_REF") or f"refs/heads/{variables.get('GITHUB_REF_NAME', default)}"
    if ref.startswith("refs/heads/") and ref != f"refs/heads/{default}":
        return Occasion("a branch", False, _known(_remote(default)))
    return _merged(event.text("before") if kind == "push" and not ref.startswith("refs/tags/") else None)


def _on_gitlab(variables: Mapping[str, str]) -> Occasion:
    def of_request(name: str) -> str | None:
        return variables.get(f"CI_MERGE_REQUEST_{name}")

    # The first is set only where the pipeline runs on the merged result, as in a merge train.
    if bases := _known(
        of_request("TARGET_BRANCH_SHA"),
        of_request("DIFF_BASE_SHA"),
        _remote(of_request("TARGET_BRANCH_NAME")),
    ):
        return Occasion("a merge request", False, bases)
    default = variables.get("CI_DEFAULT_BRANCH")
    if variables.get("CI_COMMIT_BRANCH", default) != default:
        return Occasion("a branch", False, _known(_remote(default)))
    return _merged(variables.get("CI_COMMIT_BEFORE_SHA"))


def _merged(before: str | None) -> Occasion:
    if bases := _known(before):
        return Occasion("a push to the default branch", True, bases)
    return Occasion("the default branch", True, ("HEAD",))


def _remote(branch: str | None) -> str | None:
    return f"origin/{branch}" if branch else None


def _known(*refs: str | None) -> tuple[str, ...]:
    """Both services write zeros for a commit that does not exist."""
    return tuple(each for each in refs if each and each.strip("0"))


def _require_checked_out(commit: str | None, repository: Repository) -> None:
    try:
        repository.git("merge-base", "--is-ancestor", repository.commit(commit or "-") or "-", "HEAD")
    except GitFailed as error:
        cause = "Under pull_request_target the checkout is the base branch, and not the change."
        raise CannotCheck(cause, "Run on pull_request.") from error
