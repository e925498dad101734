import csv
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from joblib.externals.loky import get_reusable_executor

from dakit.evaluation import run_suite

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("bench_folder")]


def outcomes(folder):
    rows = csv.DictReader(Path(folder, "results.csv").read_text("utf-8").splitlines())
    return [{key: value for key, value in row.items() if key != "seconds"} for row in rows]


def fitting_processes():
    return {int(line.split()[0]) for line in Path("fits.log").read_text().splitlines()}


@pytest.fixture
def local_workers():
    yield
    get_reusable_executor().shutdown(kill_workers=True)  # they have loaded this test's plugin


@pytest.fixture
def cluster():
    """A scheduler and two worker processes, on the loopback interface."""
    distributed = pytest.importorskip("distributed")
    patient = {"distributed.scheduler.worker-ttl": None}
    with (
        pytest.importorskip("dask.config").set(patient),
        distributed.LocalCluster(
            n_workers=0,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as started,
        distributed.Client(started, set_as_default=False) as client,
    ):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", started.scheduler_address]
        command += [
            "--host",
            "127.0.0.1",
            "--nthreads",
            "1",
            "--no-nanny",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        workers = [subprocess.Popen(command) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=600)
            yield started.scheduler_address, {worker.pid: worker for worker in workers}
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_jobs_run_a_plugin_file_elsewhere_with_the_same_results(cli, local_workers):
    assert cli("bench pumps --out out --jobs 2 --snr -25 --plugin plugin.py").status == 0
    assert os.getpid() not in fitting_processes()
    run_suite("pumps", "here", snr=-25)
    assert outcomes("out") == outcomes("here")
    assert len({row["accuracy"] for row in outcomes("out")}) > 1


def test_a_run_that_kills_its_process_fails_alone(local_workers):
    results = run_suite(
        "pumps", "out", methods="centroids:mood=die,centroids", tasks=["a-to-b"], seeds=1, jobs=2
    )
    assert [(row["accuracy"], "died" in row.get("error", "")) for row in results.rows] == [
        (None, True),
        (1, False),
    ]


def test_killing_a_dask_worker_loses_no_result_and_repeats_no_row(cluster):
    address, workers = cluster
    options = {"snr": -25, "settings": {"mood": "hang once"}, "tasks": ["a-to-b"], "seeds": 8}
    with ThreadPoolExecutor(1) as pool:
        bench = pool.submit(run_suite, "pumps", "out", scheduler=address, **options)
        while not (Path("hanging").exists() or bench.done()):
            time.sleep(0.05)
        workers[int(Path("hanging").read_text())].kill()
        assert not bench.result().failures
    assert fitting_processes() == set(workers)
    assert [row["seed"] for row in outcomes("out")] == list("01234567")
    run_suite("pumps", "here", **options)
    assert outcomes("out") == outcomes("here")
