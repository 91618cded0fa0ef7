"""Every rule's findings, less the accepted ones, as the audit's result."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from mutgate.gates.accepted import Key, Reasons, without_accepted
from mutgate.gates.audit_settings import Rule
from mutgate.gates.findings import Finding, GateResult, Level, Table
from mutgate.wording import counted


def conclude(
    findings: Sequence[Finding],
    not_checked: Mapping[Rule, str],
    unwatched: Collection[str],
    reasons: Reasons,
    present: Collection[str] = (),
    *,
    update: bool,
) -> tuple[GateResult, Reasons | None]:
    """`unwatched` are the tests that did not run this time, and `present` the tests and functions that exist.

    Also returns what to record, if anything.
    """
    checked = [rule for rule in Rule if rule not in not_checked]
    incomplete = {finding.rule for finding in findings if finding.level is Level.UNCHECKED}

    def was_checked(key: Key) -> bool:
        rule, subject = key
        needs_run = rule in (Rule.ASSERTS_NOTHING, Rule.DEAD_ASSERTION)
        is_unwatched = needs_run and subject.partition(" ")[0] in unwatched
        return rule in checked and rule not in incomplete and not is_unwatched

    filtered = without_accepted(findings, reasons, was_checked, present, update=update)
    new = Counter(finding.rule for finding in filtered.findings if finding.level is Level.FAILURE)
    accepted = Counter(rule for rule, _ in filtered.accepted)
    rows = tuple(
        (
            rule.value,
            "checked" if rule in checked and rule not in incomplete else "not checked",
            new[rule],
            accepted[rule],
        )
        for rule in Rule
    )
    notes = [
        Finding("not-checked", Level.NOTE, f"{rule} was not checked: {why}.", subject=rule.value)
        for rule, why in not_checked.items()
    ]
    summary = f"{counted(new.total(), 'new finding')}, {accepted.total()} accepted; "
    summary += f"{len(set(checked) - incomplete)} of {len(Rule)} rules checked."
    table = Table(("rule", "status", "new", "accepted"), rows)
    return GateResult("audit", summary, (*filtered.findings, *notes), table), filtered.record
