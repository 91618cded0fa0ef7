"""The accepted mutants: which present mutant each entry is for, and which entries have gone stale."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from mutgate.gates.accepted import EQUIVALENT, Key, Reasons
from mutgate.mutants.model import UNDO, Mutant, content_part, path_part
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import DETECTED, NOT_MEASURED, ON_RECORD, SURVIVORS, Verdict

_SURVIVOR, _NOT_PINNED = "new-survivor", "not-pinned"
_ACCEPTABLE = (*SURVIVORS, Verdict.INCONCLUSIVE, Verdict.ACCEPTED)


@dataclass(frozen=True)
class Acceptance:
    """With the mutant's digests as they were, so that it ends when the code changes."""

    id: str
    code: str
    fingerprint: str = ""  # an undo has none, and neither have the oldest entries


def mutant_key(mutant: Mutant, rule: str = "") -> Key:
    """By default under the rule that `diff` reports it by."""
    rule = rule or (_NOT_PINNED if mutant.operator == UNDO else _SURVIVOR)
    return rule, " ".join(filter(None, (mutant.id, mutant.code, mutant.fingerprint)))


def recorded_in(reasons: Reasons) -> dict[Key, Acceptance]:
    words = {key: key[1].split() for key in reasons if key[0] in (EQUIVALENT, _SURVIVOR, _NOT_PINNED)}
    return {key: Acceptance(*each[:3]) for key, each in words.items() if each[1:]}


def match_acceptances(recorded: Mapping[Key, Acceptance], mutants: Sequence[Mutant]) -> dict[Key, Mutant]:
    """Each follows its mutant through formatting, a rename or a move, and covers no copy."""
    by_id = {each.id: each for each in mutants}
    found = {
        key: by_id[each.id]
        for key, each in recorded.items()
        if each.id in by_id and by_id[each.id].code == each.code
    }
    lost = {
        each.fingerprint or content_part(each.id) + each.code: key
        for key, each in recorded.items()
        if key not in found
    }
    ids, taken = {each.id for each in recorded.values()}, {each.id for each in found.values()}
    for mutant in sorted(mutants, key=lambda each: each.id not in ids):
        for trait in lost.keys() & {mutant.fingerprint, content_part(mutant.id) + mutant.code}:
            if mutant.id not in taken:
                found[lost.pop(trait)] = mutant
    return found


def with_acceptances(measurement: Measurement, reasons: Reasons) -> Measurement:
    """A saved verdict of accepted holds no longer than its entry does."""
    verdicts = list(measurement.verdicts())
    undetected = [
        m for _, m, each in verdicts if each.verdict in _ACCEPTABLE or each.reason == ON_RECORD.reason
    ]
    accepted = {m.id: reasons[key] for key, m in match_acceptances(recorded_in(reasons), undetected).items()}
    amended = {
        m.id: replace(each, verdict=Verdict.ACCEPTED, reason=accepted[m.id], test=None)
        if m.id in accepted
        else NOT_MEASURED
        for _, m, each in verdicts
        if m.id in accepted or each.verdict is Verdict.ACCEPTED
    }
    return measurement.amended(amended) if amended else measurement


def of_the_ratchet(
    reasons: Reasons, measurement: Measurement, paths: Collection[str]
) -> Iterator[tuple[Key, Mutant | None]]:
    """Each of its entries that this measurement can judge, with its mutant unless it is stale.

    `paths` are of all the project's modules. An entry of `diff` may be for a mutant that only a change has.
    """
    recorded = {key: each for key, each in recorded_in(reasons).items() if key[0] == EQUIVALENT}
    undetected = [
        m for _, m, each in measurement.verdicts() if each.verdict not in (*DETECTED, Verdict.SUPPRESSED)
    ]
    found = match_acceptances(recorded, undetected)
    unmeasured = set(map(path_part, set(paths) - {each.path for each in measurement.modules}))
    for key, each in sorted(recorded.items()):
        if key in found or each.id.removeprefix(content_part(each.id)) not in unmeasured:
            yield key, found.get(key)


def refreshed(reasons: Reasons, measurement: Measurement, paths: Collection[str]) -> Reasons:
    """Without the ratchet's stale entries, and with the present digests in its others."""
    judged = dict(of_the_ratchet(reasons, measurement, paths))
    kept = {mutant_key(mutant, EQUIVALENT): reasons[key] for key, mutant in judged.items() if mutant}
    return {key: why for key, why in reasons.items() if key not in judged} | kept
