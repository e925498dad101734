"""The time of an `auto` fit over that of a `drda` fit, on a small and on a large task."""

import time

import dakit

TASKS = {
    "CWRU drive end to fan end": ("cwru:end=drive,load=0,diameter=7", "cwru:end=fan,load=0,diameter=7"),
    "UESTC to HIT-SM, all speeds": ("uestc", "hit-sm"),
}


def main() -> None:
    for title, names in TASKS.items():
        source, target = map(dakit.data.load, names)
        seconds = {}
        for method in ("drda", "auto"):
            dakit.fit(method, source, target, steps=10, windows=64)  # imports and caches
            started = time.perf_counter()
            dakit.fit(method, source, target)
            seconds[method] = time.perf_counter() - started
        print(f"{title}: auto {seconds['auto']:.1f} s, drda {seconds['drda']:.1f} s")


if __name__ == "__main__":
    main()
