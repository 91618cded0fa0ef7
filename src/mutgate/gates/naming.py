"""Lists of names in a finding's message."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

_MOST_NAMED = 8


def some(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    more = f" and {len(names) - most} more" if names[most:] else ""
    return ", ".join(names[:most]) + more


def by_package(paths: Sequence[str], everything: Iterable[str]) -> list[str]:
    """In a long list, a package whose modules are all listed stands for them."""
    if len(paths) <= _MOST_NAMED:
        return list(paths)
    mixed = {folder for path in set(everything) - set(paths) for folder in PurePosixPath(path).parents}
    packages: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        folders = reversed(PurePosixPath(path).parents[:-1])
        packages[next((f"{folder}/" for folder in folders if folder not in mixed), path)].append(path)
    return [
        f"{name} ({len(inside)} modules)" if inside[1:] else inside[0] for name, inside in packages.items()
    ]
