import pytest

SECONDS = pytest.StashKey[dict[str, dict[int, float]]]()


@pytest.fixture
def timed(benchmark, pytestconfig):
    """Time a call at one input size, for the row `title` of the table."""

    def run(title, size, function, rounds=1):
        benchmark.pedantic(function, rounds=rounds)
        pytestconfig.stash.setdefault(SECONDS, {}).setdefault(title, {})[size] = benchmark.stats["min"]

    return run


def pytest_terminal_summary(terminalreporter, config):
    if not (seconds := config.stash.get(SECONDS, None)):
        return
    write = terminalreporter.write_line
    write("\n| Feature | 1x, s | 10x, s | Ratio |\n| --- | ---: | ---: | ---: |")
    for title, sizes in seconds.items():
        small, large = sizes.get(1), sizes.get(10)
        cells = [
            f"{value:.3g}" if value else "" for value in (small, large, small and large and large / small)
        ]
        write(f"| {title} | {' | '.join(cells)} |")
