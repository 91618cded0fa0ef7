"""Which functions a value that is set at import is taken to reach."""

import ast
from dataclasses import replace

import pytest
from scripted import coverage_of

from mutgate.engine.readers import Readers
from mutgate.execution.slots import Slots
from mutgate.mutants.generate import generate
from mutgate.mutants.model import Source
from mutgate.project.config import Filters, MutantSet
from mutgate.worker.coverage_map import line_slot

TEXT = """\
def double(n):
    return n * 2
MINUTE = 60
HOUR = double(MINUTE)
def hours():
    return HOUR
OTHER = 7
class TestAll:
    @cases(
        hours()
    )
    def test_cases(self): ...
    def test_other(self):
        return OTHER
if OTHER:
    def chosen():
        return 5
"""
LINES = {each.name: each.lineno for each in ast.walk(ast.parse(TEXT)) if isinstance(each, ast.FunctionDef)}


@pytest.mark.parametrize(
    ("line", "run_at_import", "reached"),
    [
        (3, [], {"hours"}),
        (3, ["hours"], {"hours", "test_cases"}),
        (2, ["double"], {"double", "hours"}),
        (7, ["hours"], {"test_other", "chosen"}),
    ],
)
def test_a_value_is_followed_through_whatever_runs_at_import(line, run_at_import, reached):
    source, slots = Source("app.py", TEXT), Slots({"app.py": 20}, "", ["app.py"])
    slot_of = {name: line_slot(slots.offset("app.py"), number) for name, number in LINES.items()}
    coverage = coverage_of({})
    recording = replace(coverage.recording, import_slots=[slot_of[name] for name in run_at_import])
    readers = Readers(
        replace(coverage, recording=recording),
        slots,
        lambda _: TEXT.encode(),
        lambda _, text: ast.parse(text),
    )
    mutant = next(each for each in generate(source, Filters(), MutantSet.ALL) if each.line == line)
    assert readers.functions_near(mutant, source) == {slot_of[name] for name in reached}
