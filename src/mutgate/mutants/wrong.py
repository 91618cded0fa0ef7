"""A guard's wrong implementations, as the files that they change."""

import os
import tempfile
import warnings
from pathlib import Path

import libcst as cst
from libcst.metadata import MetadataWrapper, ScopeProvider

from mutgate.errors import CannotCheck, suggest
from mutgate.mutants.bodies import Body, bodies
from mutgate.mutants.model import Source
from mutgate.workspace.repository import GitFailed, run_git
from mutgate.workspace.snapshot import Snapshot

Changes = dict[str, bytes | None]  # by path from the top of the repository; None deletes


def find_body(source: Source, name: str) -> Body:
    functions = list(bodies(source))
    named = [body for body in functions if body.name == name]
    if not named:
        remedy = suggest(name, [body.name for body in functions], "Name a function or method as the target.")
        raise CannotCheck(f"{source.path} has no function {name}.", remedy)
    # Of a property, the getter.
    named = [body for body in named if not {"setter", "deleter"} & set(body.decorators)] or named
    if len(named) > 1:
        raise CannotCheck(
            f"{source.path} defines {name} {len(named)} times.", "Use a patch instead of a stub."
        )
    return named[0]


def stubbed(body: Body, stub: str) -> bytes:
    """Any check fails on a slip in the stub, so a slip must not pass for a proof."""
    source, text = body.outline.source, body.replaced_by(stub)
    try:
        edited = cst.parse_module(text)
    except cst.ParserSyntaxError as error:
        raise CannotCheck(f"The stub `{stub}` is not valid Python.", "Mend it.", error.message) from error
    # Only a compiler knows that `break` needs a loop, and ours may be too old for the rest of the file.
    if (slip := _compiler_error(text)) and not _compiler_error(source.text):
        raise CannotCheck(f"The stub `{stub}` is not valid Python: {slip}.", "Mend it.")
    unknown = _undefined(edited) - _undefined(body.outline.wrapper.module)
    if unknown and "import *" not in source.text:
        cause = f"The stub `{stub}` uses {min(unknown)}, which {body.name} does not have."
        raise CannotCheck(cause, "Mend it: the check would fail only on the NameError.")
    return text.encode(source.encoding, errors="backslashreplace")


def _compiler_error(text: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "stub", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error.msg
    return ""


def _undefined(module: cst.Module) -> set[str]:
    scopes = filter(None, set(MetadataWrapper(module).resolve(ScopeProvider).values()))
    reads = (each.node for scope in scopes for each in scope.accesses if not each.referents)
    return {each.value for each in reads if isinstance(each, cst.Name)} - {"__file__"}


def patched(snapshot: Snapshot, patch: str) -> Changes:
    """git applies it to copies with LF endings, so that a checkout's line endings do not matter."""
    with tempfile.TemporaryDirectory() as name:
        folder, file = Path(name, "tree"), Path(name, "patch")
        content = snapshot.read(snapshot.prefix + patch).removeprefix(b"\xef\xbb\xbf")
        file.write_bytes(content.replace(b"\r\n", b"\n").removesuffix(b"\n") + b"\n")
        run_git(Path(name), "init", "--template=", "tree")  # or git might find a repository above
        try:
            # A renamed file is listed by its new name, so by its old one in reverse.
            listed = "".join(
                run_git(folder, "apply", "--numstat", "-z", *way, str(file)) for way in ([], ["-R"])
            )
            paths = {entry.split("\t", 2)[-1] for entry in listed.split("\0") if entry}
            # `git diff` gives paths from the top, and with --relative from the project.
            base = snapshot.prefix if any(snapshot.prefix + path in snapshot.files for path in paths) else ""
            old = {path: snapshot.read(base + path) for path in paths if base + path in snapshot.files}
            for path, content in old.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(
                    content.replace(b"\r\n", b"\n") if _has_crlf(content) else content
                )
            run_git(folder, "-c", "core.autocrlf=false", "apply", "--whitespace=nowarn", str(file))
        except GitFailed as error:
            remedy = "Make it again with `git diff`, from today's code to the defect."
            raise CannotCheck(f"The patch {patch} does not apply.", remedy, error.detail) from error
        changes: Changes = {}
        for path in sorted(paths):
            new = (folder / path).read_bytes() if os.path.lexists(folder / path) else None
            changes[base + path] = (
                new.replace(b"\n", b"\r\n") if new and _has_crlf(old.get(path, b"")) else new
            )
        return changes


def _has_crlf(content: bytes) -> bool:
    return b"\r\n" in content and b"\0" not in content
