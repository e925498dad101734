import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from scipy.io import savemat

from dakit import DataError, SettingsError
from dakit.data import load
from dakit_plugins.datasets import cwru, hit_sm, uestc
from dakit_plugins.datasets.common import catalogue

X = np.random.default_rng(0).normal(size=3000).astype(np.float32)


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """A loopback server, which stands in for every dataset's host."""
    served = tmp_path / "served"
    served.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        root = f"http://127.0.0.1:{http.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(cwru.Cwru, "url", root + "/{file}.mat")
        monkeypatch.setattr(uestc.Uestc, "url", root + "/{file}")
        monkeypatch.setattr(hit_sm.HitSm, "url", root + "/{file}")
        yield served
        http.shutdown()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DAKIT_DATA", str(tmp_path / "cache"))
    return tmp_path / "cache"


def put(file, variables):
    file.parent.mkdir(parents=True, exist_ok=True)
    savemat(file, variables)
    return hashlib.sha256(file.read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("module", "spec", "file", "variable"),
    [
        (cwru, "cwru:end=drive,load=0,diameter=7,fault=inner", "105.mat", "X105_DE_time"),
        (uestc, "uestc:rpm=800,fault=inner,part=2", "Data/I_800/I_800_2.mat", "Data"),
        (hit_sm, "hit-sm:rig=self-built,rpm=900,size=5,fault=inner", "Self-built dataset/IR5_900.mat", "z"),
    ],
)
def test_a_download_is_checksummed_and_cached(server, cache, monkeypatch, module, spec, file, variable):
    with pytest.raises(DataError, match=r"downloading it.*404"):
        load(spec)
    digest = put(server / file, {variable: X})
    with pytest.raises(DataError, match="does not match its checksum"):
        load(spec)
    assert not [entry for entry in cache.rglob("*") if entry.is_file()]

    monkeypatch.setattr(
        module, "catalogue", lambda name: [{**row, "sha256": digest} for row in catalogue(name)]
    )
    load(spec)
    (server / file).unlink()
    (recording,) = load(spec)
    assert recording.label == "inner"
    np.testing.assert_array_equal(recording.read()[0], X)


def test_cwru_takes_a_files_own_variable_when_it_also_holds_another_files(cache):
    put(cache / "cwru/99.mat", {"X098_DE_time": -X, "X099_DE_time": X})
    (recording,) = load("cwru:end=drive,load=2,fault=healthy")
    assert (recording.channel, recording.sample_rate, recording.rpm) == ("X099_DE_time", 48000, 1750)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("cwru:lod=0", "Did you mean 'load'"),
        ("cwru:load=4", "Choose from: 0, 1, 2, 3"),
        ("cwru:end=rear", "'drive' or 'fan'"),
        ("cwru:load=0,1", r"Join several values with \+"),
        ("cwru:end=fan,khz=48", "no recording"),
        ("paderborn:code=KA99", "KA99"),
        ("features", "Name a table"),
        ("jnu", "does not download jnu"),
    ],
)
def test_a_wrong_choice_is_refused_before_any_download(cache, spec, cause):
    with pytest.raises((SettingsError, DataError), match=cause):
        load(spec)


def test_jnu_follows_the_published_layout(cache):
    (cache / "jnu/unpacked").mkdir(parents=True)
    for name in ("n800_3_2", "ib800_2", "ob800_2", "tb800_2"):
        np.savetxt(cache / f"jnu/unpacked/{name}.csv", X)
    found = [(r.label, r.sample_rate, r.rpm, r.samples) for r in load("jnu:rpm=800")]
    assert found == [(label, 50_000, 800, 3000) for label in ("healthy", "inner", "outer", "ball")]


def test_paderborn_follows_the_published_layout(cache):
    signals = np.array([[("force", -X[:99]), ("vibration_1", X)]], [("Name", "O"), ("Data", "O")])
    for code in ("K001", "KA04", "KI04"):
        put(cache / f"paderborn/{code}/N09_M07_F10_{code}_1.mat", {f"N09_M07_F10_{code}_1": {"Y": signals}})
    recordings = load("paderborn:code=K001+KA04+KI04,condition=N09_M07_F10")
    assert [(r.label, r.sample_rate, r.rpm) for r in recordings] == [
        (label, 64_000, 900) for label in ("healthy", "outer", "inner")
    ]
    np.testing.assert_array_equal(recordings[1].read()[0], X)


def test_cwru_gives_the_channel_rate_and_bearing_of_the_chosen_end(real_data):
    recordings = load("cwru:end=fan,load=0,diameter=7")
    assert [(r.label, r.channel, r.sample_rate) for r in recordings] == [
        ("healthy", "X097_FE_time", 48000),
        ("inner", "X278_FE_time", 12000),
        ("ball", "X282_FE_time", 12000),
        ("outer", "X294_FE_time", 12000),
    ]
    assert recordings[1].bearing.bpfo == pytest.approx(3.0530, abs=2e-4)


def test_cwru_by_size_has_ten_classes(real_data):
    labels = {recording.label for recording in load("cwru:end=drive,load=1,classes=size")}
    assert labels == {"healthy"} | {f"{f}-{d}" for f in ("inner", "outer", "ball") for d in (7, 14, 21)}


def test_cwru_notes_a_healthy_stand_in(cache):
    put(cache / "cwru/97.mat", {"X097_FE_time": X})
    put(cache / "cwru/100.mat", {"X100_DE_time": -X})
    (recording,) = load("cwru:end=fan,load=3,fault=healthy")
    assert (recording.path, recording.rpm) == ("cwru/97.mat", 1797)
    assert "stands in" in recording.metadata["note"]


@pytest.mark.parametrize(
    ("spec", "count", "rate"),
    [
        ("uestc", 16, 20_000),
        ("uestc:rpm=800+1400,fault=healthy+outer", 4, 20_000),
        ("hit-sm:rpm=600", 7, 51_200),
    ],
)
def test_settings_choose_the_recordings(real_data, spec, count, rate):
    assert [recording.sample_rate for recording in load(spec)] == [rate] * count


@pytest.mark.parametrize(
    ("domain", "shape"), [("usps", (1800, 256)), ("mnist", (2000, 256)), ("dslr", (157, 800))]
)
def test_feature_benchmarks_have_their_published_sizes(real_data, domain, shape):
    table = load(f"features:domain={domain}")
    assert (table.features.shape, len(set(table.labels))) == (shape, 10)
