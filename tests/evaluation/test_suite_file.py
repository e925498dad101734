from pathlib import Path

import numpy as np
import pytest

import dakit
from dakit.evaluation import run_suite
from dakit.evaluation.suite_file import FileSuite
from tests.toys import blobs

pytestmark = pytest.mark.usefixtures("bench_folder")
DOMAINS = '[domains]\na = "a.csv"\nb = "b.csv"\nboth = ["a.csv", "b.csv"]\n'


def test_a_file_names_pooled_domains_several_sources_and_settings(monkeypatch, bench_folder):
    text = 'snr = 6\n[tasks]\nall = {source = ["a", "both"], target = "b"}\n[settings]\nbackbone.hidden = 9\n'
    Path("suite.toml").write_text(text + DOMAINS, "utf-8-sig")
    monkeypatch.chdir(bench_folder.parent)
    suite = FileSuite(bench_folder / "suite.toml")
    case = suite.build(suite.tasks()["all"], 0, "strict")
    assert (case.domains, case.settings, suite.snr) == ([0, 0, 1, 1, 1, 1], {"backbone.hidden": 9}, 6)


def test_strict_holds_out_random_rows_of_a_table():
    source, labels, target, _ = blobs(shift=0)
    for name, rows in (("a", source), ("b", target)):
        by_class = np.c_[rows, labels][np.argsort(labels)]
        np.savetxt(f"{name}.csv", by_class, delimiter=",", header="p,q,r,s,u,v,label", comments="", fmt="%g")
    suite = FileSuite("suite.toml")
    case = suite.build(suite.tasks()["a-to-b"], 0, "strict")
    assert len(np.unique(np.r_[case.target.features, case.scored.features], axis=0)) == 90
    assert len(set(case.scored.labels)) == 3
    assert [(r["accuracy"], r["scored"]) for r in run_suite("suite.toml", "out", seeds=1).rows] == [
        (1, 27)
    ] * 2
    with pytest.raises(dakit.SettingsError, match="feature tables"):
        run_suite("suite.toml", "out", snr=0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("methods = [", "not a TOML file"),
        ('method = ["dann"]\n' + DOMAINS, "method: Extra inputs"),
        ('[domains]\na = "a.csv"', "at least 2"),
        (DOMAINS + '[tasks]\nx = {source = "a", target = "bot"}', "Did you mean 'both'"),
        (DOMAINS + "[settings]\nstep = 3", "Did you mean 'steps'"),
        (DOMAINS + 'c = "c.csv"', "c.csv"),
    ],
)
def test_a_mistake_in_the_file_is_named(text, message):
    Path("suite.toml").write_text(text)
    with pytest.raises(dakit.DakitError, match=message):
        run_suite("suite.toml", "out")
