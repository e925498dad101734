"""How often `auto` flags damaged recordings, and a class that the source lacks, on the shifts of field-mix."""

import sys
from collections import defaultdict

import numpy as np

import dakit


def damaged(recording: dakit.Recording, rng: np.random.Generator) -> dict[str, np.ndarray]:
    signal = recording.read()
    copies = {
        "ordinary": signal,
        "flat": np.full_like(signal, signal.mean()),
        "white noise": rng.normal(size=signal.shape) * signal.std(),
    }
    for share in (0.1, 0.01, 0.001):
        copies[f"clipped in {share:.1%} of samples"] = signal.clip(
            *np.quantile(signal, [share / 2, 1 - share / 2])
        )
    return copies


def main(seeds: int) -> None:
    suite, flagged = dakit.create("suites", "field-mix"), defaultdict(list)
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        for task in (task for name, task in suite.tasks().items() if name.endswith("balanced")):
            case = suite.build(task, seed, "strict")
            model = dakit.fit("auto", case.source, case.target, seed=seed)
            for recording in case.scored:
                for kind, signal in damaged(recording, rng).items():
                    flagged[kind] += model.diagnose([recording.replace(signal=signal)]).warnings

            whole = dakit.evaluation.Suite.build(suite, task[0], seed, "strict")
            for missing in ("inner", "outer", "ball"):
                source = [r for r in whole.source if r.label != missing]
                for when, target in (
                    ("in the target", whole.target),
                    ("new after the fit", [r for r in whole.target if r.label != missing]),
                ):
                    model = dakit.fit("auto", source, target, seed=seed)
                    for recording, warning in zip(
                        whole.scored, model.diagnose(whole.scored).warnings, strict=True
                    ):
                        kind = (
                            f"{missing} left out, {when}"
                            if recording.label == missing
                            else "beside a left-out class"
                        )
                        flagged[kind].append(warning)
    for kind, said in flagged.items():
        print(f"{kind:40}{sum(map(bool, said)):4} of {len(said)}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1)
