"""What a Python file may import or disturb, read from its text."""

import ast
import re
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

_RUN_UNKNOWN_CODE = {
    *("subprocess", "runpy", "pkgutil", "doctest", "pexpect", "sh", "plumbum", "pluggy", "stevedore"),
    *("django", "celery", "hydra", "sybil", "nbclient", "shelve", "exec", "eval", "__import__"),
    *("import_module", "spec_from_file_location", "SourceFileLoader", "entry_points", "system", "popen"),
    *("execv", "execvp", "posix_spawn", "create_subprocess_exec", "create_subprocess_shell", "fileConfig"),
    *("pytester", "testdir", "script_runner", "pytest_collect_file", "execl", "execlp", "execve", "execvpe"),
    *("spawnl", "spawnv", "pytest_examples", "mktestdocs", "xdoctest", "testbook", "papermill", "pydoc"),
}
_IMPORTERS = {"import_module", "__import__", "importorskip"}
_MUTATORS = {
    *("append", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "discard", "clear"),
    *("register", "put", "set", "seed"),
}
_KEEP_STATE = {"cache", "lru_cache", "singledispatch", "__subclasses__", "__init_subclass__"}
_INERT = {*sys.stdlib_module_names, "pytest", "hypothesis", "attr", "attrs", "typing_extensions"} - {"atexit"}
_DOTTED = re.compile(r"\w+([.:]\w+)+")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


@dataclass
class Facts:
    """Names are dotted. One that starts with a slash is a path from the top, from a relative import."""

    names: set[str] = field(default_factory=set)  # that it may import
    changes: set[str] = field(default_factory=set)  # imported names whose state it may change
    strings: set[str] = field(default_factory=set)
    blind: set[str] = field(default_factory=set)  # how it runs code that cannot be seen from here
    effects: set[str] = field(default_factory=set)  # how importing it may affect any test
    effects_use_imports: bool = False  # else its own text settles what they are
    is_stateful: bool = False
    has_tests: bool = False


def read_facts(path: str, versions: list[bytes]) -> Facts:
    """What holds for any of the versions."""
    facts = Facts()
    for content in versions:
        try:
            with warnings.catch_warnings(action="ignore"):
                _Reader(path, ast.parse(content), facts).read()
        except (SyntaxError, ValueError, RecursionError):
            facts.blind.add("cannot be parsed")
    return facts


