"""Under pre-commit's push hook, the change is what is being pushed, whatever is checked out."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mutgate.selection.change import Change, default_branch, default_ref
from mutgate.workspace.interpreter import choose_python
from mutgate.workspace.repository import GitFailed, Repository, run_git
from mutgate.workspace.snapshot import Snapshot, take_snapshot


@contextlib.contextmanager
def change_to_judge(snapshot: Snapshot, ref: str | None, python: str | None) -> Iterator[Change]:
    repository = snapshot.repository
    if not (pushed := pushed_commit(repository)):
        yield Change.since(snapshot, ref or default_ref(repository))
        return
    ref = ref or base_of_push(repository, pushed) or default_ref(repository)
    with as_committed(snapshot, pushed, python) as committed:
        yield replace(Change.since(committed, repository.merge_base(ref, pushed)), ref=ref)


def pushed_commit(repository: Repository) -> str | None:
    named = os.environ.get("PRE_COMMIT_TO_REF")
    return repository.commit(named) if named else None


def base_of_push(repository: Repository, pushed: str) -> str | None:
    """What the remote has already, unless the push also brings in the default branch's own commits."""
    had = repository.commit(os.environ.get("PRE_COMMIT_FROM_REF") or "-")
    default = default_branch(repository)
    if not default or (had and "/" not in default and repository.commit(default) == pushed):
        return had
    with contextlib.suppress(GitFailed):  # git says no by failing
        if had:
            fork = repository.git("merge-base", pushed, default).strip()
            repository.git("merge-base", "--is-ancestor", fork, had)
            return had
    return default


@contextlib.contextmanager
def as_committed(snapshot: Snapshot, commit: str, python: str | None) -> Iterator[Snapshot]:
    """The snapshot itself if it is of that commit, and else that of a clone."""
    repository = snapshot.repository
    has_new_code = any(path.endswith(".py") for path in snapshot.untracked - snapshot.ignored)
    if not (
        has_new_code
        or repository.git("diff-index", "--numstat", commit, "--")
        or repository.commit("HEAD") != commit
    ):
        yield snapshot
    else:
        with checked_out(snapshot, commit, python) as clone:
            yield clone


@contextlib.contextmanager
def checked_out(snapshot: Snapshot, commit: str, python: str | None) -> Iterator[Snapshot]:
    """Of a clone that borrows the repository's objects, and has its generated files and its interpreter."""
    repository, root = snapshot.repository, snapshot.project.root
    with tempfile.TemporaryDirectory(prefix="mutgate-commit-") as folder:
        top = Path(folder).resolve() / repository.top.name
        run_git(repository.top, "clone", "--quiet", "--shared", "--no-checkout", "--template=", ".", str(top))
        run_git(top, "checkout", "--quiet", "--detach", commit)
        tracked = set(repository.list_files("--cached"))
        for path in snapshot.ignored | (snapshot.files.keys() - tracked - snapshot.untracked):
            if not os.path.lexists(top / path):  # generated files, and those of submodules
                (top / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(repository.top / path, top / path, follow_symlinks=False)
        clone = take_snapshot(top / snapshot.prefix)
        modules = tuple(
            replace(each, suite=replace(each.suite, python=choose_python(each.suite.python or python, root)))
            for each in clone.project.modules
        )
        yield replace(clone, project=replace(clone.project, modules=modules))
