"""A run's temporary folder and its worktrees.

They are worktrees of a private repository that borrows the user's objects. So git works inside
them, yet nothing is registered in the user's repository, and a mutant that runs git cannot move
the user's refs.
"""

import contextlib
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from mutgate.workspace.interpreter import WORKER_SOURCE
from mutgate.workspace.repository import Repository, run_git
from mutgate.workspace.restore import remove_tree
from mutgate.workspace.snapshot import Snapshot

_PREFIX = "mutgate-"
_REFS = ("refs/heads", "refs/remotes", "refs/tags")
_OWNED = "mutgate.lock"
_MEMORY = Path("/dev/shm")
_SPARE_MEMORY = 4 * 2**30
_LINKS = Path("/tmp")
# A socket's path may have 103 bytes on macOS, of which multiprocessing takes 32 below the temporary folder.
_LONGEST_HOME = 103 - 32 - len("/0")


class Scratch:
    def __init__(self, folder: Path, snapshot: Snapshot) -> None:
        self.folder = folder
        self.snapshot = snapshot
        self.master = folder / "master"  # no test runs here: it is what worktrees are restored from
        self.worktrees: list[Path] = []
        self._git = folder / "git"
        self.shared = (self._git, folder / "code")  # every worker writes to these
        self._lock = threading.Lock()
        snapshot.copy_to(self.master)
        self.lengths = {  # in lines, which only Python files need
            path: len((self.master / path).read_bytes().splitlines()) if path.endswith(".py") else 0
            for path in snapshot.files
            if path not in snapshot.links
        }
        # A copy, since mutgate's own worker code may be what is being mutated.
        self.worker_code = shutil.copytree(WORKER_SOURCE, folder / "mutgate_worker")
        (folder / "code").mkdir()
        self._start = self._mirror(snapshot.repository)
        self._branch = snapshot.repository.symbolic("HEAD") if snapshot.repository.commit("HEAD") else None

    def _run_git(self, *arguments: str, stdin: BinaryIO | None = None) -> str:
        """With --git-dir, since safe.bareRepository may forbid finding a bare repository from inside it."""
        return run_git(self.folder, f"--git-dir={self._git}", *arguments, stdin=stdin)

    def add_worktree(self) -> tuple[Path, Path]:
        """A new worker's folder, and the top of the worktree inside it."""
        with self._lock:
            home = self.folder / str(len(self.worktrees))
            top = home / "tree" / (self.snapshot.repository.top.name or "root")
            self.worktrees.append(top)
            self._run_git("worktree", "add", "--detach", "--no-checkout", str(top), self._start)
        if self._branch:
            run_git(top, "symbolic-ref", "HEAD", self._branch)
        _copy_contents(self.master, top)
        with (self.folder / "index").open("rb") as entries:
            run_git(top, "update-index", "-z", "--index-info", stdin=entries)
        return home, top

    def _mirror(self, repository: Repository) -> str:
        """Made by hand, since `git clone` would copy or fetch objects for a shallow or partial clone."""
        facts = repository.git("rev-parse", "--show-object-format", "--git-common-dir")
        object_format, common = facts.splitlines()
        source = repository.top / common
        run_git(self.folder, "init", "--bare", "--template=", f"--object-format={object_format}", "git")
        (self._git / "objects/info/alternates").write_bytes(os.fsencode(source / "objects") + b"\n")
        if (source / "shallow").exists():
            shutil.copy(source / "shallow", self._git)
        self._copy_refs_and_remotes(repository)
        (self.folder / "index").write_bytes(os.fsencode(repository.git("ls-files", "--stage", "-z")))
        return repository.commit("HEAD") or self._empty_commit()

    def _copy_refs_and_remotes(self, repository: Repository) -> None:
        """So that `git describe` and the like answer as in the checkout. Nothing can be pushed."""
        listed = repository.git("for-each-ref", "--format=%(objectname) %(refname) %(symref)", *_REFS)
        refs = [line.split(" ") for line in listed.splitlines()]
        # One file, since a busy repository has thousands of refs.
        packed = "".join(f"{name} {ref}\n" for name, ref, target in refs if not target)
        (self._git / "packed-refs").write_bytes(os.fsencode(packed))
        for _, ref, target in (each for each in refs if each[2]):
            self._run_git("symbolic-ref", ref, target)
        settings = (
            each.partition("\n") for each in repository.git("config", "--local", "--list", "-z").split("\0")
        )
        branch = (repository.symbolic("HEAD") or "").removeprefix("refs/heads/")
        for key, _, value in settings:
            is_remote = key.startswith("remote.") and key.endswith((".url", ".fetch"))
            if is_remote or key in (
                "user.name",
                "user.email",
                f"branch.{branch}.remote",
                f"branch.{branch}.merge",
            ):
                self._run_git("config", "--add", key, value)
            if is_remote and key.endswith(".url"):
                self._run_git("config", f"{key.removesuffix('url')}pushurl", os.devnull)

    def _empty_commit(self) -> str:
        with open(os.devnull, "rb") as nothing:
            tree = self._run_git("mktree", stdin=nothing).strip()
        author = ("-c", "user.name=mutgate", "-c", "user.email=mutgate@example.invalid")
        return self._run_git(*author, "commit-tree", "--no-gpg-sign", "-m", "empty", tree).strip()


