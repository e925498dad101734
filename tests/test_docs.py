"""The manual's examples, run as written. The plugin tutorial has a test of its own."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

DOCS = Path(__file__).parent.parent / "docs"
pytestmark = pytest.mark.slow


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def run_python(page, folder):
    chosen = [
        code for code in blocks(page, "python") if "timm" not in code or importlib.util.find_spec("timm")
    ]
    return subprocess.run([sys.executable, "-c", "\n".join(chosen)], cwd=folder, check=False).returncode


@pytest.mark.parametrize("page", ["python.md", "ops.md", "training-speed.md", "scaling.md"])
def test_a_pages_python_runs(page, tmp_path):
    assert blocks(page, "python")
    assert run_python(page, tmp_path) == 0


def test_getting_started_leads_from_csv_files_to_right_verdicts_and_a_report(tmp_path):
    assert run_python("index.md", tmp_path) == 0
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    script = "\n".join(blocks("index.md", "sh"))
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env={**os.environ, "PATH": path}, check=True)
    verdicts = pd.read_csv(tmp_path / "verdicts.csv")["label"].tolist()
    assert verdicts == [label for label in ("healthy", "inner", "outer", "ball") for _ in range(2)]
    assert (tmp_path / "run" / "report.html").stat().st_size > 10_000
