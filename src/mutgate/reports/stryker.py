"""A measurement in the Stryker project's mutation-testing report schema."""

from typing import Any

from mutgate.mutants.model import Mutant, Source
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import DETECTED, Judgement, Verdict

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
