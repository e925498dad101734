"""The feature benchmarks of the JDA paper, from a local copy."""

from typing import Literal

import numpy as np

from dakit import DataError
from dakit.data import Dataset, Table, data_folder

_OFFICE = ("fts", "labels")
_FILES = {
    "amazon": ("amazon_SURF_L10", *_OFFICE),
    "caltech": ("Caltech10_SURF_L10", *_OFFICE),
    "dslr": ("dslr_SURF_L10", *_OFFICE),
    "webcam": ("webcam_SURF_L10", *_OFFICE),
    "mnist": ("MNIST_vs_USPS", "X_src", "Y_src"),
    "usps": ("MNIST_vs_USPS", "X_tar", "Y_tar"),
    "coil1": ("COIL_1", "X_src", "Y_src"),
    "coil2": ("COIL_1", "X_tar", "Y_tar"),
}


class Features(Dataset):
    """Office-Caltech10 SURF, USPS and MNIST digits, and COIL, as tables of features."""

    credit = "Data: Long et al., ICCV 2013 (digits, COIL); Gong et al., CVPR 2012 (Office-Caltech10 SURF)."

    domain: Literal["amazon", "caltech", "dslr", "webcam", "mnist", "usps", "coil1", "coil2"] | None = None
    """The table to read."""
    standardise: bool = True
    """Prepare Office-Caltech as the JDA paper does: each row over its sum, then each column standardised."""

    def read(self) -> Table:
        from scipy.io import loadmat

        if self.domain is None:
            raise DataError(f"Name a table, as in features:domain=usps. Choose from: {', '.join(_FILES)}.")
        stem, features_name, labels_name = _FILES[self.domain]
        file = data_folder() / "features" / f"{stem}.mat"
        if not file.is_file():
            raise DataError(f"{file} is missing. Copy it there from the JDA paper's code, or set DAKIT_DATA.")
        variables = loadmat(file, variable_names=[features_name, labels_name])
        features = variables[features_name].astype(np.float64)
        if (features_name, labels_name) != _OFFICE:
            features = np.ascontiguousarray(features.T)
        elif self.standardise:
            features /= features.sum(axis=1, keepdims=True)
            spread = features.std(axis=0, ddof=1)
            features = (features - features.mean(axis=0)) / np.where(spread > 0, spread, 1)
        return Table(
            features, variables[labels_name].ravel().astype(np.int64), path=f"features:domain={self.domain}"
        )
