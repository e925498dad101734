"""Running trials here, on local cores or on a Dask cluster. Only the caller's process writes."""

import contextlib
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
from joblib.externals.loky import BrokenProcessPool

from dakit.errors import DakitError, SettingsError
from dakit.evaluation.trial import Trial
from dakit.registry import default_registry

Finished = tuple[str, dict[str, Any]]

# torch has one random state in a process, and a Dask worker may have several threads.
_ONE_FIT_AT_A_TIME = threading.Lock()


def run_trials(
    keys: Sequence[str], trial_of: Callable[[str], Trial], jobs: int, scheduler: str | None
) -> Iterator[Finished]:
    """Each key once, with its trial's columns, in the order in which they finish."""
    if not keys:
        return
    if scheduler:
        with _cluster(scheduler) as deaths:
            yield from _despite_deaths(keys, trial_of, -1, deaths)
    elif jobs == 1:
        yield from ((key, trial_of(key).run()) for key in keys)
    else:
        yield from _despite_deaths(keys, trial_of, jobs, BrokenProcessPool)


def _despite_deaths(
    keys: Sequence[str], trial_of: Callable[[str], Trial], jobs: int, death: type[Exception]
) -> Iterator[Finished]:
    """When a worker dies, the trials that were under way are run alone, to find the one that kills it."""
    waiting = dict.fromkeys(keys)
    under_way: list[str] = []

    def call(key: str) -> Any:
        under_way.append(key)
        return joblib.delayed(_run_packed)(key, default_registry().files, cloudpickle.dumps(trial_of(key)))

    while waiting:
        suspect = [key for key in under_way if key in waiting][:1]
        parallel = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1)
        try:
            for key, columns in parallel(map(call, suspect or list(waiting))):
                del waiting[key]
                yield key, columns
        except death:
            for key in suspect:
                del waiting[key]
                yield key, {"error": "Its worker died. It may have crashed or run out of memory."}


def _run_packed(key: str, plugins: Sequence[Path], packed: bytes) -> Finished:
    """The trial comes as bytes, since it may hold classes that exist only once the plugins have run."""
    with _ONE_FIT_AT_A_TIME:
        try:
            for file in plugins:
                default_registry().load_file(file)
            trial = cloudpickle.loads(packed)
        except (DakitError, ImportError, OSError) as error:
            return key, {"error": f"A worker lacks a plugin or a file that this machine has. {error}"}
        return key, trial.run()


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[type[Exception]]:
    """Send joblib's work to a Dask scheduler. Gives the error for a task that keeps killing workers."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise SettingsError(
            '--scheduler needs Dask. Install it with: pip install "dask[distributed]"'
        ) from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise SettingsError(f"No Dask scheduler answers at {address}: {error}") from None
    with client, joblib.parallel_config("dask", wait_for_workers_timeout=60), warnings.catch_warnings():
        # Data that was scattered instead would be lost with the worker that held it.
        warnings.filterwarnings("ignore", "Sending large graph")
        yield KilledWorker
