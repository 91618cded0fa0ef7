"""The real projects: fetched as source distributions, each with an environment of its own."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Entry:
    version: str
    package: str
    mutate: str = ""  # a file or folder inside the package; default: all of it
    skip: str = ""
    needs: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    also_copy: tuple[str, ...] = ()  # for mutmut
    isolation: str = "fork"  # mutmut's


_TRELIX_TESTS = (
    *("store", "db_structural", "db_scoping_and_boundaries", "db_file_scoped_read_helpers"),
    *("db_schema_version_pinned", "agent_session_db", "store_read_only"),
)
CORPUS = {
    # mutmut lets one mutant of the deselected test create a folder in /.
    "tinydb": Entry(
        "4.9.0",
        "tinydb",
        skip="tinydb/mypy_plugin.py",
        needs=("pyyaml",),
        tests=("--deselect", "tests/test_storages.py::test_json_invalid_directory"),
    ),
    "cachetools": Entry("8.0.5", "src/cachetools"),
    "itsdangerous": Entry("2.2.0", "src/itsdangerous", needs=("freezegun",)),
    "sqlparse": Entry("0.6.1", "sqlparse", "sqlparse/filters"),
    # It needs a Python whose sqlite3 can load extensions. Its other tests download data at import.
    "trelix": Entry(
        "3.2.1",
        "src/trelix",
        "src/trelix/store/db.py",
        needs=("pytest-asyncio", "pytest-cov", "pytest-socket", "pytest-timeout", "hypothesis"),
        tests=(
            *(f"tests/unit/test_{name}.py" for name in _TRELIX_TESTS),
            "--deselect",
            "tests/unit/test_store.py::TestVector",
        ),
        patterns=(r"raise \w+", r"logger\.\w+"),
    ),
    # One module against the whole suite, with the project's own pytest settings.
    "click": Entry("8.5.1", "src/click", "src/click/formatting.py"),
    "flask": Entry(
        "3.1.3",
        "src/flask",
        "src/flask/sessions.py",
        needs=("pytest<9", "asgiref", "python-dotenv", "greenlet"),
        tests=("--deselect", "tests/test_reqctx.py::test_bad_environ_raises_bad_request"),
    ),
    "tenacity": Entry("9.2.1", "tenacity", "tenacity/wait.py", needs=("tornado", "typeguard")),
    "attrs": Entry(
        "26.1.0",
        "src/attr",
        "src/attr/validators.py",
        needs=("hypothesis", "cloudpickle", "pympler"),
        tests=("--deselect", "tests/test_converters.py::TestPipe::test_wrapped_annotation"),
        also_copy=("src/attrs",),
    ),
    "packaging": Entry(
        "26.4", "src/packaging", "src/packaging/markers.py", needs=("pretend", "tomli_w", "hypothesis")
    ),
    # A third of its mutants run at import. What follows the dot is no part of the distribution's name.
    **{
        f"marshmallow.{part}": Entry(
            "4.2.0", "src/marshmallow", path, needs=("simplejson", "tzdata"), isolation="forkserver"
        )
        for part, path in (
            ("validate", "src/marshmallow/validate.py"),
            ("schema", "src/marshmallow/schema.py"),
            ("all", ""),
        )
    },
}


@dataclass(frozen=True)
class Project:
    entry: Entry
    root: Path
    python: Path

    def install(self, *requirements: str) -> bool:
        command = [self.python, "-m", "pip", "install", "-q", "--only-binary", ":all:", *requirements]
        return subprocess.run(command).returncode == 0

    def reset(self) -> None:
        """No tool finds another's leftovers."""
        git(self.root, "reset", "-q", "--hard")
        git(self.root, "clean", "-qfdx", "-e", "*.egg-info", "-e", ".mutgate")


def git(root: Path, *arguments: str) -> None:
    author = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
    subprocess.run(["git", *author, *arguments], cwd=root, check=True)


def fetch(name: str, version: str, folder: Path, python: Path) -> None:
    """Unpacks a source distribution into `folder/NAME-VERSION`."""
    archive = folder / f"{name}-{version}.tar.gz"
    if not archive.exists():
        download = ["download", "-q", "--no-deps", "--no-binary", name, "-d", folder, f"{name}=={version}"]
        subprocess.run([python, "-m", "pip", *download], check=True)
    subprocess.run(["tar", "--no-same-owner", "-xf", archive, "-C", folder], check=True)


def prepare(name: str, folder: Path, python: str) -> Project:
    entry = CORPUS[name]
    root, environment = folder / f"{name}-{entry.version}", folder / f"{name}-env"
    project = Project(entry, root, environment / "bin/python")
    if (root / ".git").exists():
        return project
    shutil.rmtree(root, ignore_errors=True)
    subprocess.run([python, "-m", "venv", "--clear", environment], check=True)
    distribution = name.partition(".")[0]
    fetch(distribution, entry.version, folder, project.python)
    (folder / f"{distribution}-{entry.version}").rename(root)
    if not project.install("pytest", "coverage", "mutmut==3.10.*", *entry.needs, "-e", str(root)):
        raise SystemExit(f"Cannot install {name}.")
    # Now, since a later install would void mutgate's cache. Not every Python can have both.
    for peer in ("irradiate", "moonbuggy"):
        project.install(peer)
    # mutgate honours mutmut's table, so both get their settings from one place.
    settings = {
        "source_paths": [entry.package],
        "only_mutate": [f"{entry.mutate}*"],
        "do_not_mutate": [entry.skip] if entry.skip else [],
        "also_copy": entry.also_copy,
        "process_isolation": entry.isolation,
        "do_not_mutate_patterns": entry.patterns,
        "pytest_add_cli_args_test_selection": entry.tests,
    }
    with (root / "pyproject.toml").open("a") as file:
        file.write(
            "\n[tool.mutmut]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        )
    with (root / ".gitignore").open("a") as file:
        file.write("\n__pycache__/\n*.egg-info/\n")
    git(root, "init", "-q")
    git(root, "add", "-A")
    git(root, "commit", "-qm", name)
    return project
