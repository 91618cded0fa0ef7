"""A run's temporary folder and its worktrees.

They are worktrees of a private repository that borrows the user's objects. So git works inside
them, yet nothing is registered in the user's repository, and a mutant that runs git cannot move
the user's refs.
"""

import contextlib
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from mutgate.workspace.repository import Repository, run_git
from mutgate.workspace.restore import remove_tree
from mutgate.workspace.snapshot import Snapshot

_PREFIX = "mutgate-"
_OWNED = "mutgate.lock"
_MEMORY = Path("/dev/shm")
_SPARE_MEMORY = 4 * 2**30


class Scratch:
    def __init__(self, folder: Path, snapshot: Snapshot) -> None:
        self.folder = folder
        self.snapshot = snapshot
        self.master = folder / "master"  # no test runs here: it is what worktrees are restored from
        self.worktrees: list[Path] = []
        self._git = folder / "git"
        self._lock = threading.Lock()
        snapshot.copy_to(self.master)
        self._start = self._mirror(snapshot.repository)

    def add_worktree(self) -> tuple[Path, Path]:
        """A new worker's folder, and the top of the worktree inside it."""
        with self._lock:
            home = self.folder / str(len(self.worktrees))
            top = home / "tree" / (self.snapshot.repository.top.name or "root")
            self.worktrees.append(top)
            run_git(self._git, "worktree", "add", "--detach", "--no-checkout", str(top), self._start)
        shutil.copytree(self.master, top, symlinks=True, dirs_exist_ok=True)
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
        # Tags give `git describe`, and so setuptools-scm, the same answer as in the checkout.
        tags = repository.git("for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags")
        if tags:
            (self.folder / "tags").write_bytes(os.fsencode(tags))
            with (self.folder / "tags").open("rb") as commands:
                run_git(self._git, "update-ref", "--stdin", stdin=commands)
        (self.folder / "index").write_bytes(os.fsencode(repository.git("ls-files", "--stage", "-z")))
        return repository.commit("HEAD") or self._empty_commit()

    def _empty_commit(self) -> str:
        with open(os.devnull, "rb") as nothing:
            tree = run_git(self._git, "mktree", stdin=nothing).strip()
        author = ("-c", "user.name=mutgate", "-c", "user.email=mutgate@example.invalid")
        return run_git(self._git, *author, "commit-tree", "--no-gpg-sign", "-m", "empty", tree).strip()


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
            remove_tree(folder)


def _fits_in_memory(snapshot: Snapshot) -> bool:
    """Tests that write files run much faster there. A folder that the user chose is kept to."""
    if "TMPDIR" in os.environ or not os.access(_MEMORY, os.W_OK):
        return False
    size = sum((snapshot.repository.top / path).lstat().st_size for path in snapshot.files)
    needed = _SPARE_MEMORY + size * ((os.cpu_count() or 1) + 1)
    return not os.statvfs(_MEMORY).f_flag & os.ST_NOEXEC and shutil.disk_usage(_MEMORY).free > needed


def remove_abandoned() -> None:
    """The folders of runs that were killed: their lock is there, and nobody holds it."""
    homes = (Path(tempfile.gettempdir()), _MEMORY)
    for lock in (lock for home in homes for lock in home.glob(f"{_PREFIX}*/{_OWNED}")):
        with contextlib.suppress(Timeout, OSError):
            if not lock.parent.is_symlink():
                with FileLock(lock, blocking=False):
                    remove_tree(lock.parent)
