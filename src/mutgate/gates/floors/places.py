"""The folders and files that floors stand on."""

import posixpath
from collections.abc import Collection, Iterable

from mutgate.errors import CannotCheck
from mutgate.gates.floors.baseline import PATH
from mutgate.project.layout import Layout, is_test_code, is_within, normal_path
from mutgate.project.scopes import dotted, resolve_scope


def holding(name: str, files: Iterable[str]) -> list[str]:
    """The files that have a floor's name among their components."""
    components = f".{dotted(normal_path(name))}."
    return [path for path in files if components == "..." or components in f".{dotted(path)}."]


def place_of(name: str, files: Collection[str]) -> str:
    if any(is_within(path, name) for path in files):  # as --update writes it
        return name
    near = holding(name, files)
    try:
        # `store` means the package, even beside a `tests/store`.
        return resolve_scope(name, [path for path in near if not is_test_code(path)] or near or files)
    except CannotCheck as error:
        if near:
            raise CannotCheck(f"In {PATH}: {error.cause}", error.remedy) from error
        hint = f"{error.remedy} " if error.remedy.endswith("?") else ""
        raise no_file(name, hint) from error


def no_file(name: str, hint: str = "") -> CannotCheck:
    remedy = f"{hint}Mend its name in {PATH}, or take it out if its code is gone."
    return CannotCheck(f"The floor {name!r} matches no file with code to cover.", remedy)


def packages(layout: Layout) -> list[str]:
    """Each folder that holds a module, and each module that is in no package."""
    folders = {path: posixpath.dirname(path) or "." for path in layout.modules}
    return sorted({path if folder in layout.import_roots else folder for path, folder in folders.items()})
