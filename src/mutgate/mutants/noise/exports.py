"""The `exports` kind: what a module says about itself."""

import libcst as cst

from mutgate.mutants.edits import Edit
from mutgate.mutants.noise.names import Names, last_name
from mutgate.mutants.outline import statement_of

_NAMES = frozenset(
    f"__{name}__"
    for name in (
        *("all", "version", "version_info", "version_tuple", "title", "summary", "description", "status"),
        *("author", "authors", "author_email", "email", "maintainer", "credits", "contact", "date"),
        *("license", "copyright", "url", "uri", "homepage", "docformat", "lazy_modules"),
    )
)


def is_export(_names: Names, edit: Edit) -> bool:
    statement = statement_of(edit.part)
    if statement.nearest(cst.FunctionDef, cst.ClassDef):
        return False
    match statement.node:
        case cst.Assign(targets=targets):
            named: list[cst.CSTNode] = [each.target for each in targets]
        case (
            cst.AnnAssign(target=target)
            | cst.AugAssign(target=target)
            | cst.Expr(value=cst.Call(func=cst.Attribute(value=target)))
        ):
            named = [target]
        case _:
            return False
    return all(isinstance(each, cst.Name) and last_name(each) in _NAMES for each in named)
