"""Real projects in temporary folders, and the real command run on them."""

import ast
import json
import multiprocessing
import os
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
import venv
from dataclasses import dataclass, field
from pathlib import Path

import forked_command

from mutgate.gates.acceptances import with_acceptances
from mutgate.gates.accepted import load_reasons
from mutgate.reports.stryker import stryker_document
from mutgate.results.result_file import load_latest

_FORK_SERVER = multiprocessing.get_context("forkserver")
_FORK_SERVER.set_forkserver_preload(forked_command.PRELOADED)
# For commands that other tests cover already: measuring them doubles their time.
NO_COVERAGE = {"COVERAGE_PROCESS_CONFIG": "", "COVERAGE_PROCESS_START": ""}
_WITH_WORKERS, _OWN_CHOICE_OF_WORKERS = (
    {"diff", "check", "run", "ratchet", "verify", "stubs"},
    {"--jobs", "--scheduler", "--lane"},
)
_WITH_SET = {"run", "ratchet", "plan", "scopes"}
DETECTED = {"Killed", "Timeout"}
SHOP = {
    "pyproject.toml": """
        [tool.pytest.ini_options]
        pythonpath = ["src"]
    """,
    "src/shop/__init__.py": "",
    "src/shop/calc.py": """
        def strong(a, b):
            return a + b


        def weak(a, b):
            return a * b


        def unreached(a, b):
            return a - b
    """,
    "tests/test_calc.py": """
        from shop.calc import strong, weak


        def test_strong():
            assert strong(2, 3) == 5


        def test_weak():
            weak(2, 3)
    """,
}


def make_venv(folder, installed):
    """An environment with these files in its site-packages, and our own pytest. Returns its Python."""
    venv.create(folder, symlinks=True)
    site = next(folder.glob("lib/*/site-packages"))
    for name, text in {**installed, "borrowed.pth": sysconfig.get_path("purelib")}.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(textwrap.dedent(text))
    return folder / "bin/python"


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    def json(self):
        return json.loads(self.out)


@dataclass
class Project:
    root: Path
    scratch: Path  # mutgate's temporary folder
    env: dict = field(default_factory=dict)
    measures_supervisor: bool = False
    mutants: str | None = "all"  # the default set would double the time of most tests

    @classmethod
    def create(cls, folder, name="project"):
        project = cls(folder / name, folder / "tmp")
        project.root.mkdir(parents=True)
        project.scratch.mkdir(exist_ok=True)
        project.git("init", "-q", "-b", "main")
        return project

    def environment(self):
        unwanted = (
            "GIT",
            "CI_",
            "PRE_COMMIT",
            "VIRTUAL_ENV",
            "CONDA",
            "PYTEST_",
            "CUDA_",
            "FORCE_COLOR",
            "COLUMNS",
        )
        return {
            **{name: value for name, value in os.environ.items() if not name.startswith(unwanted)},
            "TMPDIR": str(self.scratch),
            "GIT_CONFIG_GLOBAL": os.devnull,
            # A test that wants one of the installed plugins names it with -p.
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            **self.env,
        }

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            is_text = isinstance(content, str)
            path.write_bytes(textwrap.dedent(content).lstrip("\n").encode() if is_text else content)

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def append(self, name, text):
        self.write({name: (self.read(name) + textwrap.dedent(text)).encode()})

    def allow_writes(self, folder):
        """For a test that learns from a file what its mutants did."""
        self.append("pyproject.toml", f"[tool.mutgate]\nwritable = [{str(folder)!r}]\n")

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write({name: self.read(name).replace(old, new).encode()})

    def git(self, *arguments):
        author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        command = ["git", *author, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.root, env=self.environment(), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "work")

    def _with_set(self, arguments):
        settings = self.root / "pyproject.toml"
        text = settings.read_bytes() if settings.is_file() else b""
        is_chosen = {"--mutants", "mutmut"} & set(arguments) or b"mutants =" in text or b'"mutmut"' in text
        if is_chosen or not (self.mutants and set(arguments[:1]) & _WITH_SET):
            return arguments
        return arguments[0], "--mutants", self.mutants, *arguments[1:]

    def start(self, *arguments):
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "mutgate", *map(str, self._with_set(arguments))],
            cwd=self.root,
            env=self.environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def mutgate(self, *arguments, expect=0, forked=True, is_bug=False):
        """`forked` runs the command in a process that has imported its code already."""
        if forked and set(arguments[:1]) & _WITH_WORKERS and not set(arguments) & _OWN_CHOICE_OF_WORKERS:
            arguments = (arguments[0], "--jobs", 1, *arguments[1:])  # the tests themselves run side by side
        result = self._run_forked(self._with_set(arguments)) if forked else self._run_afresh(arguments)
        assert expect is None or result.code == expect, f"exit code {result.code}\n{result.text}"
        assert ("A bug in mutgate" in result.err) is is_bug
        return result

    def _run_afresh(self, arguments):
        with self.start(*arguments) as process:
            try:
                out, err = process.communicate()
            finally:
                process.kill()
        return Result(process.returncode, out, err)

    def _run_forked(self, arguments):
        with tempfile.TemporaryDirectory() as folder:
            out, err = Path(folder, "out"), Path(folder, "err")
            call = ([*map(str, arguments)], self.root, self.environment(), self.measures_supervisor, out, err)
            process = _FORK_SERVER.Process(target=forked_command.main, args=call)
            process.start()
            try:
                process.join()
            finally:
                process.kill()
            return Result(process.exitcode, *(path.read_text(encoding="utf-8") for path in (out, err)))

    def report(self):
        """What `mutgate report --format json` gives, without the cost of a process."""
        measurement = with_acceptances(load_latest(self.root), load_reasons(self.root))
        return json.loads(json.dumps(stryker_document(measurement)))

    def statuses(self):
        """Of the latest measurement: for each function's name, the set of its mutants' statuses."""
        found = {}
        for file in self.report()["files"].values():
            functions = ast.FunctionDef | ast.AsyncFunctionDef
            nodes = [node for node in ast.walk(ast.parse(file["source"])) if isinstance(node, functions)]
            for mutant in file["mutants"]:
                line = mutant["location"]["start"]["line"]
                name = next(
                    (node.name for node in nodes if node.lineno <= line <= node.end_lineno), "<module>"
                )
                found.setdefault(name, set()).add(mutant["status"])
        return found

    def verdicts(self):
        """Of the latest measurement: each mutant's status by id."""
        return {
            each["id"]: each["status"] for file in self.report()["files"].values() for each in file["mutants"]
        }
