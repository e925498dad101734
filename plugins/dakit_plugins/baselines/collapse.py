import numpy as np

import dakit

_ROWS_OF_EACH_CLASS = 16


def require_several_classes(learner: dakit.Learner, source: dakit.SourceDomain, cure: str) -> None:
    """A model that cannot tell the source's own classes apart is a failure, not a result."""
    members = (np.flatnonzero(source.labels == label) for label in np.unique(source.labels))
    rows = np.concatenate([each[:: max(1, len(each) // _ROWS_OF_EACH_CLASS)] for each in members])
    if len(learner(source.inputs(rows)).logits.argmax(1).unique()) < 2:
        raise dakit.FitError(f"The fit failed: the model gives every source sample the same class. {cure}")
