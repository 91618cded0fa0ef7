"""The text of a file with some of its edits undone, and the rest as they are."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from mutgate.edits.model import Difference
from mutgate.edits.renames import Renames
from mutgate.edits.tree import BLOCKS, Node
from mutgate.mutants.model import split_lines

_LOOSE = ("BoolOp", "Compare", "BinOp", "UnaryOp", "IfExp", "Lambda", "Await")
_TIGHT = ("BoolOp", "Compare", "BinOp", "UnaryOp", "IfExp", "Attribute", "Await", "Starred", "comprehension")
_WORD_OR_STRING = re.compile(r"""(?<![fF])(?<![fF][rR])("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|\w+""")


@dataclass(frozen=True)
class Splice:
    start: int
    end: int
    text: str
    node: Node  # of the new tree: what runs whenever the old code would


def splice_for(difference: Difference, renames: Renames) -> Splice:
    """The smallest piece of old text that can stand in the new file."""
    found = _in_block(difference) if difference.place in BLOCKS and not difference.is_label else None
    if not found and len(difference.old) == len(difference.new) == 1:
        found = _replacement(difference.old[0], difference.new[0], is_header=difference.is_label)
    old, new, place = difference.old_parent, difference.new_parent, difference.place
    while not found:
        found = _replacement(old, new, is_header=place not in BLOCKS)
        assert new.parent or found
        new, place = new.parent or new, new.place
        while not new.partner and new.parent:
            new, place = new.parent, new.place
        old = new.partner or old
    names = {**renames.get(None, {}), **renames.get(found.node.function, {})}
    return Splice(found.start, found.end, _renamed(found.text, {b: a for a, b in names.items()}), found.node)


def spliced(text: str, splices: Iterable[Splice]) -> tuple[int, int, str]:
    """As one replacement. A splice that lies inside another is a part of that one already."""
    ordered = sorted(splices, key=lambda each: (each.start, each.end > each.start, -each.end))
    start, end, parts = ordered[0].start, ordered[0].start, []
    for splice in dict.fromkeys(ordered):
        if splice.start >= end:
            parts += [text[end : splice.start], splice.text]
            end = splice.end
    return start, end, "".join(parts)


def _renamed(text: str, names: Mapping[str, str]) -> str:
    return _WORD_OR_STRING.sub(lambda match: names.get(match[0], match[0]), text) if names else text


def _indent(node: Node) -> str:
    """All that is before it on its line."""
    source = node.tree.source
    return str(source.text[source.line_starts[node.tree.line_of(node.start) - 1] : node.start])


def _after(node: Node) -> int:
    """The offset of the line that follows it."""
    starts, line = node.tree.source.line_starts, node.tree.line_of(node.end - 1)
    return int(starts[line] if line < len(starts) else len(node.tree.source.text))


def _is_elif(node: Node) -> bool:
    return node.kind == "If" and node.text.startswith("elif")


def _has_own_lines(node: Node) -> bool:
    rest = node.tree.source.text[node.end : _after(node)]
    return not _indent(node).strip() and rest.strip()[:1] in ("", "#") and not _is_elif(node)


def _reindented(first: Node, end: int, indent: str) -> str:
    """The text from this node on, for a place with another indentation. Strings keep their lines."""
    tree, was, offset, lines = first.tree, _indent(first), first.start, []
    for number, line in enumerate(split_lines(tree.source.text[first.start : end])):
        around = tree.at(offset, offset)
        is_in_string = around.kind in ("Constant", "JoinedStr") and around.start < offset
        is_moved = number and line.strip() and line.startswith(was) and not is_in_string
        lines.append(indent + line[len(was) :] if is_moved else line)
        offset += len(line)
    return "".join(lines)


def _in_block(difference: Difference) -> Splice | None:
    """None if whole lines will not do, as where a block would be left empty or needs its `else`."""
    old, new, parent = difference.old, difference.new, difference.new_parent
    siblings, index = parent.fields.get(difference.place, []), difference.index
    neighbour = next(iter(new or siblings[max(index - 1, 0) : index + 1]), None)
    if parent.kind == "Module" and not neighbour:
        end = len(parent.tree.source.text)
        return Splice(end, end, f"\n{_reindented(old[0], old[-1].end, '')}\n", parent)
    is_clause = difference.place in ("handlers", "cases")
    if not neighbour or not all(map(_has_own_lines, (*old, *new, neighbour))) or neighbour.has_own_text:
        return None
    indent, is_emptied = _indent(neighbour), not old and len(new) == len(siblings)
    if is_emptied and (is_clause or (difference.place != "body" and parent.kind == "Try")):
        return None
    code = _reindented(old[0], old[-1].end, indent) if old else "pass" * is_emptied
    lines = f"{indent}{code}\n" if code else ""
    reached = parent if is_clause else neighbour
    if new:
        return Splice(new[0].start - len(indent), _after(new[-1]), lines, reached)
    at = _after(neighbour) if index else neighbour.start - len(indent)
    is_unended = at and parent.tree.source.text[at - 1] not in "\r\n"
    return Splice(at, at, "\n" * bool(is_unended) + lines, reached)


def _replacement(old: Node, new: Node, *, is_header: bool) -> Splice | None:
    if new.kind == "Module":
        return Splice(0, new.end, old.text, new)
    if old.has_own_text and new.has_own_text:
        return Splice(new.start, new.end, _expression(old, new), new)
    if not (new.is_statement or new.kind in ("ExceptHandler", "match_case")) or _is_elif(old) != _is_elif(
        new
    ):
        return None
    if is_header and (ends := [_header_end(each) for each in (old, new)]) and all(ends):
        return Splice(new.start, ends[1], _reindented(old, ends[0], _indent(new)), new)
    if "body" in old.fields and _indent(new).strip():
        return None
    return Splice(new.start, new.end, _reindented(old, old.end, _indent(new)), new)


def _header_end(node: Node) -> int:
    """Just past the colon of a compound statement. 0 for any other."""
    if "body" not in node.fields and node.kind not in ("FunctionDef", "AsyncFunctionDef", "ClassDef"):
        return 0
    parts = [each for place, listed in node.fields.items() if place not in BLOCKS for each in listed]
    last = max((each.end for each in parts), default=0)
    start = max(last, node.start, node.tree.source.line_starts[max(node.line - 1, 0)])
    found = re.compile(r":(?=[ \t]*(#.*)?\r?$)", re.MULTILINE).search(node.tree.source.text, start, node.end)
    body = node.fields.get("body")
    return found.end() if found and (not body or found.end() <= body[0].start) else 0


def _expression(old: Node, new: Node) -> str:
    """A generator or a tuple has its brackets in its own text, and a call may share the generator's."""
    text, parent = old.text, new.parent
    is_operand = parent is not None and (
        parent.kind in _TIGHT or new.place == "func" or parent.kind == "Subscript"
    )
    is_bare = old.kind in ("NamedExpr", "Yield", "YieldFrom") or (old.kind == "Tuple" and text[0] != "(")
    is_enclosed = old.kind not in (*_LOOSE, "Constant", "JoinedStr", "Call", "Attribute") or "\n" not in text
    needs_brackets = (
        (old.kind in _LOOSE and is_operand)
        or (is_bare and not (parent and (parent.is_statement or new.place == "slice") and "\n" not in text))
        or (new.kind == "GeneratorExp" and old.kind != new.kind)
        or not is_enclosed
    )
    return f"({text})" if needs_brackets and old.kind not in ("Starred", "Slice") else text
