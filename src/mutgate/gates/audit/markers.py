"""The quiet marker rule."""

import re
from collections.abc import Iterator, Mapping

from mutgate.gates.audit.observed import Observed
from mutgate.gates.audit_settings import Rule
from mutgate.gates.findings import Finding

_RULE = Rule.QUIET_MARKER


def quiet_markers(observed: Observed, texts: Mapping[str, str]) -> Iterator[Finding]:
    """`texts` has every Python file and pytest's settings, since the run may not collect every test."""
    carriers = {marker: case for case in reversed(observed.cases) for marker in case.markers}
    for test, cases in observed.tests.items():
        if any(case.has_lax_xfail for case in cases):
            message = f"{test} has an xfail that is not strict, so it is green whether it fails or passes."
            remedy = "Add strict=True, or set xfail_strict in pytest's configuration."
            yield _RULE.finding(f"{test} xfail", message, *observed.place(cases[0]), remedy)
    for marker in sorted(carriers.keys() - set(observed.registered)):
        message = f"The marker {marker} on {carriers[marker].test} is not registered."
        remedy = "Mend its spelling, or register it under markers."
        yield _RULE.finding(f"unregistered {marker}", message, *observed.place(carriers[marker]), remedy)
    for marker in sorted(set(observed.own_markers) - carriers.keys()):
        use = re.compile(rf"""(?m)^[^#\n]*(\bmark\.|add_marker\(\s*["']){re.escape(marker)}\b""")
        if not any(
            path.endswith(".py") and marker in text and use.search(text) for path, text in texts.items()
        ):
            message = f"The marker {marker} is registered, but no test carries it."
            remedy = "Mark the tests that it was meant for, or remove it and any job that selects it."
            yield _RULE.finding(f"unused {marker}", message, *_registration(marker, observed, texts), remedy)


def _registration(marker: str, observed: Observed, texts: Mapping[str, str]) -> tuple[str, int]:
    settings = observed.settings_file or "pyproject.toml"
    entry = re.compile(rf"""(?m)(^[ \t]*|["']|markers *= *){re.escape(marker)}(?=[ \t]*([:("']|\r?$))""")
    for path in (settings, *(path for path, text in texts.items() if "addinivalue_line" in text)):
        text = texts.get(path, "")
        if found := entry.search(text, max(text.find("markers"), 0)):
            return path, text.count("\n", 0, found.end()) + 1
    return settings, 1
