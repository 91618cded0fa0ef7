"""Names that a change replaces consistently, at their definition and wherever they are used."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence

from mutgate.edits.model import Difference
from mutgate.edits.tree import Node, Tree

# For each function of the new code, and under None for all of the code: each old name by its new one.
Renames = dict[Node | None, dict[str, str]]
_MEMBERS = ("Attribute", "keyword", "alias")


def find_renames(files: Sequence[tuple[Tree, Tree]], differences: Sequence[Difference]) -> Renames:
    olds, news = ([node for pair in files for node in pair[side].nodes if node.name] for side in (0, 1))
    moved_modules = {_stem(old) for old, new in files if not new.source.text}
    pairs: dict[Node | None, set[tuple[str, str]]] = defaultdict(set)
    for difference in differences:
        old, new = (*difference.old, None)[0], (*difference.new, None)[0]
        if not (old and new and difference.is_label and new.binds and old.name != new.name):
            continue
        is_other_import = new.kind == "alias" and (old.value or old.name) != (new.value or new.name)
        is_special = any(each.name.endswith("__") for each in (old, new))
        if not is_special and (not is_other_import or old.name.rpartition(".")[2] in moved_modules):
            is_local = new.function not in (None, new) and new.kind != "Attribute"
            pairs[new.function if is_local else None].add((old.name, new.name))
    renames: Renames = defaultdict(dict)
    for function, found in pairs.items():
        before, after = olds, news
        if function and function.partner:
            before, after = (_variables(each) for each in (function.partner, function))
        was_there, is_bound = {each.name for each in before}, {each.name for each in after if each.binds}
        for old_name, new_name in found:
            is_one_to_one = sum(one == old_name or other == new_name for one, other in found) == 1
            if is_one_to_one and new_name not in was_there and old_name not in is_bound:
                renames[function][new_name] = old_name
    return {scope: names for scope, names in renames.items() if names}


def apply_renames(trees: Sequence[Tree], renames: Renames) -> None:
    """Gives the new trees the old names."""
    everywhere, parameters = renames.get(None, {}), {}
    for function, names in renames.items():
        for node in _variables(function) if function else ():
            if node.kind == "arg" and node.name in names and function:
                parameters[node.name] = names[node.name]
            node.name = names.get(node.name, node.name)
    for node in (node for tree in trees for node in tree.nodes):
        node.name = everywhere.get(node.name, node.name)
        node.value = everywhere.get(node.value, node.value) if node.kind == "alias" else node.value
        if node.kind == "keyword" and node.partner and parameters.get(node.name) == node.partner.name:
            node.name = node.partner.name


def _variables(function: Node) -> list[Node]:
    return [each for each in function.walk()[1:] if each.name and each.kind not in _MEMBERS]


def _stem(tree: Tree) -> str:
    return posixpath.basename(tree.source.path.removesuffix(".py").removesuffix("/__init__"))
