"""A mutant as a patch for `git apply`."""

import difflib
import io
import os
import re

from mutgate.mutants.model import Mutant, Source

_NO_NEWLINE = b"\n\\ No newline at end of file\n"


def patch(source: Source, mutant: Mutant, prefix: str) -> bytes:
    """In the file's own bytes. Its path is from the top of the repository, as in git's own patches."""
    # Unlike Python, git ends a line only at a line feed.
    before, after = (
        io.BytesIO(text.encode(source.encoding, errors="backslashreplace")).readlines()
        for text in (source.text, source.edited(mutant))
    )
    old, new = (_quoted(f"{side}/{prefix}{source.path}") for side in "ab")
    lines = difflib.diff_bytes(difflib.unified_diff, before, after, old, new)
    body = b"".join(line if line.endswith(b"\n") else line + _NO_NEWLINE for line in lines)
    return b"diff --git %s %s\n%s" % (old, new, body)


def _quoted(path: str) -> bytes:
    name = os.fsencode(path)
    escaped = re.sub(rb'[^ -~]|["\\]', lambda match: b"\\%03o" % ord(match[0]), name)
    return name if escaped == name and b" " not in name else b'"%s"' % escaped
