"""Hides the environment's secrets in text that people will paste into reviews and chats."""

from __future__ import annotations

import re
from collections.abc import Mapping
from os.path import exists

_SECRET_NAME = re.compile(
    r"TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|APIKEY|PRIVATE|WEBHOOK"
    r"|(^|_)(KEY|PASS|PAT|AUTH|AUTHORIZATION|DSN|SALT|JWT)S?(_|$)|_PWD$",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://[^/@\s:]*:?([^/@\s]+)@")
_LOOKS_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=-][\w+/=-]{19,}")
_SHORTEST = 6  # a shorter value is a flag or a count
_FRAGMENT = 8  # pytest shortens a long value, and an edit may slice it


class Secrets:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._names: dict[str, str] = {}  # by each fragment of a secret, in lower case
        for name, value in environment.items():
            is_secret = (_SECRET_NAME.search(name) or _LOOKS_RANDOM.fullmatch(value)) and not exists(value)
            for secret in (*_URL_PASSWORD.findall(value), *([value] if is_secret else [])):
                for start in range(max(len(secret) - _FRAGMENT, 0) + 1 if len(secret) >= _SHORTEST else 0):
                    self._names.setdefault(secret[start : start + _FRAGMENT].lower(), name)
        fragments = "|".join(map(re.escape, self._names))
        self._starts = re.compile(f"(?=({fragments}))", re.IGNORECASE) if fragments else None

    def masked(self, text: str) -> str:
        spans: list[tuple[int, int, str]] = []
        for match in self._starts.finditer(text) if self._starts else ():
            start, end = match.span(1)
            name = self._names.get(match[1].lower(), "")
            if spans and start <= spans[-1][1]:
                start, _, name = spans.pop()
            spans.append((start, end, name))
        for start, end, name in reversed(spans):
            text = f"{text[:start]}<{end - start} characters of ${name}>{text[end:]}"
        return text
