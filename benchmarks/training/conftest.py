from statistics import median

import pytest

STEP_TIMES = pytest.StashKey[dict[tuple[int, str], list[float]]]()


@pytest.fixture
def step_times(pytestconfig):
    """Seconds that each step took, by thread count and contender."""
    return pytestconfig.stash.setdefault(STEP_TIMES, {})


def pytest_terminal_summary(terminalreporter, config):
    if not (times := config.stash.get(STEP_TIMES, None)):
        return
    medians = {key: median(seconds) for key, seconds in times.items()}
    write = terminalreporter.write_line
    write("\n| Threads | Contender | Median step, ms | Times as fast as skada | In dakit DANN steps |")
    write("| --- | --- | --- | --- | --- |")
    for (threads, contender), seconds in medians.items():
        skada, dann = (medians.get((threads, name), float("nan")) for name in ("skada DANN", "dakit DANN"))
        write(
            f"| {threads} | {contender} | {1e3 * seconds:.1f} | {skada / seconds:.2f} | {seconds / dann:.2f} |"
        )
