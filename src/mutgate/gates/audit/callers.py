"""The no caller rule. It goes by names, so a namesake that is used hides a finding and never makes one."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from mutgate.gates.audit_settings import Rule
from mutgate.gates.findings import Finding, Level
from mutgate.gates.guards.digests import definitions

# Any other decorator may hand the function to a framework.
_PLAIN_DECORATORS = {
    *("staticmethod", "classmethod", "property", "cached_property", "setter", "deleter", "final"),
    *("cache", "lru_cache", "contextmanager", "asynccontextmanager", "overload", "singledispatch"),
}
_PLAIN_BASES = {"object", "ABC", "Generic", "NamedTuple"}
_HOOK = re.compile(r"__\w+__|pytest_\w+")
_DOTTED_NAME = re.compile(r"[\w.:]+")
_PREFIX = re.compile(r"(?m)^(_*[a-z]\w*_)(?:\{\w*\}|%s)?$")
_Definition = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Code:
    """By path."""

    product: Mapping[str, ast.Module]  # all that is no test, scripts included
    tests: Mapping[str, ast.Module]
    modules: Mapping[str, str]  # the sources' names
    before: Mapping[str, ast.Module | None]  # the changed files at the merge base; None for a new one
    configured: Collection[str] = ()  # the words of configuration files and templates
    public: Sequence[str] = ()
    documented: Collection[str] = ()  # modules, classes and functions in the API reference


@dataclass(frozen=True)
class _New:
    path: str
    name: str
    node: _Definition

    def holds(self, path: str, line: int) -> bool:
        return path == self.path and self.node.lineno <= line <= (self.node.end_lineno or 0)


def no_caller(code: Code) -> Iterator[Finding]:
    uses, in_tests = _Uses(code.product), _Uses(code.tests)
    functions = [new for new in _new_functions(code) if not _needs_no_caller(new, code, uses)]
    exported = [new for new in functions if _is_exported(new, code, uses)]
    uncalled = [new for new in functions if new not in exported]
    # Functions that are called only by one another have no caller either.
    while called := [new for new in uncalled if uses.calls(new, ignoring=uncalled)]:
        uncalled = [new for new in uncalled if new not in called]
    for new in uncalled:
        name = f"{code.modules[new.path]}:{new.name}"
        who = "only tests refer" if in_tests.calls(new, ignoring=()) else "nothing in use refers"
        remedy = "Call it, delete it, or declare it public in __all__."
        yield Rule.NO_CALLER.finding(
            name, f"{name} is new, and {who} to it.", new.path, new.node.lineno, remedy
        )
    for new in exported:
        is_passed_on = new.name in uses.passed_on or code.modules[new.path].rpartition(".")[2] in uses.starred
        if is_passed_on and "." not in new.name and not uses.calls(new, ignoring=[new, *uncalled]):
            name = f"{code.modules[new.path]}:{new.name}"
            message = f"{name} is new, and is only re-exported: nothing in the project calls it."
            remedy = "If it is for the project's users, name it under public in [tool.mutgate.audit]."
            finding = Rule.NO_CALLER.finding(name, message, new.path, new.node.lineno, remedy)
            yield replace(finding, level=Level.WARNING)


def _new_functions(code: Code) -> Iterator[_New]:
    def names(tree: ast.Module | None) -> set[str]:
        return {name for name, _ in definitions(tree)} if tree else set()

    moved = {name for path, old in code.before.items() for name in names(old) - names(code.product.get(path))}
    for path, old in sorted(code.before.items()):
        if path in code.modules and path in code.product:
            known, never_run = names(old) | moved, _only_for_type_checkers(code.product[path])
            for name, node in dict(definitions(code.product[path])).items():
                if name not in known and not isinstance(node, ast.ClassDef) and node not in never_run:
                    yield _New(path, name, node)


def _only_for_type_checkers(tree: ast.Module) -> set[ast.AST]:
    blocks = (
        each
        for each in ast.walk(tree)
        if isinstance(each, ast.If) and _last_name(each.test) == "TYPE_CHECKING"
    )
    return {node for block in blocks for statement in block.body for node in ast.walk(statement)}


def _last_name(node: ast.expr) -> str:
    return re.split(r"[(\[]", ast.unparse(node))[0].rpartition(".")[2]


def _is_exported(new: _New, code: Code, uses: "_Uses") -> bool:
    short, top = new.node.name, new.name.partition(".")[0]
    is_starred = code.modules[new.path].rpartition(".")[2] in uses.starred and not top.startswith("_")
    is_named = top in uses.declared or top in uses.passed_on
    return (is_named or is_starred) and (short == top or not short.startswith("_"))


def _needs_no_caller(new: _New, code: Code, uses: "_Uses") -> bool:
    module, short, top = code.modules[new.path], new.node.name, new.name.partition(".")[0]
    is_documented = not top.startswith("_") and {module, f"{module}.{top}", top} & set(code.documented)
    return bool(
        _HOOK.fullmatch(short)
        or short in code.configured
        or short.startswith(tuple(uses.prefixes))
        or (is_documented and not short.startswith("_"))
        or any(fnmatchcase(f"{module}:{new.name}", pattern) for pattern in code.public)
        or {_last_name(each) for each in new.node.decorator_list} - _PLAIN_DECORATORS
        # A private class has public methods so that it can be handed to other code.
        or (top.startswith("_") and not short.startswith("_"))
        or ("." in new.name and _may_override(new, uses))
    )


def _may_override(new: _New, uses: "_Uses") -> bool:
    """A library may call any method of its subclasses, or of a proxy for one of its objects."""
    classes = [each for each in uses.classes[new.name.split(".")[-2]] if new.node in ast.walk(each)]
    for each in classes:  # it grows
        if "__getattr__" in dict(definitions(each)) and not new.node.name.startswith("_"):
            return True
        for base in {_last_name(base) for base in each.bases} - _PLAIN_BASES:
            parents = [parent for parent in uses.classes[base] if parent is not each]
            if not parents or any(new.node.name in dict(definitions(parent)) for parent in parents):
                return True
            classes += [parent for parent in parents if parent not in classes]
    return False


class _Uses:
    def __init__(self, trees: Mapping[str, ast.Module]) -> None:
        self.classes: dict[str, list[ast.ClassDef]] = defaultdict(list)
        self.declared: set[str] = set()  # in `__all__`
        self.passed_on: set[str] = set()  # by an import that is there for other modules
        self.starred: set[str] = set()  # modules that a package exports whole
        self.prefixes: set[str] = set()  # of names that are put together at run time
        self._bare: dict[str, list[tuple[str, int]]] = defaultdict(list)
        self._qualified: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for path, tree in trees.items():
            self._read(path, tree)

    def _read(self, path: str, tree: ast.Module) -> None:
        nodes = list(ast.walk(tree))
        imports = [
            (node, alias) for node in nodes if isinstance(node, ast.ImportFrom) for alias in node.names
        ]
        imported = {alias.asname or alias.name: alias.name for _, alias in imports}
        looks_up = any(isinstance(node, ast.Name) and node.id in ("getattr", "globals") for node in nodes)
        for source, alias in imports:
            if alias.asname == alias.name or (path.endswith("__init__.py") and source in tree.body):
                self.passed_on.add(alias.name)
                self.starred.update([(source.module or "").rpartition(".")[2]] if alias.name == "*" else ())
        lists = (each for each in nodes if isinstance(each, ast.Assign | ast.AugAssign | ast.AnnAssign))
        in_all = {inner for each in lists if _declares_all(each) for inner in ast.walk(each)}
        for node in nodes:
            match node:
                case ast.ClassDef():
                    self.classes[node.name].append(node)
                case ast.Name(ctx=ast.Load()):
                    # A module may both import a name and define it, as a fallback.
                    self._bare[node.id].append((path, node.lineno))
                    if node.id in imported or "*" in imported:
                        self._qualified[imported.get(node.id, node.id)].append((path, node.lineno))
                case ast.Attribute():
                    self._qualified[node.attr].append((path, node.lineno))
                case ast.Constant(value=str(text)) if _DOTTED_NAME.fullmatch(text) and node not in in_all:
                    self._qualified[re.split(r"[.:]", text)[-1]].append((path, node.lineno))
                case ast.Assign() | ast.AugAssign() | ast.AnnAssign() if _declares_all(node):
                    self.declared.update(imported.get(text, text) for text in _strings(node))
                case ast.JoinedStr() | ast.BinOp() | ast.Call(func=ast.Attribute(attr="format")) if looks_up:
                    self.prefixes.update(_PREFIX.findall("\n".join(_strings(node))))

    def calls(self, new: _New, ignoring: Sequence[_New]) -> bool:
        short = new.node.name
        places = [*self._qualified[short], *(place for place in self._bare[short] if place[0] == new.path)]
        return any(not any(each.holds(*place) for each in ignoring) for place in places)


def _declares_all(node: ast.Assign | ast.AugAssign | ast.AnnAssign) -> bool:
    return getattr(node.targets[0] if isinstance(node, ast.Assign) else node.target, "id", "") == "__all__"


def _strings(node: ast.AST) -> list[str]:
    return [
        each.value
        for each in ast.walk(node)
        if isinstance(each, ast.Constant) and isinstance(each.value, str)
    ]
