"""`baselines/audit.json`: all that a project has accepted, of whichever gate."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mutgate.errors import CannotCheck
from mutgate.files import parse_json, read_text, require_format, write_baseline
from mutgate.gates.audit_settings import Rule
from mutgate.gates.findings import Finding, Level
from mutgate.gates.moved_entries import follow_entries
from mutgate.project.config import BASELINE
from mutgate.project.tables import Table

FORMAT = 1
PATH = "baselines/audit.json"
EQUIVALENT = "equivalent"  # the rule of the ratchet's entries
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


@dataclass(frozen=True)
class AcceptedFile:
    reasons: Reasons = field(default_factory=dict)
    # The gates that `--update` has adopted, each with its scopes. The audit's rule for --junit counts as one.
    gates: Mapping[str, Sequence[str]] = field(default_factory=dict)


def load_reasons(root: Path) -> Reasons:
    return load_accepted(root).reasons


def load_accepted(root: Path) -> AcceptedFile:
    texts = (read_text(root / path, _REMEDY) if (root / path).exists() else None for path in (PATH, BASELINE))
    return parse_accepted(*texts)


def has_earlier_acceptances(root: Path) -> bool:
    return (root / BASELINE).exists() and bool(
        parse_accepted(None, read_text(root / BASELINE, _REMEDY)).reasons
    )


def parse_accepted(text: str | None, baseline: str | None) -> AcceptedFile:
    """`baseline` is the text of the ratchet's, in which earlier releases kept its acceptances."""
    earlier = _kept_in_baseline(baseline) if baseline and '"accepted"' in baseline else {}
    if text is None:
        return AcceptedFile(earlier)
    document = parse_json(text, PATH, _REMEDY)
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
    gates = Table(PATH, document).table("gates")
    named = {name: gates.texts(name) or () for name in gates.values}
    return AcceptedFile(earlier | reasons, named if "gates" in document else _gates_shown_by(rules))


def _kept_in_baseline(text: str) -> dict[Key, str]:
    found = {}
    for entry in (modules := Table(BASELINE, parse_json(text, BASELINE, _REMEDY)).table("modules")).values:
        for name in (accepted := modules.table(entry, "accepted")).values:
            each = accepted.table(name)
            subject = " ".join(filter(None, (name, each.text("code"), each.values.get("fingerprint"))))
            found[EQUIVALENT, subject] = each.text("reason") or ""
    return found


def _gates_shown_by(rules: Collection[str]) -> dict[str, Sequence[str]]:
    """For a file that names none. With no entry at all, either `--update` may have written it."""
    shown = {"stubs": "stub" in rules, "audit": not set(Rule).isdisjoint(rules)}
    adopted = [name for name in shown if shown[name] or not rules] + [Rule.IN_NO_LANE.value] * (
        Rule.IN_NO_LANE in rules
    )
    return dict.fromkeys(adopted, (".",))


def save_reasons(root: Path, reasons: Reasons, adopting: Mapping[str, Sequence[str]] | None = None) -> None:
    rules: dict[str, dict[str, object]] = defaultdict(dict)
    for (rule, subject), reason in reasons.items():
        rules[rule][subject] = {"reason": reason}
    gates = dict(load_accepted(root).gates)
    for name, scopes in (adopting or {}).items():
        every = {*gates.get(name, ()), *scopes}
        gates[name] = ["."] if "." in every else sorted(every)
    write_baseline(root / PATH, {"format": FORMAT, "findings": rules, "gates": gates})
