"""The user's git repository, which is only ever read. The one importer of GitPython."""

import os
import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import BinaryIO

from mutgate.errors import CannotCheck

# Without this, GitPython raises at import when there is no git, before we can say so.
os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
import git

_QUIET = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false", "-c", "gc.auto=0")


class GitFailed(CannotCheck):
    pass


@cache
def forget_hook_variables() -> None:
    """Under a git hook these point every git command, a test's too, at the user's own index."""
    for name in _execute(Path.cwd(), ("rev-parse", "--local-env-vars")).decode().split():
        if not name.startswith("GIT_CONFIG"):  # settings, such as safe.directory, hold in every repository
            os.environ.pop(name, None)


def run_git(folder: Path, *arguments: str, stdin: BinaryIO | None = None) -> str:
    forget_hook_variables()
    return os.fsdecode(_execute(folder, arguments, stdin))


def _execute(folder: Path, arguments: tuple[str, ...], stdin: BinaryIO | None = None) -> bytes:
    # The command wrapper only: GitPython's object layer fails on index v4, SHA-256 and an unborn HEAD.
    try:
        output = git.Git(folder).execute(
            ["git", *_QUIET, *arguments],
            istream=stdin,
            stdout_as_string=False,
            strip_newline_in_stdout=False,
            env={"GIT_OPTIONAL_LOCKS": "0"},
        )
    except git.GitCommandNotFound as error:
        raise CannotCheck("Cannot run git.", "Install it and put it on PATH.") from error
    except git.GitCommandError as error:
        said = error.stderr.strip().removeprefix("stderr: '").removesuffix("'")
        raise GitFailed(f"`git {arguments[0]}` failed in {folder}.", "Mend what git says.", said) from error
    return output


@dataclass(frozen=True)
class Repository:
    top: Path

    @classmethod
    def containing(cls, folder: Path) -> "Repository":
        try:
            return cls(Path(run_git(folder, "rev-parse", "--show-toplevel").removesuffix("\n")).resolve())
        except GitFailed as error:
            cause = f"{folder} is not in a git repository that can be read."
            raise CannotCheck(
                cause, "Run mutgate in a checkout, or `git init` here.", error.detail
            ) from error

    def git(self, *arguments: str) -> str:
        return run_git(self.top, *arguments)

    def list_files(self, *options: str) -> list[str]:
        return self.git("ls-files", "-z", *options).split("\0")[:-1]

    def commit(self, ref: str) -> str | None:
        try:
            return self.git("rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}").strip()
        except GitFailed:
            return None

    def symbolic(self, name: str) -> str | None:
        """The full name of the ref that this one points to, if it points to one."""
        try:
            return self.git("symbolic-ref", name).strip()
        except GitFailed:
            return None

    def merge_base(self, ref: str, head: str = "HEAD") -> str:
        commit = self.commit(ref)
        if commit:
            try:
                return self.git("merge-base", head, commit).strip()
            except GitFailed:
                pass
        remotes = self.git("remote").split()
        remote = next((name for name in remotes if ref.startswith(f"{name}/")), "origin")
        shallow = self.git("rev-parse", "--is-shallow-repository").strip() == "true"
        branches = shlex.quote(f"+refs/heads/*:refs/remotes/{remote}/*")
        fetch = f"git fetch {'--unshallow ' if shallow else ''}{shlex.quote(remote)} {branches}"
        cause = f"HEAD has no merge base with {ref!r}" if commit else f"git does not know {ref!r}"
        raise CannotCheck(
            f"{cause}{' in this shallow clone' if shallow else ''}.",
            f"Check the name, or fetch the history: {fetch}",
        )

    def bytes_at(self, commit: str, file: Path) -> bytes | None:
        """The file as it was in that commit, or None if it was not there."""
        entry = self.git("--literal-pathspecs", "ls-tree", "-z", commit, "--", str(file))
        return _execute(self.top, ("cat-file", "blob", entry.split()[2])) if entry else None

    def text_at_merge_base(self, ref: str, root: Path, name: str) -> str | None:
        """Of a file of the project at `root`, wherever that project was then."""
        base = self.merge_base(ref)
        content = self.bytes_at(base, root / name)
        if content is None and (earlier := self._earlier_root(base, root, name)):
            content = self.bytes_at(base, earlier / name)
        return None if content is None else content.decode("utf-8-sig", errors="replace")

    def _earlier_root(self, commit: str, root: Path, name: str) -> Path | None:
        """Among the folders that had the file, the one from which most files have moved to `root`."""
        paths = self.git("ls-tree", "-rz", "--name-only", commit).split("\0")[:-1]
        gone = [path for path in paths if not os.path.lexists(self.top / path)]
        moved = {
            prefix: sum(
                path.startswith(prefix) and (root / path.removeprefix(prefix)).exists() for path in gone
            )
            for prefix in (path.removesuffix(name) for path in paths if f"/{path}".endswith(f"/{name}"))
        }
        return self.top / max(moved, key=moved.__getitem__) if any(moved.values()) else None

    def changed_since(self, commit: str) -> set[str]:
        """Paths from the top that differ in the working tree, new and deleted files included."""
        options = ("-z", "--name-only", "--no-renames", "--no-relative", "--ignore-submodules=none")
        # Unlike `git diff`, this never refreshes the index. It also lists files that were only touched.
        changed = self.git("diff-index", *options, commit, "--").split("\0")[:-1]
        return {*changed, *self.list_files("--others", "--exclude-standard")}
