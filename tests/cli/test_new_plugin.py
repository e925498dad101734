"""From `dakit new-plugin`, the example and the tutorial to a row in a benchmark."""

import csv
import json
import re
import runpy
import shutil
import site
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest

import dakit

ROOT = Path(__file__).parents[2]
TINY = "--set steps=3 --set batch_size=8 --set windows=16 --set window=256"
SUITE = '[domains]\na = "source.csv"\nb = "target.csv"\n[tasks]\nab = { source = "a", target = "b" }'


@pytest.fixture
def own_registry(tmp_path, monkeypatch):
    """A registry and modules that last for one test."""
    monkeypatch.syspath_prepend(tmp_path)
    dakit.default_registry.cache_clear()
    yield
    dakit.default_registry.cache_clear()
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def expose(tmp_path, monkeypatch, own_registry):
    """Make a package's folder look installed, by the entry points that its pyproject.toml declares."""

    def make(folder):
        project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        info = tmp_path / "plugin-0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
        points = [f"{name} = {module}" for name, module in project["entry-points"]["dakit"].items()]
        (info / "entry_points.txt").write_text("\n".join(["[dakit]", *points]))
        monkeypatch.syspath_prepend(folder)
        dakit.default_registry.cache_clear()

    return make


def run_its_tests(folder):
    tests = [
        test
        for file in folder.glob("tests/test_*.py")
        for name, test in runpy.run_path(str(file)).items()
        if name.startswith("test_")
    ]
    assert tests
    for test in tests:
        test()


@pytest.mark.parametrize(("name", "method"), [("My_Idea2", "my-idea2"), ("work/dakit-none", "none")])
def test_a_new_plugin_registers_its_method_and_passes_its_own_test(cli, expose, tmp_path, name, method):
    assert cli(f"new-plugin {name}").status == 0
    expose(tmp_path / name)
    assert dakit.default_registry().methods.entry(method).origin.package == f"dakit-{method}"
    run_its_tests(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("2fast", "cannot name"),
        ('a"b', "cannot name"),
        ("größe", "cannot name"),
        ("a--b", "cannot name"),
        (".", "cannot name"),
        ("dann", "is taken"),
        ("plugins", "is taken"),
        ("mine", "already exists"),
    ],
)
def test_a_bad_name_is_refused_and_nothing_is_written(cli, tmp_path, name, cause):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "README.md").write_text("notes")
    outcome = cli(f"new-plugin {name}")
    assert (outcome.status, cause in outcome.err) == (1, True)
    assert [file.read_text() for file in tmp_path.rglob("*.*")] == ["notes"]


def test_the_example_passes_its_own_tests_and_its_parts_combine(cli, expose, manifests, tmp_path):
    expose(folder := shutil.copytree(ROOT / "plugins" / "example", tmp_path / "example"))
    run_its_tests(folder)
    parts = "--set backbone=small-cnn --set reweighter=margin"
    assert cli(f"fit source.csv target.csv --method cmd {parts} --out run {TINY}").status == 0
    needed = json.loads((tmp_path / "run" / "run.json").read_text())["plugins"]
    assert sum(each["package"] == "dakit-example" for each in needed) == 5


def test_the_tutorials_code_and_commands_run(cli, manifests, own_registry, tmp_path):
    """The benchmark's data and the commands' step counts give way to tiny ones; all else runs as written."""
    (tmp_path / "suite.toml").write_text(SUITE)
    page = (ROOT / "docs" / "plugins.md").read_text("utf-8")
    sys.modules["tutorial"] = module = type(sys)("tutorial")
    namespace = vars(module)
    module.__file__ = str(tmp_path / "tutorial.py")
    for language, file, code in re.findall(r'```(\w+)(?: title="(.+)")?\n((?s:.*?))```', page):
        if file:
            (tmp_path / file).write_text(code)
        elif language == "python":
            exec(code, namespace)
        else:
            for line in code.replace("cwru-location", "suite.toml --seeds 1").splitlines():
                outcome = cli(line.removeprefix("dakit ") + (f" {TINY}" if "--out" in line else ""))
                assert outcome.status == 0, outcome.err
    assert "mean-gap" in (tmp_path / "bench" / "results.md").read_text("utf-8")
    assert "LowGini" in namespace


def test_the_tutorial_lists_every_promise_of_a_method():
    page = (ROOT / "docs" / "plugins.md").read_text("utf-8")
    assert all(f"| `{key}` |" in page for key in dakit.testing.methods.PROMISES)


@pytest.mark.slow
def test_a_generated_plugin_installs_in_a_clean_environment_and_reaches_every_command(manifests, tmp_path):
    # The environment borrows this one's packages, since installing torch again would take minutes.
    venv.create(home := tmp_path / "venv")
    places = sysconfig.get_paths("venv", vars={"base": str(home), "platbase": str(home)})
    borrowed = [f"import site; site.addsitedir({folder!r})" for folder in site.getsitepackages()]
    Path(places["purelib"], "borrowed.pth").write_text("\n".join(borrowed))
    (tmp_path / "suite.toml").write_text(SUITE)

    def python(arguments):
        command = [Path(places["scripts"], "python"), "-m", *arguments.split()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    python("dakit new-plugin fresh-idea")
    python("pip install --no-index --no-build-isolation ./fresh-idea")
    python("pytest -q fresh-idea")
    shutil.rmtree(tmp_path / "fresh-idea")
    listed = {entry["name"]: entry for entry in json.loads(python("dakit list methods --json"))}
    assert listed["fresh-idea"]["package"] == "dakit-fresh-idea"
    assert "fresh-idea" in python(f"dakit fit source.csv target.csv --method fresh-idea --out run {TINY}")
    python(f"dakit bench suite.toml --methods fresh-idea --seeds 1 --out bench {TINY}")
    (row,) = csv.DictReader((tmp_path / "bench" / "results.csv").read_text("utf-8-sig").splitlines())
    assert (row["method"], 0 <= float(row["accuracy"]) <= 1) == ("fresh-idea", True)
    assert "fresh-idea" not in dakit.default_registry().methods
