"""Names new survivors while the run goes on."""

from collections.abc import Callable, Collection

from mutgate.gates.mutants import describe
from mutgate.mutants.model import Mutant, content_part
from mutgate.results.verdict import SURVIVORS, Judgement

_MOST_ANNOUNCED = 20


def announcer(
    say: Callable[[str], None], known: Collection[str] = (), how: str = "new"
) -> Callable[[Mutant, Judgement], None]:
    """It names one for each gap, and none of the `known` ids, wherever their code has moved."""
    contents, gaps = set(map(content_part, known)), set[object]()

    def announce(mutant: Mutant, judgement: Judgement) -> None:
        gap = (mutant.path, mutant.gap if judgement.route else mutant.function)
        is_new = (
            judgement.verdict in SURVIVORS and content_part(mutant.id) not in contents and gap not in gaps
        )
        if is_new and len(gaps) < _MOST_ANNOUNCED:
            gaps.add(gap)
            say(f"{how}: {mutant.path}:{mutant.line}: {describe(mutant, judgement)}")

    return announce
