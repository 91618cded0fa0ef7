"""The working tree against a merge base."""

from dataclasses import dataclass

from mutgate.cache.inputs import is_output
from mutgate.errors import CannotCheck
from mutgate.workspace.repository import Repository
from mutgate.workspace.snapshot import Snapshot

_USUAL_BRANCHES = ("origin/main", "origin/master", "main", "master")


@dataclass(frozen=True)
class Change:
    snapshot: Snapshot
    ref: str
    base: str
    files: frozenset[str]  # from the top of the repository, new and deleted ones too

    @classmethod
    def since(cls, snapshot: Snapshot, ref: str) -> "Change":
        repository = snapshot.repository
        base = repository.merge_base(ref)
        # With --numstat, git compares the content of files that were only touched.
        options = ("-z", "--numstat", "--no-renames", "--no-relative", "--ignore-submodules=none")
        rows = repository.git("diff-index", *options, base, "--").split("\0")[:-1]
        new = snapshot.files.keys() & repository.list_files("--others", "--exclude-standard")
        # What one CI job leaves beside the project must not give it another plan than the next job's.
        kept = (path for path in new if snapshot.is_baseline(path) or not is_output(snapshot, path))
        return cls(snapshot, ref, base, frozenset({*(row.split("\t", 2)[2] for row in rows), *kept}))

    @property
    def own_files(self) -> list[str]:
        """Those inside the project, from its root."""
        prefix = self.snapshot.prefix
        return sorted(path.removeprefix(prefix) for path in self.files if path.startswith(prefix))

    def before(self, path: str) -> bytes | None:
        """`path` is from the project root. None if there was no such file."""
        return self.snapshot.repository.bytes_at(self.base, self.snapshot.project.root / path)

    def after(self, path: str) -> bytes | None:
        whole = self.snapshot.prefix + path
        return self.snapshot.read(whole) if whole in self.snapshot.files else None


def default_branch(repository: Repository) -> str | None:
    named = (repository.symbolic("refs/remotes/origin/HEAD") or "").removeprefix("refs/remotes/")
    return next((each for each in (named, *_USUAL_BRANCHES) if each and repository.commit(each)), None)


def default_ref(repository: Repository) -> str:
    """The default branch. On that branch the change is what origin lacks, or else the uncommitted work."""
    if not (ref := default_branch(repository)):
        remedy = "Name the branch that the change will join, as in `mutgate diff develop`. It needs a commit."
        raise CannotCheck("Found no default branch to compare with.", remedy)
    is_on_it = repository.symbolic("HEAD") == f"refs/heads/{ref.removeprefix('origin/')}"
    return "HEAD" if is_on_it and repository.commit(ref) == repository.commit("HEAD") else ref
