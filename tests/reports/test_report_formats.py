import io
import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from mutgate.cli.output import finish
from mutgate.gates.findings import Finding, GateResult, Level, Table
from mutgate.reports.formats import render
from mutgate.reports.terminal import console_for
from mutgate.reports.text import print_gate

FORMATS = ("text", "json", "markdown", "html", "github", "gitlab")
HOSTILE = (
    "</pre></script><img src=x onerror=alert(1)> [bold red]x[/] :smile: \x1b[2J\x9b\u202e\udc80 | `` ` \\| "
    "[a](b) ![c](d) @team #12 www.example.invalid **b** `a``b` `<i>`` %0A "
    "##[error]x\n::error::x\r  ::stop::\n```\n# h"
)
ATTACK = GateResult(
    "guard",
    HOSTILE,
    (Finding("r", Level.FAILURE, HOSTILE, HOSTILE, 3, HOSTILE, HOSTILE, HOSTILE, f"-{HOSTILE}\n+{HOSTILE}"),),
    Table(("name", "count"), ((HOSTILE, 1),)),
)
NEW = Finding(
    "new-survivor",
    Level.FAILURE,
    "New: abc.",
    "a/x.py",
    2,
    "abc",
    "Add tests.",
    diff="-    a + b\n+    a - b",
)
RATCHET = GateResult(
    "ratchet",
    "1 of 2 modules over a ceiling.",
    (Finding("moved", Level.NOTE, "2 moved."), NEW),
    Table(
        ("module", "survivors", "ceiling", "unreached", "ceiling"),
        (("a/ok.py", 1, 2, 0, 0), ("a/x.py", 10, 9, 0, 0)),
    ),
)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")


def on_terminal(result):
    stream = Terminal()
    print_gate(console_for(stream), result)
    return stream.getvalue()


def many(count):
    warnings = [replace(NEW, level=Level.WARNING, message="é" * 200, line=n + 1) for n in range(count)]
    return replace(RATCHET, findings=(*warnings, NEW), table=Table(("m",), (("x" * 50,),) * count))


def test_text_sets_each_count_beside_its_ceiling():
    assert render(RATCHET, "text").splitlines() == [
        "module   survivors/ceiling  unreached/ceiling",
        "-" * 45,
        "a/ok.py                1/2                0/0",
        "a/x.py                10/9                0/0",
        "",
        "note [moved] 2 moved.",
        "a/x.py:2: failure [new-survivor] New: abc.",
        "    - a + b",
        "    + a - b",
        "    Add tests.",
        "",
        "ratchet failed: 1 of 2 modules over a ceiling.",
    ]