@contextlib.contextmanager
def open_scratch(snapshot: Snapshot, *, keep: bool = False) -> Iterator[Scratch]:
    remove_abandoned()
    folder = Path(
        tempfile.mkdtemp(prefix=_PREFIX, dir=_MEMORY if _fits_in_memory(snapshot) else None)
    ).resolve()
    try:
        # Locked before it bears the name that other runs look for.
        with FileLock(folder / "new.lock"):
            os.link(folder / "new.lock", folder / _OWNED)
            yield Scratch(folder, snapshot)
    finally:
        if keep:
            (folder / _OWNED).unlink(missing_ok=True)
        else:
            _remove(folder)


def _copy_contents(source: Path, target: Path) -> None:
    """By another process, since each system call of this one would wait for its other threads."""
    done = subprocess.run(["cp", "-RPp", f"{source}/.", target], capture_output=True)
    if done.returncode:
        raise OSError(os.fsdecode(done.stderr).partition("\n")[0])


def _fits_in_memory(snapshot: Snapshot) -> bool:
    """Tests that write files run much faster there. A folder that the user chose is kept to."""
    if "TMPDIR" in os.environ or not os.access(_MEMORY, os.W_OK):
        return False
    size = sum(os.lstat(f"{snapshot.repository.top}/{path}").st_size for path in snapshot.files)
    needed = _SPARE_MEMORY + size * ((os.cpu_count() or 1) + 1)
    return not os.statvfs(_MEMORY).f_flag & os.ST_NOEXEC and shutil.disk_usage(_MEMORY).free > needed


def remove_abandoned() -> None:
    """The folders of runs that were killed: their lock is there, and nobody holds it."""
    homes = (Path(tempfile.gettempdir()), _MEMORY)
    for lock in (lock for home in homes for lock in home.glob(f"{_PREFIX}*/{_OWNED}")):
        with contextlib.suppress(Timeout, OSError):
            if not lock.parent.is_symlink():
                with FileLock(lock, blocking=False):
                    _remove(lock.parent)


def short_path_to(home: Path) -> Path:
    """A link to a worker's folder, if a socket inside it would otherwise have too long a path."""
    if len(os.fsencode(home)) <= _LONGEST_HOME or not os.access(_LINKS, os.W_OK):
        return home
    link = _LINKS / f"{home.parent.name}-{home.name}"
    link.symlink_to(home)
    return link


def _remove(folder: Path) -> None:
    remove_tree(folder)
    for link in filter(Path.is_symlink, _LINKS.glob(f"{folder.name}-*")):
        link.unlink(missing_ok=True)
