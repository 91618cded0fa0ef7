"""Small projects with known answers, each of a kind that trips mutation tools."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from projects import DETECTED, make_venv

pytestmark = pytest.mark.unmeasured

CASES = Path(__file__).parent.parent / "cases"
PLUGINS = {
    "pytest-cov": "pytest_cov.plugin",
    "pytest-xdist": "xdist.plugin",
    "pytest-asyncio": "pytest_asyncio.plugin",
}


@pytest.mark.parametrize("name", sorted(path.name for path in CASES.iterdir()))
def test_every_verdict_is_right(name, project, tmp_path):
    case = json.loads((CASES / name / "case.json").read_text())
    shutil.copytree(CASES / name, project.root, dirs_exist_ok=True)
    project.commit()
    project.env["PYTEST_PLUGINS"] = ",".join(PLUGINS[plugin] for plugin in case["requires"])
    project = replace(project, root=project.root / case["cwd"])
    python = make_venv(
        tmp_path / "env", {"shop.pth": f"{project.root}/src"} if case["install"] == "editable" else {}
    )

    project.mutgate("run", "--python", python)

    statuses = project.statuses()
    assert all(statuses[function] <= DETECTED for function in case["strong"]), statuses
    assert all(statuses[function] - DETECTED == {"Survived"} for function in case["weak"]), statuses
    assert all(statuses[function] == {"NoCoverage"} for function in case.get("unreached", [])), statuses
    assert project.git("status", "--porcelain") == ""
