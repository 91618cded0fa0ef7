"""Turning a scope's name into the path of a module or package."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from mutgate.errors import CannotCheck, suggest
from mutgate.project.layout import normal_path


def dotted(path: str) -> str:
    return path.removesuffix(".py").replace("/", ".")


def resolve_scope(name: str, modules: Iterable[str]) -> str:
    """The one file or folder whose last components are `name`, dotted or as a path."""
    paths = {str(place) for path in modules for place in (PurePosixPath(path), *PurePosixPath(path).parents)}
    wanted = normal_path(name)
    if name and wanted in paths:
        return wanted
    tail = f".{dotted(wanted)}"
    found = sorted(path for path in paths - {"."} if f".{dotted(path)}".endswith(tail))
    # A whole import name beats a deeper namesake: `shop` is not ambiguous with `shop.shop`.
    whole = [path for path in found if f".{dotted(path.removeprefix('src/'))}" == tail]
    if len(found := whole or found) == 1:
        return found[0]
    if found:
        raise CannotCheck(f"The scope {name!r} is ambiguous.", f"Name one of {', '.join(found)}.")
    depth = tail.count(".")
    names = [".".join(dotted(path).split(".")[-depth:]) for path in paths - {"."}]
    remedy = suggest(tail[1:], names, "`mutgate scopes` lists the modules.")
    raise CannotCheck(f"No module or package matches the scope {name!r}.", remedy)