def test_a_narrow_terminal_keeps_names_and_numbers_whole(monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    monkeypatch.setenv("NO_COLOR", "1")
    assert on_terminal(RATCHET).splitlines()[2:4] == ["a/x.py", "  survivors/ceiling 10/9"]


def test_colour_goes_to_terminals_unless_it_is_refused_and_never_to_a_file(monkeypatch):
    assert "\x1b[" in on_terminal(RATCHET)
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b" not in render(RATCHET, "text")
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in on_terminal(RATCHET)


def test_markup_and_escapes_stay_text_on_a_terminal():
    shown = re.sub(r"\x1b\[[\d;]*m", "", on_terminal(ATTACK))
    assert "[bold red]x[/] :smile: \\x1b[2J\\x9b\\u202e" in shown
    assert not re.search("[\x1b\x9b\r\u202e]", shown)


@pytest.mark.parametrize("name", FORMATS)
def test_no_format_lets_text_command_a_terminal_or_a_runner(name, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    text = render(ATTACK, name)
    assert not re.search(r"[\x1b\x9b\r\u202e\udc80]|##\[", text)
    assert len(re.findall(r"(?m)^\s*::", text)) == (name == "github")


def test_json_keeps_every_character_and_names_each_column_once():
    assert json.loads(render(ATTACK, "json"))["findings"][0]["message"] == HOSTILE
    document = json.loads(render(RATCHET, "json"))
    assert list(document) == ["format", "status", "exit_code", "gate", "summary", "findings", "table"]
    assert document["table"]["columns"][1:] == [
        "survivors",
        "survivors ceiling",
        "unreached",
        "unreached ceiling",
    ]


def test_markdown_puts_failures_first():
    assert render(RATCHET, "markdown") == (
        "## mutgate ratchet failed\n\n1 of 2 modules over a ceiling.\n\n"
        "| module | survivors/ceiling | unreached/ceiling |\n|:--|--:|--:|\n"
        "| `a/x.py` | **10/9** | 0/0 |\n| `a/ok.py` | 1/2 | 0/0 |\n\n"
        "**Failure** `a/x.py:2` New: abc.\n\n```diff\n- a + b\n+ a - b\n```\n\nAdd tests.\n\n"
        "**Note** 2 moved.\n"
    )


def test_markdown_sets_hostile_text_as_code():
    html = MarkdownIt("gfm-like", {"linkify": False}).render(render(ATTACK, "markdown"))
    page = Page(html)
    assert set(page.tags) == {"h2", "p", "code", "pre", "strong", "table", "thead", "tbody", "tr", "th", "td"}
    assert [page.tags.count(tag) for tag in ("strong", "pre", "td")] == [1, 2, 2]
    assert page.text.count("<img src=x onerror=alert(1)>") == 8
    assert not re.search(r"@team|#12|www\.|:smile:", re.sub(r"(?s)<code.*?</code>", "", html))


def test_markdown_fits_a_comment_and_counts_what_it_leaves_out():
    text = render(many(2000), "markdown")
    assert 60_000 < len(text.encode()) <= 65_536
    assert "**Failure**" in text
    assert f"*{2000 - text.count('**Warning**')} more findings" in text
    assert f"*{2000 - text.count('x' * 50)} more rows" in text


def test_a_gates_page_holds_hostile_text_as_text():
    page = Page(render(ATTACK, "html"))
    assert not {"img", "script", "i"} & set(page.tags)
    assert page.text.count("<img src=x onerror=alert(1)>") == 8


def test_annotations_are_escaped_and_placed_from_the_top_of_the_repository():
    result = replace(RATCHET, findings=(replace(NEW, path="a,b:c.py", message="100%"),))
    assert render(result, "github", "app/").splitlines() == [
        "::error file=app/a%2Cb%3Ac.py,line=2,title=mutgate ratchet (new-survivor)"
        "::100%25%0A- a + b%0A+ a - b%0AAdd tests.",
        "mutgate ratchet failed: 1 of 2 modules over a ceiling.",
    ]


@pytest.mark.parametrize(("count", "last"), [(10, "line=10"), (11, "::2 more findings")])
def test_ten_annotations_of_a_level_are_written_at_most(count, last):
    warnings = [line for line in render(many(count), "github").splitlines() if line.startswith("::warning")]
    assert len(warnings) == 10
    assert last in warnings[-1]


def test_code_quality_fingerprints_differ_and_survive_moved_lines():
    def entries(*findings):
        return json.loads(render(replace(RATCHET, findings=findings), "gitlab", "app/"))

    first, twin, note = entries(NEW, NEW, RATCHET.findings[0])
    assert first == {
        "description": "New: abc.\n- a + b\n+ a - b\nAdd tests.",
        "check_name": "mutgate/ratchet/new-survivor",
        "fingerprint": entries(replace(NEW, line=50))[0]["fingerprint"],
        "severity": "major",
        "location": {"path": "app/a/x.py", "lines": {"begin": 2}},
    }
    assert twin["fingerprint"] != first["fingerprint"]
    assert note["location"] == {"path": "app", "lines": {"begin": 1}}


@pytest.fixture
def summary(project, monkeypatch):
    project.write({"app/pyproject.toml": "", "summary.md": "earlier\n"})
    monkeypatch.chdir(project.root / "app")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(project.root / "summary.md"))
    return project.root / "summary.md"


def finished(*arguments):
    with pytest.raises(SystemExit) as caught:
        finish(*arguments)
    return caught.value.code


def test_under_github_actions_a_gate_annotates_and_adds_to_the_summary(summary, capsys):
    assert finished(RATCHET, "json") == 1
    out, err = capsys.readouterr()
    assert json.loads(out)["status"] == "failed"
    assert err.startswith("::error file=app/a/x.py,line=2,")
    assert summary.read_text() == f"earlier\n\n{render(RATCHET, 'markdown')}"
    finished(RATCHET, "github")
    assert "".join(capsys.readouterr()).count("::error") == 1


def test_a_run_is_not_a_gate_and_annotates_nothing(summary, capsys):
    assert finished(GateResult("run", "", (replace(NEW, level=Level.WARNING),))) == 0
    assert (capsys.readouterr().err, summary.read_text()) == ("", "earlier\n")


@pytest.mark.parametrize("room", [5, 5000])
def test_the_step_summary_stays_within_its_limit(summary, room):
    summary.write_text("x" * (2**20 - room))
    finished(many(100))
    assert summary.stat().st_size <= 2**20
    assert ("ratchet failed" in summary.read_text()) == (room > 5)


def test_a_summary_that_cannot_be_written_leaves_the_answer_as_it_is(summary, capsys):
    summary.unlink()
    summary.mkdir()
    assert finished(RATCHET) == 1
    assert "cannot write the step summary" in capsys.readouterr().err


def test_a_gate_that_writes_a_file_still_says_why_it_failed(tmp_path, capsys):
    finished(RATCHET, "gitlab", tmp_path / "out.json")
    assert capsys.readouterr() == ("", render(RATCHET, "text"))
