"""How well each validator picks among source-only and three kinds of DANN, over the cases of field-mix."""

import sys
import warnings

import pandas

import dakit
from dakit.evaluation import evaluate

USUAL_BETA = {"momentum": 0.9}
CANDIDATES = {
    "source-only": ("source-only", {}),
    "dann": ("dann", USUAL_BETA),
    "dann, even-clusters": ("dann", {**USUAL_BETA, "reweighter": "even-clusters"}),
    "dann, class-mix": ("dann", {**USUAL_BETA, "reweighter": "class-mix"}),
}


def measure(seed: int) -> pandas.DataFrame:
    suite, rows = dakit.create("suites", "field-mix"), []
    validators = {
        name: dakit.create("validators", name) for name in dakit.default_registry().validators.names()
    }
    for name, described in suite.tasks().items():
        case = suite.build(described, seed, "strict")
        task = dakit.make_task(case.source, case.target)
        for candidate, (method, settings) in CANDIDATES.items():
            with warnings.catch_warnings(record=True, action="always") as caught:
                model = dakit.fit(method, case.source, case.target, seed=seed, **settings)
            accuracy = suite.measures(model, case, evaluate(model, case.scored, windows=100))["accuracy"]
            warned = any("class mix" in str(each.message) for each in caught)
            scores = {key: validator.score(model, task) for key, validator in validators.items()}
            rows.append(
                {"task": name, "candidate": candidate, "accuracy": 100 * accuracy, "warned": warned, **scores}
            )
    return pandas.DataFrame(rows)


def main() -> None:
    table = measure(seed=int(sys.argv[1]) if len(sys.argv) > 1 else 0)
    # A tie goes to the first candidate, source-only.
    picks = {name: table[table.candidate == name] for name in CANDIDATES}
    for name in ("accuracy", *table.columns[4:]):
        picks[f"picked by {name}"] = table.loc[table.groupby("task")[name].idxmax()]
    plain = picks["source-only"].set_index("task").accuracy
    for name, rows in picks.items():
        change = rows.set_index("task").accuracy - plain
        print(
            f"{name:36} mean {rows.accuracy.mean():5.1f}   worst case against source-only {change.min():+6.1f}"
        )
    dann = picks["dann"]
    print("dann gave no class-mix warning on:", ", ".join(dann.task[~dann.warned]))


if __name__ == "__main__":
    main()
