"""Which gates a project has adopted, whether a change loosens that, and their results as one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from mutgate.gates import accepted
from mutgate.gates.accepted import AcceptedFile, parse_accepted
from mutgate.gates.audit_settings import Rule
from mutgate.gates.findings import Finding, GateResult, Level, Table
from mutgate.gates.floors import baseline as floors
from mutgate.gates.guards import ledger
from mutgate.gates.guards.ledger import Ledger, parse_ledger
from mutgate.gates.moved_entries import follow_entries
from mutgate.gates.naming import some
from mutgate.gates.ratchet import baseline as survivors
from mutgate.project.layout import is_within
from mutgate.project.scopes import dotted
from mutgate.wording import counted

FILES = {"ratchet": survivors.PATH, "floors": floors.PATH, "guard": ledger.PATH, "accepted": accepted.PATH}
_OWN_KEYS = "definition"  # a guard's trigger
_OF_GATES = ("ratchet", "floors", "guard")
NOT_BLOCKING = "Failures do not block, since blocking = false in [tool.mutgate]."


@dataclass(frozen=True)
class Baselines:
    """At one commit."""

    texts: Mapping[str, str] = field(default_factory=dict)  # by the keys of FILES

    @property
    def accepted(self) -> AcceptedFile:
        return parse_accepted(self.texts.get("accepted"), self.texts.get("ratchet"))

    @property
    def ledger(self) -> Ledger:
        return parse_ledger(self.texts["guard"]) if "guard" in self.texts else Ledger()

    @property
    def gates(self) -> dict[str, Sequence[str]]:
        """Each with its scopes."""
        return {name: ["."] for name in _OF_GATES if name in self.texts} | dict(self.accepted.gates)

    def differs(self, other: "Baselines", name: str) -> bool:
        return self.texts.get(name, "").split() != other.texts.get(name, "").split()


def compare(earlier: Baselines, present: Baselines, ref: str) -> GateResult:
    """The ratchet and the floors compare their own numbers."""
    findings = list(_deleted(earlier, present, ref))
    if "accepted" in present.texts:
        findings += _of_acceptances(earlier.accepted, present.accepted, ref)
    if "guard" in present.texts:
        findings += _of_guards(earlier.ledger, present.ledger, ref)
    count = sum(each.level is Level.FAILURE for each in findings)
    summary = (
        f"{counted(count, 'deletion or loosening', 'deletions or loosenings')} with no reason since {ref}."
    )
    return GateResult("baselines", summary, tuple(findings))


def _deleted(earlier: Baselines, present: Baselines, ref: str) -> Iterator[Finding]:
    for name in sorted(earlier.texts.keys() - present.texts.keys()):
        if name in _OF_GATES or earlier.accepted.gates:
            message = f"{FILES[name]} was deleted since {ref}, which would switch its gate off."
            yield Finding("deleted", Level.FAILURE, message, FILES[name], remedy="Restore it from git.")


def _of_acceptances(earlier: AcceptedFile, present: AcceptedFile, ref: str) -> Iterator[Finding]:
    for gate, scopes in earlier.gates.items():
        if lost := [
            each for each in scopes if not any(is_within(each, now) for now in present.gates.get(gate, ()))
        ]:
            yield _loosened(accepted.PATH, gate, f"{gate} no longer covers {some(lost)}", ref, "Restore it.")
    new = [key for key in present.reasons if key not in earlier.reasons]
    gone = [key for key in earlier.reasons if key not in present.reasons]
    moved = follow_entries(gone, new, ()).values()
    for rule, subject in (key for key in new if key not in moved):
        if reason := present.reasons[rule, subject].strip():
            yield Finding(
                "accepted",
                Level.NOTE,
                f"Newly accepted: [{rule}] {subject}: {reason}",
                accepted.PATH,
                subject=subject,
            )
        elif not _is_first_recording(rule, subject, earlier, present):
            yield _loosened(
                accepted.PATH,
                subject,
                f"[{rule}] {subject} was accepted",
                ref,
                "Write a reason in its entry.",
            )


def _is_first_recording(rule: str, subject: str, earlier: AcceptedFile, present: AcceptedFile) -> bool:
    """`--update` gives no reasons for what an old project has when it adopts a gate, or a further scope."""
    gate = (
        "stubs"
        if rule == "stub"
        else rule
        if rule in present.gates
        else "audit"
        if rule in set(Rule)
        else None
    )
    module = f".{subject.partition(':')[0]}."

    def covers(file: AcceptedFile) -> bool:
        names = (dotted(each).rpartition(".")[2] for each in file.gates.get(gate or "", ()))
        return any(f".{name}." in module or not name for name in names)

    return covers(present) and not covers(earlier)


def _of_guards(earlier: Ledger, present: Ledger, ref: str) -> Iterator[Finding]:
    for name, entry in earlier.guards.items():
        if name not in present.guards and name not in present.retired:
            remedy = f"Restore it, then give the claim up: mutgate guard --retire {name} REASON"
            yield _loosened(ledger.PATH, name, f"the claim {entry.claim!r} left the ledger", ref, remedy)
        elif name in present.guards and present.guards[name].triggers.get(_OWN_KEYS) != entry.triggers.get(
            _OWN_KEYS
        ):
            message = f"The guard {name} was defined differently at {ref}. Check that it defends as much."
            yield Finding("redefined", Level.WARNING, message, ledger.PATH, subject=name)


def _loosened(path: str, subject: str, what: str, ref: str, remedy: str) -> Finding:
    message = f"Loosened since {ref} with no recorded reason: {what}."
    return Finding("loosened", Level.FAILURE, message, path, subject=subject, remedy=remedy)


def combine(
    results: Sequence[GateResult], not_run: Mapping[str, str], occasion: str, *, is_blocking: bool
) -> GateResult:
    """`not_run` says why, for each adopted gate that is left out on purpose."""
    findings: dict[object, Finding] = {}
    for result in results:
        for each in result.findings:  # two gates may find the same thing
            key = (each.rule, each.level, each.place, each.subject or each.message)
            findings.setdefault(key, replace(each, gate=result.gate))
    rows = [(each.gate, each.status, each.summary) for each in results]
    rows += [(gate, "not run", why) for gate, why in not_run.items()]
    by_status = {
        status: [gate for gate, each, _ in rows if each == status]
        for status in ("failed", "not checked", "passed", "not run")
    }
    said = "; ".join(f"{status}: {', '.join(gates)}" for status, gates in by_status.items() if gates)
    return GateResult(
        "check",
        f"On {occasion}. {said[:1].upper()}{said[1:]}.{'' if is_blocking else f' {NOT_BLOCKING}'}",
        tuple(findings.values()),
        Table(("gate", "status", "summary"), tuple(rows)),
        next((each.edits for each in results if each.edits), None),
        is_blocking,
    )
