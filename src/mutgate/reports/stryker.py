"""A measurement in the Stryker project's mutation-testing report schema."""

from collections import defaultdict
from itertools import chain
from typing import Any

from mutgate.mutants.model import Mutant, Source
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import DETECTED, Judgement, Verdict
from mutgate.worker.node_id import NodeId

_STATUSES = {
    Verdict.KILLED: "Killed",
    Verdict.TIMEOUT: "Timeout",
    Verdict.SURVIVED: "Survived",
    Verdict.UNREACHED: "NoCoverage",
    Verdict.INCONCLUSIVE: "RuntimeError",
    Verdict.SUPPRESSED: "Ignored",
    Verdict.ACCEPTED: "Ignored",
    Verdict.SKIPPED: "Ignored",
    Verdict.PENDING: "Pending",
}


def stryker_document(measurement: Measurement) -> dict[str, Any]:
    tests: dict[str, dict[str, None]] = defaultdict(dict)
    named = (
        (each.test,) if each.verdict in DETECTED else each.covered_by for _, _, each in measurement.verdicts()
    )
    for test in filter(None, chain.from_iterable(dict.fromkeys(named))):
        tests[NodeId.of(test).file][test] = None
    return {
        "schemaVersion": "2",
        # The schema requires them. mutgate gates on counts, never on a ratio.
        "thresholds": {"high": 80, "low": 60},
        "framework": {"name": "mutgate"},
        "config": {
            "notes": measurement.notes,
            "notMeasured": measurement.left_out,
            "unfinished": measurement.unfinished,
            "reused": measurement.reused,
            "seconds": measurement.seconds,
        },
        "files": {
            module.path: {
                "language": "python",
                "source": module.source.text,
                "mutants": [_mutant(module.source, *pair) for pair in module.verdicts],
            }
            for module in measurement.modules
        },
        # Stryker's viewer links a mutant only to tests that are listed here.
        "testFiles": {
            file: {"tests": [{"id": each, "name": NodeId.of(each).title or each} for each in ids]}
            for file, ids in tests.items()
        },
    }


def _mutant(source: Source, mutant: Mutant, judgement: Judgement) -> dict[str, Any]:
    start, end = (
        dict(zip(("line", "column"), source.position(at), strict=True)) for at in (mutant.start, mutant.end)
    )
    is_detected = judgement.verdict in DETECTED
    optional = {
        "route": judgement.route,
        "slowerBecause": judgement.slower_because,
        "description": mutant.mutmut_name,
        "statusReason": "; ".join(filter(None, (None if is_detected else judgement.test, judgement.reason))),
        "killedBy": is_detected and judgement.test and [judgement.test],
        # For kills as well, the lists would be most of a large report.
        "coveredBy": not is_detected and judgement.covered_by,
    }
    return {
        "id": mutant.id,
        "mutatorName": mutant.operator,
        "replacement": mutant.replacement,
        "location": {"start": start, "end": end},
        "status": _STATUSES[judgement.verdict],
        **{key: value for key, value in optional.items() if value},
    }