def _word(node: ast.AST) -> str:
    if isinstance(node, ast.Call):
        return _word(node.func)
    return next((getattr(node, key) for key in ("id", "attr", "arg") if getattr(node, key, None)), "")


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def _at_import(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    is_main = isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"
    skipped = getattr(node, "body", ()) if is_main or isinstance(node, _FUNCTIONS) else ()
    for child in ast.iter_child_nodes(node):
        if child is not skipped and not (isinstance(skipped, list) and child in skipped):
            yield from _at_import(child)


def _changed_object(node: ast.AST) -> ast.AST | None:
    match node:
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
            return node.value
        case ast.Call(func=ast.Attribute(attr=method, value=owner)) if method in _MUTATORS:
            return owner
        case ast.Call(func=ast.Name(id="setattr" | "delattr" | "next"), args=[owner, *_]):
            return owner
    return None


def _outlives_test_file(decorator: ast.AST) -> bool:
    """Whether it makes a fixture whose value the tests of several files hold."""
    return _word(decorator) == "fixture" and any(
        each.arg == "scope" and getattr(each.value, "value", None) not in ("function", "class", "module")
        for each in getattr(decorator, "keywords", ())
    )


class _Reader:
    def __init__(self, path: str, tree: ast.Module, facts: Facts) -> None:
        self._path, self._tree, self._facts = path, tree, facts
        self._imported: dict[str, str] = {}
        self._globals = {"cls", "mcs"}

    def read(self) -> None:
        nodes = list(ast.walk(self._tree))
        for node in nodes:
            self._note_import(node)
        for statement in self._tree.body:
            for node in _at_import(statement):
                self._note_import_time(node, statement)
        prose = {node.value for node in nodes if isinstance(node, ast.Expr)}
        # An import by a literal name is as good as a statement.
        resolved: set[ast.AST] = set()
        for node in nodes:
            match node:
                case ast.Call(args=[ast.Constant(value=str(name))]) if _word(node) in _IMPORTERS:
                    self._facts.names.add(name)
                    resolved.add(node.func)
                case ast.Constant(value=str(text)):
                    self._note_text(text, is_prose=node in prose)
                case ast.Name() | ast.Attribute() | ast.arg() if node not in resolved:
                    self._note_use(node)
                case ast.Global() | ast.Nonlocal():
                    self._facts.is_stateful = True
            if (owner := _changed_object(node)) and _root(owner) != "__all__":
                self._note_change(_root(owner))

    def _note_import(self, node: ast.AST) -> None:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            return
        start = ""
        if isinstance(node, ast.ImportFrom):
            package = ["/", *self._path.split("/")[: -node.level]] if node.level else []
            start = ".".join(filter(None, (*package, node.module))) + "."
        for alias in node.names:
            name = start + alias.name
            self._facts.names.add(name)
            bound = alias.name.split(".")[0]
            self._imported[alias.asname or bound] = name if alias.asname else start + bound
            if name.split(".")[0] in _RUN_UNKNOWN_CODE:
                self._facts.blind.add(f"uses {name.split('.')[0]}")

    def _note_import_time(self, node: ast.AST, statement: ast.stmt) -> None:
        facts, owner = self._facts, _changed_object(node)
        if (
            isinstance(node, ast.Expr)
            and isinstance(node.value, ast.Call)
            and _word(node.value) not in _IMPORTERS
        ):
            if not ast.unparse(node).startswith(("sys.path.", "__all__.")):
                self._note_effect(f"calls {_word(node.value) or 'a function'}() at import", statement)
        elif owner and _root(owner) in self._imported and ast.unparse(owner) != "sys.path":
            self._note_effect(f"changes {_root(owner)} at import", statement)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            self._globals.add(node.id)
            if node.id == "pytest_plugins":
                facts.blind.add("loads pytest plugins")
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            is_instance = isinstance(node.value, ast.Call) and self._library(node.value) not in _INERT
            facts.is_stateful |= is_instance or ast.unparse(node.value) in ("[]", "{}")
            self._note_registration(node.value)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            self._globals.add(node.name)
            bases = " ".join(map(ast.unparse, getattr(node, "bases", ())))
            facts.has_tests |= node.name.startswith(("test", "Test")) or "Test" in bases
            facts.is_stateful |= node.name in _KEEP_STATE
            if node.name.startswith("pytest_"):
                self._note_effect(f"defines the hook {node.name}", node)
            if node.name in _RUN_UNKNOWN_CODE and node.name.startswith("pytest_"):
                facts.blind.add("collects files as tests")
            for decorator in node.decorator_list:
                facts.is_stateful |= _outlives_test_file(decorator)
                self._note_registration(ast.Call(decorator, [], []))

    def _note_effect(self, how: str, cause: ast.AST) -> None:
        self._facts.effects.add(how)
        is_plain = isinstance(cause, ast.Expr | ast.Assign) and all(map(self._is_standard, ast.walk(cause)))
        self._facts.effects_use_imports |= not is_plain

    def _is_standard(self, node: ast.AST) -> bool:
        """Whether it leads to nothing but the standard library, like each part of `random.seed(0)`."""
        if isinstance(node, ast.Name):
            return self._library(node) in sys.stdlib_module_names - {"importlib"}
        return not (isinstance(node, ast.Constant) and _DOTTED.fullmatch(str(node.value)))

    def _library(self, node: ast.AST) -> str:
        return self._imported.get(_root(node), "").split(".")[0]

    def _note_registration(self, node: ast.AST) -> None:
        if isinstance(node, ast.Call) and _root(node) in self._imported and self._library(node) not in _INERT:
            self._note_change(_root(node))

    def _note_change(self, name: str) -> None:
        if name not in self._imported:
            self._facts.is_stateful |= name in self._globals
        elif self._imported[name] != "sys":  # sys.path; a use of sys.modules is blind already
            self._facts.changes.add(self._imported[name])

    def _note_use(self, node: ast.Name | ast.Attribute | ast.arg) -> None:
        origin = self._imported.get(_root(node))
        name = ".".join([origin, *ast.unparse(node).split(".")[1:]]) if origin else _word(node)
        word = name.rpartition(".")[2]
        # model.eval() and platform.system() run no unknown code.
        is_namesake = (
            isinstance(node, ast.Attribute) and word in ("eval", "exec", "system") and origin != "os"
        )
        if (word in _RUN_UNKNOWN_CODE and not is_namesake) or name in ("sys.modules", "pickle.load"):
            self._facts.blind.add(f"uses {name}")
        if name == "pytest.exit":
            self._note_effect("may end the session", node)
        self._facts.is_stateful |= word in _KEEP_STATE
        if origin:
            self._facts.names.add(name)

    def _note_text(self, text: str, *, is_prose: bool) -> None:
        if _DOTTED.fullmatch(text):  # the target of a patch, an entry point, a setting
            self._facts.names.add(text.replace(":", "."))
        if not is_prose:
            self._facts.strings.add(text)
