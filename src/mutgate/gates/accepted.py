"""`baselines/audit.json`: the findings of `stubs`, `audit` and `diff` that a project lives with."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from mutgate.errors import CannotCheck
from mutgate.files import read_json, require_format, write_baseline
from mutgate.gates.acceptances import Acceptance, match_acceptances
from mutgate.gates.findings import Finding, Level
from mutgate.gates.moved_entries import follow_entries
from mutgate.mutants.model import UNDO, Mutant
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import SURVIVORS, Judgement, Verdict

FORMAT = 1
PATH = "baselines/audit.json"
_SURVIVOR, _NOT_PINNED = "new-survivor", "not-pinned"
_REMEDY = f"Mend it, or restore it from git (`git checkout -- {PATH}`)."

Key = tuple[str, str]  # a rule and a subject
Reasons = Mapping[Key, str]


@dataclass(frozen=True)
class Filtered:
    findings: tuple[Finding, ...]  # without the accepted ones
    accepted: tuple[Key, ...]
    record: Reasons | None = None  # what to write, if anything

    def count(self, level: Level) -> int:
        return sum(finding.level is level for finding in self.findings)


def without_accepted(
    findings: Iterable[Finding],
    reasons: Reasons,
    was_checked: Callable[[Key], bool],
    present: Collection[str] = (),
    *,
    update: bool,
) -> Filtered:
    """An entry that this run could not have matched is neither reported nor dropped.

    `present` names the tests and functions that exist. The entry of any other may have moved.
    """
    findings = list(findings)
    failing = dict.fromkeys((each.rule, each.subject) for each in findings if each.level is Level.FAILURE)
    stale = [key for key in sorted(reasons) if key not in failing and was_checked(key)]
    moves = follow_entries(stale, [key for key in failing if key not in reasons], present)
    reasons = {moves.get(key, key): reason for key, reason in reasons.items()}
    stale, record = [key for key in stale if key not in moves], None
    if update:
        record = {key: reasons.get(key, "") for key in (*reasons, *failing) if key not in stale}
    known = reasons if record is None else record
    left = [
        each for each in findings if each.level is not Level.FAILURE or (each.rule, each.subject) not in known
    ]
    added = [
        Finding("recorded", Level.NOTE, f"Recorded [{rule}] {subject}.", PATH, subject=subject)
        for rule, subject in known
        if (rule, subject) not in reasons
    ]
    moved = (_moved(old, new, is_recorded=update) for old, new in moves.items())
    shown = (*left, *added, *moved, *(_stale(key, dropped=update) for key in stale))
    return Filtered(shown, tuple(key for key in failing if key in known), record)


def _moved(old: Key, new: Key, *, is_recorded: bool) -> Finding:
    message = f"The entry [{old[0]}] {old[1]} now stands for {new[1]}."
    return Finding(
        "moved",
        Level.NOTE,
        message,
        PATH,
        subject=new[1],
        remedy="" if is_recorded else "--update records that.",
    )


def _stale(key: Key, *, dropped: bool) -> Finding:
    rule, subject = key
    message = f"The entry [{rule}] {subject} matches nothing{', and was dropped' if dropped else ''}."
    level, remedy = (Level.NOTE, "") if dropped else (Level.WARNING, "--update drops it.")
    return Finding("stale-entry", level, message, PATH, subject=subject, remedy=remedy)


def mutant_key(mutant: Mutant) -> Key:
    """With the digests of its code, so that the acceptance ends when that changes."""
    rule = _NOT_PINNED if mutant.operator == UNDO else _SURVIVOR
    return rule, " ".join(filter(None, (mutant.id, mutant.code, mutant.fingerprint)))


def with_shared_acceptances(measurement: Measurement, reasons: Reasons) -> Measurement:
    """Those that `diff --accept` records."""
    entries = (
        (subject.split(), why) for (rule, subject), why in reasons.items() if rule in (_SURVIVOR, _NOT_PINNED)
    )
    recorded = {words[0]: Acceptance(why, *words[1:3]) for words, why in entries if words[1:]}
    undetected = [
        each for module in measurement.modules for each in module.having(*SURVIVORS, Verdict.INCONCLUSIVE)
    ]
    accepted = {
        mutant.id: Judgement(Verdict.ACCEPTED, reason=recorded[key].reason)
        for key, mutant in match_acceptances(recorded, undetected).items()
    }
    return measurement.amended(accepted) if accepted else measurement


def load_reasons(root: Path) -> Reasons:
    if not (root / PATH).exists():
        return {}
    document = read_json(root / PATH, _REMEDY)
    require_format(document, FORMAT, PATH, _REMEDY)
    rules = document.get("findings")
    if not isinstance(rules, dict) or not all(isinstance(entries, dict) for entries in rules.values()):
        raise CannotCheck(f'{PATH} is damaged: "findings" must hold an object for each rule.', _REMEDY)
    reasons = {}
    for rule, entries in rules.items():
        for subject, entry in entries.items():
            if not (isinstance(entry, dict) and list(entry) == ["reason"] and type(entry["reason"]) is str):
                raise CannotCheck(f'{PATH} is damaged: {subject!r} must be {{"reason": "..."}}.', _REMEDY)
            reasons[rule, subject] = entry["reason"]
    return reasons


def save_reasons(root: Path, reasons: Reasons) -> None:
    rules: dict[str, dict[str, object]] = defaultdict(dict)
    for (rule, subject), reason in reasons.items():
        rules[rule][subject] = {"reason": reason}
    write_baseline(root / PATH, {"format": FORMAT, "findings": rules})
