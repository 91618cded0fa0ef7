"""Pages that are one file each and load nothing."""

import base64
import hashlib
import re
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer

from mutgate.gates.findings import GateResult, Level
from mutgate.gates.mutants import summarise
from mutgate.gates.ratchet.baseline import Baseline
from mutgate.mutants.model import Mutant, Source, split_lines
from mutgate.reports.advice import Advisor, retry_command
from mutgate.reports.folding import folded
from mutgate.reports.overview import ModuleView, worst_first
from mutgate.reports.parts import gravest_first, grid, short_diff, title
from mutgate.reports.terminal import inert_json, visible
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import SURVIVORS, Judgement, Verdict

_LONGEST_DIFF_LINE = 500
_ADVICE = {
    Verdict.INCONCLUSIVE: "Mend the test, so that it gives the same answer every time.",
    Verdict.PENDING: "It has not been measured. Run it.",
    Verdict.SUPPRESSED: "Remove the pragma to have it tried.",
    Verdict.SKIPPED: "It is noise. Rerun it to have it judged all the same.",
}


def gate_page(result: GateResult) -> str:
    heading, *rows = grid(result.table) if result.table else [[]]
    rows.sort(key=lambda row: not any(cell.is_over for cell in row))
    # What to do about all of the findings goes before them, where the reader will see it.
    findings = sorted(gravest_first(folded(result)), key=lambda each: each.rule != "next")
    return _render(
        "gate.html", title=title(result), result=result, findings=findings, heading=heading, rows=rows
    )


def measurement_page(measurement: Measurement, baseline: Baseline | None) -> str:
    """The script draws one file at a time, which keeps the page quick however many there are."""
    result, views = summarise(measurement), worst_first(measurement, baseline)
    advisor = Advisor(measurement)
    data = jinja2.utils.htmlsafe_json_dumps(
        [_file(view, measurement, advisor) for view in views], separators=(",", ":")
    )
    script = (files("mutgate.reports") / "templates/measurement.js").read_text(encoding="utf-8")
    longest = [max(view.counts.survivors, view.ceilings.survivors if view.ceilings else 0) for view in views]
    general = [finding for finding in gravest_first(folded(result)) if not finding.path]
    return _render(
        "measurement.html",
        title="mutgate report",
        result=result,
        findings=[finding for finding in general if finding.level is not Level.NOTE],
        notes=[finding for finding in general if finding.level is Level.NOTE],
        views=views,
        scale=max([1, *longest]),
        data=Markup(inert_json(str(data))),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        light=Markup(_syntax_colours("default")),
        dark=Markup(_syntax_colours("github-dark")),
    )


def _render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mutgate.reports"),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    page = environment.get_template(template).render(short_diff=short_diff, with_code=_with_code, **values)
    # In ASCII the page is right whatever the encoding of the stream that it is written to.
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _with_code(text: str) -> Markup:
    """What stands between backticks is set as code."""
    parts = map(_as_text, re.split(r"`([^`\n]+)`", text))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(parts)
    )


def _as_text(value: object) -> Markup:
    if isinstance(value, Markup):
        return value
    # The page may be printed into a CI log, whose runner obeys these.
    text = str(escape(visible(str(value).replace("\r\n", "\n"))))
    return Markup(text.replace("::", ":&#58;").replace("##[", "##&#91;"))


def _syntax_colours(style: str) -> str:
    rules = HtmlFormatter(style=style).get_token_style_defs(".source")  # type: ignore[no-untyped-call]
    return "\n".join(rules)


def _highlighted(source: Source) -> list[str]:
    lines = [visible(line.rstrip("\r\n")) for line in split_lines(source.text)]
    marked: str = highlight("\n".join(lines) + "\n", PythonLexer(stripnl=False), HtmlFormatter(nowrap=True))
    return marked.split("\n")[: len(lines)]


def _advice(mutant: Mutant, judgement: Judgement, advisor: Advisor) -> str:
    if judgement.verdict not in SURVIVORS:
        return _ADVICE.get(judgement.verdict, "")
    return advisor.what_to_assert(mutant, judgement)


def _file(view: ModuleView, measurement: Measurement, advisor: Advisor) -> dict[str, Any]:
    module = view.module
    mutants = []
    for mutant, judgement in module.verdicts:
        gap = module.gaps.get(mutant.id)
        diff = short_diff(module.source.diff(mutant))
        mutants.append(
            {
                "id": mutant.id,
                "line": mutant.line,
                "verdict": judgement.verdict,
                "isNew": mutant.id in view.new,
                "diff": [visible(line[:_LONGEST_DIFF_LINE]) for line in diff],
                "note": visible("; ".join(filter(None, (judgement.test, judgement.reason)))),
                "advice": visible(_advice(mutant, judgement, advisor)),
                "gap": gap and gap.start,
                "function": mutant.function and mutant.function.line,
                "rank": mutant.role,
                "retry": visible(retry_command(mutant, measurement)),
            }
        )
    return {"path": visible(module.path), "lines": _highlighted(module.source), "mutants": mutants}
