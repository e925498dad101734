"""Time TCA against skada's on USPS -> MNIST: fit, then classify the target by its nearest neighbour.

Run `python benchmarks/baselines/tca.py`, with the features dataset under $DAKIT_DATA.
"""

import time

import numpy as np
import skada
import torch
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize

import dakit

COMPONENTS, RIDGE, REPEATS = 100, 0.1, 2


def with_dakit(source: dakit.Table, target: np.ndarray) -> np.ndarray:
    model = dakit.Adapter("tca", components=COMPONENTS, ridge=RIDGE)
    return model.fit(source.features, source.labels, X_target=target).predict(target)


def with_skada(source: dakit.Table, target: np.ndarray) -> np.ndarray:
    rows = normalize(np.vstack([source.features, target]))
    domain = np.repeat([1, -2], [len(source), len(target)])
    adapter = skada.TransferComponentAnalysisAdapter(kernel="linear", n_components=COMPONENTS, mu=RIDGE)
    embedded = adapter.fit_transform(rows, sample_domain=domain)
    return KNeighborsClassifier(1).fit(embedded[domain > 0], source.labels).predict(embedded[domain < 0])


def main() -> None:
    source, target = (dakit.data.load(f"features:domain={name}") for name in ("usps", "mnist"))
    seconds = {}
    for name, contender in (("dakit", with_dakit), ("skada", with_skada)):
        times = []
        for _ in range(REPEATS):
            started = time.perf_counter()
            predicted = contender(source, target.features)
            times.append(time.perf_counter() - started)
        seconds[name] = min(times)
        print(
            f"{name}: {seconds[name]:.3f} s, accuracy {np.mean(predicted == target.labels):.2%}", flush=True
        )
    print(
        f"dakit is {seconds['skada'] / seconds['dakit']:.1f} times as fast, on {torch.get_num_threads()} thread(s)."
    )


if __name__ == "__main__":
    main()
