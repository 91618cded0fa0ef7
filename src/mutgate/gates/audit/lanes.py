"""The in no lane rule."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from mutgate.errors import CannotCheck
from mutgate.gates.audit.junit import Record
from mutgate.gates.audit.observed import Observed
from mutgate.gates.audit_settings import Rule
from mutgate.gates.findings import Finding
from mutgate.worker.node_id import NodeId

_RULE = Rule.IN_NO_LANE


def in_no_lane(
    observed: Observed, written: Mapping[str, int], records: Sequence[Record]
) -> Iterator[Finding]:
    """`written` has the line of each test that was found by reading its file."""
    places = {test: (NodeId.of(test).file, line) for test, line in written.items()}
    places |= {test: observed.place(cases[0]) for test, cases in observed.tests.items()}
    files = {NodeId.of(test).file for test in places}
    recorded = _match(records, [*places, *files])
    if records and not recorded:
        cause = f"No test in the JUnit files is one of this project's: the first is {records[0].name}."
        raise CannotCheck(cause, "Give the files that this project's CI jobs wrote.")
    whole = {file for file in files if file in recorded} - {
        NodeId.of(test).file for test in recorded if test not in files
    }
    for file in sorted(whole):
        yield _finding(file, (file, 1), recorded[file])
    for test, place in sorted(places.items()):
        if NodeId.of(test).file in whole:
            continue
        # A JUnit file shows a skipped subtest as a skip of its whole test.
        of_subtests = {reason for case in observed.tests.get(test, ()) for reason in case.skipped_subtests}
        own = [
            replace(each, skipped=None) if each.skipped in of_subtests else each
            for each in recorded.get(test, [])
        ]
        if all(record.skipped is not None for record in own):
            yield _finding(test, place, own)
            continue
        # A case with no mark of its own goes with its test, and its id may differ between machines.
        cases: dict[str, list[Record]] = {
            case.id: [] for case in observed.tests.get(test, ()) if case.has_own_marks
        }
        for record in own:
            cases.setdefault(test + record.parameters, []).append(record)
        for case, of_case in cases.items():
            if all(record.skipped is not None for record in of_case):
                yield _finding(case, place, of_case)


def _finding(name: str, place: tuple[str, int], records: Sequence[Record]) -> Finding:
    if not records:
        return _RULE.finding(name, f"{name} ran in no CI job.", *place, "Select it in a job, or delete it.")
    reasons = "; ".join(dict.fromkeys(record.skipped or "" for record in records))
    message = f"{name} is skipped in every CI job that has it: {reasons}."
    return _RULE.finding(name, message, *place, "Give one job what it needs, or delete it.")


def _match(records: Sequence[Record], ids: Iterable[str]) -> dict[str, list[Record]]:
    """A job's rootdir may lie above or below the project's root, and it may add a prefix."""
    by_name: dict[str, str] = {}
    by_ending = defaultdict(list)
    for each in ids:
        file, *inner = each.split("::")
        parts = file.removesuffix(".py").split("/")
        by_name[".".join([*parts, *inner])] = each
        for skipped in range(1, len(parts)):
            by_ending[".".join([*parts[skipped:], *inner])].append(each)
    matched = defaultdict(list)
    for record in records:
        parts = record.name.split(".")
        outcomes = (".".join(parts[skipped:]) for skipped in range(len(parts)))
        found = [by_name[ending] for ending in outcomes if ending in by_name][:1] or by_ending[record.name]
        if len(found) == 1:
            matched[found[0]].append(record)
    return dict(matched)
