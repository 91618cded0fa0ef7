"""The `generated` kind: code that a tool wrote, and would write again."""

import re

import libcst as cst

from mutgate.mutants.edits import Edit
from mutgate.mutants.noise.names import Names, last_name
from mutgate.mutants.outline import statement_of
from mutgate.mutants.places import Place

_PROTOBUF = ("_pb2.py", "_pb2_grpc.py")
_HEADER_LINES = 30
_THIS_FILE_IS = r"^\W*(this )?(file |code |module )?(is |was |has been )?"
_MARK = re.compile(
    r"(?<!\S)@generated\b"
    rf"|{_THIS_FILE_IS}(auto-?|automatically )generated\b"
    r"(?= *([^\w\s]|$|(by|from|with|using|on|file|code)\b))"
    rf"|{_THIS_FILE_IS}generated\b(?s:.*)\b(do not|don't) (edit|modify|change)"
    r"|^\W*do not (edit|modify)\b(?s:.*)generated\b",
    re.IGNORECASE | re.MULTILINE,
)
_HAND_WRITTEN_OPERATIONS = ("RunPython", "RunSQL")
_REVISION_NAMES = ("revision", "down_revision", "branch_labels", "depends_on")
_SCHEMA_OPERATION = re.compile(r"(create|drop|add|alter|rename|batch_alter)_\w+")


class Generated:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._is_alembic = names.imports("alembic") and bool(names.bindings(cst.Name("down_revision")))
        is_migration = self._is_alembic or any(map(self._is_django_migration, names.outline.places))
        # A migration says that it is generated, and is then edited by hand.
        self._is_whole = names.outline.source.path.endswith(_PROTOBUF) or (
            not is_migration and bool(_MARK.search(_header(names.outline.wrapper.module)))
        )

    def holds(self, edit: Edit) -> bool:
        return (
            self._is_whole or self._in_django(edit.part) or (self._is_alembic and self._in_alembic(edit.part))
        )

    def _is_django_migration(self, place: Place) -> bool:
        return type(place.node) is cst.ClassDef and any(
            self._names.origin(base.value) == "django.db.migrations.Migration" for base in place.node.bases
        )

    def _in_django(self, part: Place) -> bool:
        scope = part.nearest(cst.FunctionDef, cst.Lambda, cst.ClassDef)
        if not scope or not self._is_django_migration(scope):
            return False
        nodes = (each.node for each in (*part.upwards(), *self._names.outline.inside(part)))
        return not any(
            isinstance(node, cst.Call) and last_name(node.func) in _HAND_WRITTEN_OPERATIONS for node in nodes
        )

    def _in_alembic(self, part: Place) -> bool:
        statement = statement_of(part)
        function = statement.nearest(cst.FunctionDef)
        if not function:
            match statement.node:
                case cst.Assign(targets=[cst.AssignTarget(target=name)]) | cst.AnnAssign(target=name):
                    return last_name(name) in _REVISION_NAMES
            return False
        is_step = cst.ensure_type(function.node, cst.FunctionDef).name.value.startswith(
            ("upgrade", "downgrade")
        )
        return is_step and any(_is_schema_operation(up.node) for up in part.upwards())


def _is_schema_operation(node: cst.CSTNode) -> bool:
    match node:
        case cst.Call(func=cst.Attribute(value=cst.Name("op" | "batch_op"), attr=method)):
            return bool(_SCHEMA_OPERATION.fullmatch(method.value))
    return False


def _header(module: cst.Module) -> str:
    """The comments before any code, and the first line of the docstring."""
    comments = [line.comment.value for line in module.header[:_HEADER_LINES] if line.comment]
    return "\n".join([*comments, *(module.get_docstring() or "").splitlines()[:1]])
