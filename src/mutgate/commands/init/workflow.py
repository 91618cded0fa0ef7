"""A GitHub Actions workflow that runs the gates."""

import json
import re
import shlex
from dataclasses import dataclass
from importlib.metadata import distribution
from urllib.parse import urlsplit

import jinja2

from mutgate.commands.init.install import Install

VARIABLE = "MUTGATE_SOURCE"
_OLDEST_OWN_PYTHON = (3, 11)


@dataclass(frozen=True)
class Workflow:
    folder: str  # of the project, from the top of the repository
    python: tuple[int, ...]
    install: Install
    coverage: tuple[str, ...]  # pytest's arguments
    has_gpu_lane: bool
    origin: str | None  # of mutgate; None: the user must fill it in
    branch: str = "main"  # the default one

    @property
    def path(self) -> str:
        """From the top of the repository, which may hold several projects."""
        name = re.sub(r"[^\w]+", "-", f"mutgate {self.folder}").strip("-")
        return f".github/workflows/{name}.yml"

    def text(self) -> str:
        # GitHub's own expressions use Jinja's usual braces.
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("mutgate.commands.init", "."),
            variable_start_string="<<",
            variable_end_string=">>",
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            keep_trailing_newline=True,
        )
        environment.filters |= {"yaml": _scalar, "shell": shlex.join}
        own, project = (
            "{}.{}".format(*version) for version in (max(self.python, _OLDEST_OWN_PYTHON), self.python)
        )
        values = {"variable": VARIABLE, "own_python": own, "project_python": project}
        return environment.get_template("workflow.yml.jinja").render(**vars(self), **values)


def _scalar(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def own_origin() -> str | None:
    return public_origin(json.loads(distribution("mutgate").read_text("direct_url.json") or "{}"))


def public_origin(direct_url: dict[str, object]) -> str | None:
    """The commit that this mutgate was installed from, if CI can fetch it and its URL holds no secret."""
    url, vcs = urlsplit(str(direct_url.get("url", ""))), direct_url.get("vcs_info")
    if (
        not isinstance(vcs, dict)
        or vcs["vcs"] != "git"
        or url.scheme != "https"
        or "@" in url.netloc
        or url.query
    ):
        return None
    folder = f"#subdirectory={direct_url['subdirectory']}" if "subdirectory" in direct_url else ""
    return f"git+{url.geturl()}@{vcs['commit_id']}{folder}"
