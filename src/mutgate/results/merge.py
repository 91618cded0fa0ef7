"""One measurement from several result files."""

from collections.abc import Sequence

from mutgate.errors import CannotCheck
from mutgate.results.measurement import Measurement


def merge_results(results: Sequence[tuple[str, Measurement]], tree: str) -> Measurement:
    """Each result comes with its file's name."""
    for name, result in results:
        if result.tree != tree:
            raise CannotCheck(
                f"{name} was measured on another tree.", "Check out the same commit, or measure again."
            )
    if len(results) > 1:
        raise CannotCheck("Only one result file can be read.", "Measure everything in one run.")
    return results[0][1]
