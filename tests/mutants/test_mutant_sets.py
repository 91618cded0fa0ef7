"""The mutants are mutmut's, and each is a text edit with a lasting id."""

import ast
import json
import subprocess
import sys

import pytest

from mutgate.mutants.generate import generate
from mutgate.mutants.model import Source
from mutgate.project.config import Filters, MutantSet

SAMPLE = '''
import enum
import logging
from functools import cache
from typing import Protocol

LIMIT = 10


def many(a, b=2, *rest, c="Text", d=(1, 2)):
    """A docstring."""
    total = dict(x=a, y=(not b))
    total["x"] += -a if a is not None and b in rest else len(rest) + 1
    for item in sorted(
        rest,
        key=lambda each: each.lower(),  # pragma: no mutate
        reverse=True,
    ):
        if item >= 0.5:
            continue
        break
    match a:
        case -1:
            return "a,b".split(",", 1)
        case {"k": 2}:
            logging.info("matched %s", a)
    return f"{a + 1}"


def skipped():  # pragma: no mutate block
    return 1


@cache
def decorated(a):
    return a + 1


class Basket:
    size = 1

    def total(self):
        return self.size * 2

    @staticmethod
    def fixed():
        return 3

    @property
    def half(self):
        return self.size / 2


class Shape(Protocol):
    def area(self, scale=1): ...


class Colour(enum.Enum):
    RED = 1
'''


def mutants(text, mutant_set=MutantSet.ALL, filters=None):
    return generate(Source("src/shop/calc.py", text), filters or Filters(), mutant_set)


def functions(text):
    nodes = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef))
    return {node.name: [ast.dump(part) for part in (node.args, *node.body)] for node in nodes}


@pytest.mark.unmeasured
def test_the_stock_set_is_exactly_what_mutmut_run_makes(shop):
    shop.write(
        {
            "src/shop/calc.py": SAMPLE,
            "tests/test_calc.py": "from shop.calc import *\ndef test_a(): Basket().total()",
        }
    )
    settings = """
        [tool.mutmut]
        source_paths = ["src"]
        do_not_mutate_patterns = ["logging[.]"]
        disable_mutation_types = ["string.upper"]
    """
    shop.append("pyproject.toml", settings)
    command = [sys.executable, "-m", "mutmut", "run"]
    subprocess.run(command, cwd=shop.root, env=shop.environment(), check=True, capture_output=True)
    names = json.loads(shop.read("mutants/src/shop/calc.py.meta"))["exit_code_by_key"]
    theirs = functions(shop.read("mutants/src/shop/calc.py"))

    shop.mutgate("run", "--mutants", "stock")

    file = shop.report()["files"]["src/shop/calc.py"]
    ours = {each["description"]: each for each in file["mutants"] if each["status"] != "Ignored"}
    assert ours.keys() == names.keys()
    lines = file["source"].splitlines(keepends=True)
    for name, mutant in ours.items():
        start, end = (
            len("".join(lines[: at["line"] - 1])) + at["column"] - 1 for at in mutant["location"].values()
        )
        edited = file["source"][:start] + mutant["replacement"] + file["source"][end:]
        assert theirs[name.split(".")[-1]] in functions(edited).values(), name


def test_the_default_set_also_reaches_what_mutmut_skips():
    stock = {mutant.id for mutant in mutants(SAMPLE, MutantSet.STOCK)}
    everything = mutants(SAMPLE)
    more = {SAMPLE.split("\n")[mutant.line - 1].strip() for mutant in everything if mutant.id not in stock}
    assert stock < {mutant.id for mutant in everything}
    assert more == {"LIMIT = 10", "return a + 1", "size = 1", "return self.size / 2", "RED = 1"}


def test_pragmas_suppress_but_patterns_filter():
    filtered = mutants(SAMPLE, filters=Filters(patterns=(r"logging\.",)))
    lines = {mutant.line for mutant in filtered if mutant.suppressed}
    assert {SAMPLE.split("\n")[line - 1].split()[0] for line in lines} >= {"key=lambda", "return"}
    assert not any(
        "matched" in Source("", SAMPLE).diff(mutant) and mutant.operator != "match" for mutant in filtered
    )


def test_ids_outlast_edits_elsewhere_comments_and_formatting():
    changed = SAMPLE.replace("LIMIT = 10", "LIMIT = 10\nMORE = 1").replace('"a,b"', "'a,b'")
    changed = changed.replace("self.size * 2", "(self.size  *  2)  # twice").replace(
        "  # pragma: no mutate block", ""
    )
    before = mutants(SAMPLE)
    assert len({mutant.id for mutant in before}) == len(before)
    assert {(each.id, each.code) for each in before} < {(each.id, each.code) for each in mutants(changed)}


@pytest.mark.parametrize(
    "save", [lambda t: t.replace("\n", "\r\n"), str.rstrip, lambda t: t.replace("    ", "\t")]
)
def test_a_file_saved_another_way_has_the_same_mutants(save):
    def programs(text):
        return {each.id: ast.dump(ast.parse(Source("", text).edited(each))) for each in mutants(text)}

    assert programs(save(SAMPLE)) == programs(SAMPLE)
