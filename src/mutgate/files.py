"""Reading and writing the files that mutgate keeps or is given."""

import hashlib
import json
import os
import re
import uuid
from pathlib import Path
from typing import Any

from mutgate.errors import CannotCheck

MEGABYTE = 2**20
LARGEST_REPORT = 512 * MEGABYTE


def digest(*parts: object) -> str:
    """A short hash of values whose repr is the same in every process."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


def state_folder(root: Path) -> Path:
    folder = root / ".mutgate"
    folder.mkdir(exist_ok=True)
    ignore = folder / ".gitignore"
    if not ignore.exists() or not ignore.stat().st_size:
        ignore.write_text("*\n", encoding="ascii")
    return folder


def read_text(path: Path, remedy: str) -> str:
    try:
        if path.stat().st_size > LARGEST_REPORT:
            raise CannotCheck(f"{path} is over the limit of {LARGEST_REPORT // MEGABYTE} MB.", remedy)
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise CannotCheck(f"Cannot read {path}: {error.strerror}.", remedy) from error
    except UnicodeDecodeError as error:
        raise CannotCheck(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from error


def parse_json(text: str, origin: object, remedy: str) -> dict[str, Any]:
    if not text.strip():
        raise CannotCheck(f"{origin} is empty.", remedy)

    if re.search(r"^<{7} ", text, re.MULTILINE):
        remedy = "Run its gate with --update, such as `mutgate ratchet --update`, to merge both sides."
        raise CannotCheck(f"{origin} has a merge conflict.", remedy)

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        # A careless merge repeats a key, and json would silently keep the last one.
        table = dict(pairs)
        if len(table) < len(pairs):
            keys = [key for key, _ in pairs]
            raise CannotCheck(f"{origin} repeats the key {max(table, key=keys.count)!r}.", remedy)
        return table

    try:
        value = json.loads(text, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise CannotCheck(f"{origin} is cut short or is not JSON ({error}).", remedy) from error
    if not isinstance(value, dict):
        raise CannotCheck(f"{origin} does not hold a JSON object.", remedy)
    return value


def read_json(path: Path, remedy: str) -> dict[str, Any]:
    return parse_json(read_text(path, remedy), path, remedy)


def write_text(path: Path, text: str) -> None:
    """Replace a file in one step, so that a signal or a full disk leaves the old one whole."""
    if path.exists() and not path.is_file():  # /dev/stdout, a pipe
        path.write_text(text, encoding="utf-8")
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        remedy = "Check the path, its permissions and the free space."
        raise CannotCheck(f"Cannot write {path}: {error.strerror}.", remedy) from error
    finally:
        if draft.exists():
            draft.unlink()


def write_baseline(path: Path, document: dict[str, Any]) -> None:
    """Sorted and one value a line, so that git can merge two branches' changes."""
    write_text(path, json.dumps(document, indent=2, sort_keys=True, ensure_ascii=False) + "\n")


def require_format(document: dict[str, Any], known: int, origin: object, remedy: str) -> None:
    found = document.get("format")
    if type(found) is int and found > known:
        raise CannotCheck(f"{origin} has format {found}; this mutgate reads {known}.", "Upgrade mutgate.")
    if found is not None and type(found) is not int:
        raise CannotCheck(f'{origin} has "format": {json.dumps(found)}, not a whole number.', remedy)
    if found != known:
        raise CannotCheck(f'{origin} lacks "format": {known}.', remedy)
