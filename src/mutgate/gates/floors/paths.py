"""Which file of the project each path in a coverage report means."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from mutgate.errors import CannotCheck
from mutgate.project.layout import normal_path

_ELSEWHERE = re.compile(r"/|[A-Za-z]:/|\.\./")
_INSTALLED = re.compile(r"(?:^|.*/)(?:site|dist)-packages/(.*)")
_REMEDY = "Merge them with `paths` in coverage's configuration, then make the report again."


def locate(
    keys: Collection[str], root: str, files: Collection[str], import_roots: Collection[str]
) -> dict[str, str]:
    """The report's key by the path from `root`. Keys outside the project are left out."""
    paths = {key: normal_path(key) for key in keys}
    homes = _homes([path for path in paths.values() if not _INSTALLED.match(path)], root, files)
    located: dict[str, str] = {}
    for key, path in paths.items():
        if installed := _INSTALLED.match(path):
            copies = (normal_path(f"{folder}/{installed[1]}") for folder in import_roots)
            own = next((copy for copy in copies if copy in files), None)
        else:
            inside = (path.removeprefix(home) for home in homes if path.startswith(home))
            own = next((each for each in inside if not _ELSEWHERE.match(each)), None)
        if own and located.setdefault(own, key) != key:
            raise CannotCheck(f"The report lists {own} twice, as {located[own]} and {key}.", _REMEDY)
    return located


def _homes(paths: list[str], root: str, files: Collection[str]) -> list[str]:
    """What stands for the project's root at the start of the report's paths, longest first."""
    votes = Counter(start for path in paths for start, rest in _splits(path) if rest in files)
    root = f"{root.rstrip('/')}/"
    here = votes[""] + votes[root]
    # Made in a folder above, such as the top of a monorepo, which may have a conftest.py of its own.
    above = max((rest for _, rest in _splits(root)), key=votes.__getitem__)
    if votes[above] > here:
        return [above]
    if here:
        return [root, ""]
    # Made on another machine. Its folder's name tells a project from a sibling with the same files.
    name = "/" + root.split("/")[-2] + "/"
    ranks = {
        start: (count, start.endswith(name)) for start, count in votes.items() if _ELSEWHERE.match(start)
    }
    best = sorted((start for start in ranks if ranks[start] == max(ranks.values())), key=len)
    if rivals := [start for start in best if not start.startswith(best[0])]:
        raise CannotCheck(f"The report has the project both in {best[0]} and in {rivals[0]}.", _REMEDY)
    return best[:1] or [root, ""]


def _splits(path: str) -> Iterator[tuple[str, str]]:
    yield "", path
    for slash in re.finditer("/", path):
        yield path[: slash.end()], path[slash.end() :]
