"""Every format of a gate's result, by name."""

import io
import json
from collections.abc import Callable

from mutgate.gates.findings import GateResult
from mutgate.reports.github import github
from mutgate.reports.gitlab import code_quality
from mutgate.reports.markdown import markdown
from mutgate.reports.parts import column_names
from mutgate.reports.terminal import console_for, inert_json
from mutgate.reports.text import print_gate

_FINDING_KEYS = ("rule", "level", "message", "path", "line", "subject", "remedy", "detail", "diff")


def render(result: GateResult, format_name: str, prefix: str = "") -> str:
    """`prefix` leads from the top of the repository to the project."""
    renderers: dict[str, Callable[[], str]] = {
        "text": lambda: _text(result),
        "json": lambda: as_json(_document(result)),
        "markdown": lambda: markdown(result),
        "html": lambda: _html(result),
        "github": lambda: github(result, prefix),
        "gitlab": lambda: as_json(code_quality(result, prefix)),
    }
    return renderers[format_name]()


def _text(result: GateResult) -> str:
    text = io.StringIO()
    print_gate(console_for(text, plain=True), result)
    return text.getvalue()


def _document(result: GateResult) -> dict[str, object]:
    table = result.table and {"columns": column_names(result.table), "rows": result.table.rows}
    edits = result.edits
    return {
        "format": 1,
        "status": result.status,
        "exit_code": result.exit_code,
        "gate": result.gate,
        "summary": result.summary,
        "findings": [
            {key: getattr(finding, key) for key in (*_FINDING_KEYS, *["gate"] * bool(finding.gate))}
            for finding in result.findings
        ],
        "table": table,
        **({"edits": [dict(zip(edits.columns, row, strict=True)) for row in edits.rows]} if edits else {}),
    }


def as_json(value: object) -> str:
    return inert_json(json.dumps(value, indent=2)) + "\n"


def _html(result: GateResult) -> str:
    from mutgate.reports.html import gate_page  # Jinja2 and Pygments are slow to load

    return gate_page(result)
