"""Whether the baseline itself was loosened since an earlier one, with no reason on record."""

from collections.abc import Iterator

from mutgate.gates.findings import Finding, Level
from mutgate.gates.ratchet.baseline import PATH, Baseline, Entry
from mutgate.gates.ratchet.check import ALLOW
from mutgate.gates.ratchet.evidence import RatchetInput
from mutgate.project.layout import is_within


def loosenings(
    earlier: Baseline | None, present: Baseline, evidence: RatchetInput, ref: str
) -> Iterator[Finding]:
    if earlier is None:
        yield Finding("against", Level.NOTE, f"The merge base with {ref} has no baseline to compare with.")
        return
    for subject, how in _unexcused(earlier, present, evidence):
        message = f"The baseline was loosened since {ref} with no recorded reason: {subject} {how}."
        yield Finding(
            "loosened", Level.FAILURE, message, PATH, subject=subject, remedy=f"Restore it, then use {ALLOW}."
        )


def _unexcused(earlier: Baseline, present: Baseline, evidence: RatchetInput) -> Iterator[tuple[str, str]]:
    for path, new in present.modules.items():
        old = earlier.modules.get(path)
        if old is None and not (earlier.gates(path) and earlier.has_recorded(new.lane)):
            continue
        old = old or Entry(new.lane, new.stamp, new.platform)
        if (how := _loosening(old, new)) and not _is_excused(old, new):
            yield path, how
    for path in earlier.modules.keys() - present.modules.keys():
        if path in evidence.files and path not in present.retired:
            module = evidence.modules.get(path)
            if evidence.escape(path, earlier.modules[path]) or not (module and present.gates(path)):
                yield path, "left the gate"
    for scope in earlier.scopes:
        is_gated = any(is_within(scope, wider) for wider in present.scopes)
        if not is_gated and any(is_within(path, scope) for path in evidence.modules):
            yield f"the scope {scope}", "is no longer gated"


def _loosening(old: Entry, new: Entry) -> str | None:
    if new.ceilings.over(old.ceilings):
        return f"has a raised ceiling ({new.ceilings.change_from(old.ceilings)})"
    if new.lane is not old.lane:
        return "changed lane"
    return "changed stamp" if new.stamp != old.stamp else None


def _is_excused(old: Entry, new: Entry) -> bool:
    increase = new.increase
    if increase is None or increase == old.increase:
        return False
    return (increase.lane, increase.stamp) == (new.lane, new.stamp) and not new.ceilings.over(increase.after)
