"""Puts what was observed around an edit into words."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest

from mutgate.commands.explain.differences import ABSENT, Difference
from mutgate.mutants.model import Mutant, Role
from mutgate.results.explanation import Answer, Explanation
from mutgate.wording import counted
from mutgate.worker.explain.messages import Observations, Sighting, Watched
from mutgate.worker.explain.observer import AT_IMPORT, RAISED, RETURNED
from mutgate.worker.node_id import NodeId

_LONGEST_VALUE, _LONGEST_CODE, _SHARED_CHARACTERS_SHOWN = 70, 70, 15
_MOST_EXAMPLES = 4


def describe(
    mutant: Mutant, unedited: Observations, differences: Sequence[Difference], tests: Sequence[str]
) -> Explanation:
    """`tests` begin with those that are otherwise the best to extend."""
    if not differences and (unseen := _unseen(unedited, 0)):
        return Explanation(Answer.UNKNOWN, (unseen,))
    if not differences:
        return Explanation(Answer.SAME, tuple(_never_differed(mutant, unedited)))
    order = {test: number for number, test in enumerate(tests)}

    def distance(difference: Difference) -> tuple[float, ...]:
        depth = float("inf") if difference.depth is None else difference.depth
        outwards = int(difference.key) if difference.depth is None else 0
        return (
            difference.test == AT_IMPORT,
            depth,
            difference.path is None,
            -outwards,
            order.get(difference.test, 0),
        )

    test = min(differences, key=distance).test
    own = [each for each in differences if each.test in (test, AT_IMPORT)]
    values = sorted((each for each in own if each.depth is None), key=lambda each: int(each.key))
    calls = sorted((each for each in own if each.depth is not None), key=distance)
    shown = [each for each in values if unedited.watched[int(each.key)].chain == 0][-1:] or values[:1]
    lines = [_said(each, unedited.watched) for each in dict.fromkeys([*shown, *calls[-1:], *calls[:1]])]
    extend = NodeId.of(test).function or None
    if calls:
        return Explanation(Answer.UNCHECKED, (*lines, "No assertion looks at that."), extend)
    lost = list(_where_lost(mutant, unedited, {each.key for each in differences}))
    if any(number is not None and unedited.watched[number].operators for number, _ in lost):
        return Explanation(Answer.SAME, (*lines, *(sentence for _, sentence in lost)), extend)
    advice = "Check the effect that it has elsewhere, or add a case in which it changes the result."
    return Explanation(Answer.UNCHECKED, (*lines, *(sentence for _, sentence in lost), advice), extend)


def _said(difference: Difference, watched: Sequence[Watched]) -> str:
    before, after = _shortened(difference.before, difference.after)
    path, key = difference.path, difference.key
    where = f"in {difference.test.partition('::')[2] or difference.test}" if difference.test else "at import"
    subject = _code(watched[int(key)].code) if difference.depth is None else f"`{key}`"
    if path is None:
        return f"{subject} ran {counted(int(before), 'time')}, and {after} with the edit, {where}."
    if difference.depth is None:
        said = f"In {subject}, `{path}` was {before}" if path else f"{subject} was {before}"
    elif path == RETURNED and ABSENT in (before, after):
        said, after = (
            (f"{subject} raised", f"returned {after}")
            if before == ABSENT
            else (f"{subject} returned {before}", "raised")
        )
    elif path in (RETURNED, RAISED):
        said = f"{subject} {'returned' if path == RETURNED else 'raised'} {before}"
    elif path.startswith((f"{RETURNED}.", f"{RETURNED}[")):
        said = f"In what {subject} returned, `{path.removeprefix(RETURNED)}` was {before}"
    elif path.startswith(f"{RAISED}."):
        said = f"In what {subject} raised, `{path.removeprefix(RAISED)}` was {before}"
    else:
        said = f"At the end of {subject}, `{path}` was {before}"
    return f"{said}, and {after} with the edit{'' if where.endswith(key) else f', {where}'}."


def _unseen(unedited: Observations, first: int) -> str:
    """Of the first expression from this one on that ran, if its values hold what cannot be compared."""
    for number, watched in list(enumerate(unedited.watched))[first:]:
        if sightings := _sightings(unedited, number):
            what = next((each for sighting in sightings for each in sighting.unseen), "")
            doubt = "so it is not known whether the edit changed it"
            return what and f"{_code(watched.code)} holds {what}. mutgate cannot compare that, {doubt}."
    return ""


def _never_differed(mutant: Mutant, unedited: Observations) -> Iterator[str]:
    seen = [
        number for number, each in enumerate(unedited.watched) if each.code and _sightings(unedited, number)
    ]
    # A call that gives None is there for its effect.
    if seen and any(each.operands or each.parts != {"": "None"} for each in _sightings(unedited, seen[0])):
        yield from _same(mutant, unedited, seen[0], "never differed")
    else:
        yield "The statement ran, but no function returned or left anything else with the edit."
        advice = (
            "its effect differs, and check that effect" if seen else "the code after it changes the result"
        )
        yield f"Try a case in which {advice}."


def _where_lost(
    mutant: Mutant, unedited: Observations, differed: set[str]
) -> Iterator[tuple[int | None, str]]:
    """The first expression outwards that is the same either way. A comparison says the most."""
    numbered = list(enumerate(unedited.watched))
    same = [
        number
        for number, each in numbered
        if each.code
        and _sightings(unedited, number)
        and not any(str(outer) in differed for outer, other in numbered[number:] if other.chain == each.chain)
    ]
    if same:
        number = min(same, key=lambda each: not unedited.watched[each].operators)
        if unseen := _unseen(unedited, number):
            yield None, unseen
            return
        yield from ((number, each) for each in _same(mutant, unedited, number, "was the same either way"))
    if mutant.function and not (same and unedited.watched[number].operators):
        yield (
            None,
            f"No difference was seen in what `{mutant.function.name}` returned or left in its arguments.",
        )


def _same(mutant: Mutant, unedited: Observations, number: int, how: str) -> Iterator[str]:
    watched, sightings = unedited.watched[number], _sightings(unedited, number)
    examples = list(dict.fromkeys(_example(each, watched) for each in sightings))
    more = f", and {len(examples) - _MOST_EXAMPLES} more" if examples[_MOST_EXAMPLES:] else ""
    is_cut = any(each[str(number)].is_cut for each in unedited.by_test.values() if str(number) in each)
    times = (
        f"in the first {len(sightings)} evaluations"
        if is_cut
        else f"in {counted(len(sightings), 'evaluation')}"
    )
    verb = "saw" if watched.operators else "gave"
    yield f"{_code(watched.code)} {how} {times}. It {verb} {'; '.join(examples[:_MOST_EXAMPLES])}{more}."
    if mutant.role is Role.BOUNDARY and watched.operators and watched.chain == 0:
        is_own_operator = mutant.operator == "operator" and number == 0
        equal = "the two sides of the edited operator" if watched.operators[1:] else "them"
        yield f"Try {equal} equal." if is_own_operator else "Try values on each side of the limit."
    elif {"and", "or"} & set(watched.operators):
        yield "Try a case in which just this part decides the outcome."
    elif mutant.operator == "if_expression":
        yield "Try a case that takes the other branch."
    elif watched.operators or how == "never differed":
        yield "Try an input for which the edit gives another value. If there is none, accept the mutant."


def _sightings(observations: Observations, number: int) -> list[Sighting]:
    key = str(number)
    return [each for test in observations.by_test.values() if key in test for each in test[key].seen]


def _example(sighting: Sighting, watched: Watched) -> str:
    if not sighting.operands:
        return _shortened(sighting.parts[""], "")[0]
    # `...` stands for an operand that was not evaluated.
    pairs = zip_longest(sighting.operands, watched.operators[: len(sighting.operands)], fillvalue="")
    unused = ["..."] if len(sighting.operands) <= len(watched.operators) else []
    return " ".join(filter(None, [*chain.from_iterable(pairs), *unused]))


def _code(code: str) -> str:
    if not code:
        return "The statement"
    return f"`{code if len(code) <= _LONGEST_CODE else f'{code[:_LONGEST_CODE]}...'}`"


def _shortened(before: str, after: str) -> tuple[str, str]:
    """Around the first character in which they differ."""
    is_long = max(len(before), len(after)) > _LONGEST_VALUE
    start = max(len(os.path.commonprefix([before, after])) - _SHARED_CHARACTERS_SHOWN, 0) if is_long else 0

    def cut(text: str) -> str:
        end = start + _LONGEST_VALUE
        return f"{'...' if start else ''}{text[start:end]}{'...' if text[end:] else ''}"

    return cut(before), cut(after)
