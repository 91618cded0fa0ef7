"""Reading a CI job's JUnit file."""

import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from mutgate.errors import CannotCheck

_REMEDY = "Give the file that `pytest --junitxml FILE` writes."
_SKIPPED_MODULE = re.compile(r"""\(.*, \d+, ["'](?:Skipped: )?(.*)["']\)""", re.DOTALL)


@dataclass(frozen=True)
class Record:
    name: str  # dotted: tests.test_merge.TestMerge.test_empty, or a module that was skipped whole
    parameters: str = ""  # with their brackets
    skipped: str | None = None  # the reason


def read_junit(path: Path) -> list[Record]:
    try:
        root = ElementTree.parse(path).getroot()
    except OSError as error:
        raise CannotCheck(f"Cannot read {path}: {error.strerror}.", _REMEDY) from error
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise CannotCheck(f"{path} is cut short or is not XML ({error}).", _REMEDY) from error
    if root.tag not in ("testsuites", "testsuite"):
        raise CannotCheck(f"{path} is not a JUnit file: it starts with <{root.tag}>.", _REMEDY)
    return [_record(case) for case in root.iter("testcase")]


def _record(case: ElementTree.Element) -> Record:
    # xdist appends @group to the tests of a group.
    name, bracket, parameters = re.sub(r"@[^\[\]]*$", "", case.get("name", "")).partition("[")
    dotted = f"{case.get('classname', '')}.{name}".lstrip(".")
    return Record(dotted, bracket + parameters, _why_not_run(case))


def _why_not_run(case: ElementTree.Element) -> str | None:
    error, skip = case.find("error"), case.find("skipped")
    if error is not None and error.get("message") == "collection failure":
        return "it fails to collect"
    if skip is None:
        return None
    message = skip.get("message", "")
    if skip.get("type") == "pytest.xfail" and "[NOTRUN]" not in message:
        return None
    if message == "collection skipped" and (found := _SKIPPED_MODULE.fullmatch((skip.text or "").strip())):
        return found[1]
    return message or "no reason given"
