"""Which modules a change can affect."""

from mutgate.workspace.snapshot import Snapshot


def affected_since(snapshot: Snapshot, ref: str) -> tuple[set[str], tuple[str, ...]]:
    """The modules' paths, and notes on why the set was widened."""
    snapshot.repository.merge_base(ref)
    return {module.path for module in snapshot.project.modules}, ("--since was widened to every module.",)
