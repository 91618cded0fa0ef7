"""The code that was written together with some tests. A regression test is there to keep it as it is."""

import contextlib
import difflib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from mutgate.errors import Unreadable
from mutgate.selection.change import Change
from mutgate.workspace.repository import GitFailed
from mutgate.workspace.syntax import Parse

_MOST_COMMITS = 3
_MOST_LINES = 150  # that a commit changes in one module; a larger change is no fix
_CONTEXT = 1


@dataclass(frozen=True)
class _Redone(Change):
    """Earlier commits as if they were made now, to files that the real change leaves alone."""

    without: Mapping[str, bytes]

    def before(self, path: str) -> bytes | None:
        return self.without[path]


def written_with(
    change: Change, tests: Mapping[str, Sequence[range]], modules: Collection[str], parse: Parse
) -> Change:
    """`tests` are lines at the merge base, by path. It holds what is left of their commits in `modules`."""
    repository, root, prefix = (
        change.snapshot.repository,
        change.snapshot.project.root,
        change.snapshot.prefix,
    )
    without: dict[str, bytes] = {}
    for commit in _commits_of(change, tests):
        listed = repository.git("diff-tree", "-r", "-z", "--numstat", "--no-renames", f"{commit}^", commit)
        for added, removed, name in (row.split("\t", 2) for row in listed.split("\0")[:-1]):
            path = name.removeprefix(prefix)
            if path in modules and name not in change.files and int(added) + int(removed) <= _MOST_LINES:
                old, new = (repository.bytes_at(each, root / path) or b"" for each in (f"{commit}^", commit))
                reverted = _reverted(without.get(path) or change.after(path) or b"", old, new)
                with contextlib.suppress(Unreadable):  # later commits have changed some of its hunks
                    parse(path, reverted)
                    without[path] = reverted
    without = {path: text for path, text in without.items() if text != change.after(path)}
    return _Redone(
        change.snapshot, change.ref, change.base, frozenset(prefix + each for each in without), without
    )


def _commits_of(change: Change, tests: Mapping[str, Sequence[range]]) -> list[str]:
    """Those that wrote most of the lines. A line that the change removes counts for more."""
    repository, weights = change.snapshot.repository, Counter[str]()
    if "promisor=true" in repository.git("config", "--local", "--list"):  # git would download the history
        return []
    for path, spans in tests.items():
        kept = {each.strip() for each in (change.after(path) or b"").decode(errors="replace").splitlines()}
        for commit, text in _blame(change, path, spans):
            weights[commit] += 1 if text.strip() in kept else _MOST_LINES
    return [commit for commit, _ in weights.most_common(_MOST_COMMITS)]


def _blame(change: Change, path: str, spans: Sequence[range]) -> Iterator[tuple[str, str]]:
    """Without the first commit of the history, which has no parent."""
    limits = (f"-L{each[0]},{each[-1]}" for each in spans)
    with contextlib.suppress(GitFailed):  # history only ranks the mutants and adds a few
        rows = change.snapshot.repository.git(
            "blame",
            "-ls",
            "-w",
            "--ignore-revs-file=",
            *limits,
            change.base,
            "--",
            change.snapshot.prefix + path,
        )
        for row in rows.split("\n")[:-1]:
            if not row.startswith("^"):
                yield row.partition(" ")[0], row.partition(") ")[2]


def _reverted(present: bytes, old: bytes, new: bytes) -> bytes:
    """With each of the commit's hunks undone that still stands as it was written."""
    before, after = old.splitlines(), new.splitlines()
    newline = b"\r\n" if b"\r\n" in present else b"\n"
    for hunk in difflib.SequenceMatcher(None, before, after, autojunk=False).get_grouped_opcodes(_CONTEXT):
        was, now = (
            newline.join(before[hunk[0][1] : hunk[-1][2]]),
            newline.join(after[hunk[0][3] : hunk[-1][4]]),
        )
        if now and present.count(now) == 1:
            present = present.replace(now, was)
    return present
