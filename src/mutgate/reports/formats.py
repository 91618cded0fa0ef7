"""Every format of a gate's result and of a measurement, by name."""

import io
import json
from dataclasses import asdict

from mutgate.gates.findings import GateResult
from mutgate.reports.terminal import console_for
from mutgate.reports.text import print_gate


def render(result: GateResult, format_name: str) -> str:
    return {"text": _text, "json": _json}[format_name](result)


def _text(result: GateResult) -> str:
    text = io.StringIO()
    print_gate(console_for(text), result)
    return text.getvalue()


def _json(result: GateResult) -> str:
    document = {"format": 1, "status": result.status, "exit_code": result.exit_code, **asdict(result)}
    return json.dumps(document, indent=2) + "\n"
