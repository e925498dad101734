import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of public datasets."""
    folder = os.environ.get("DAKIT_DATA")
    if not folder:
        pytest.skip("set DAKIT_DATA to run the tests on real data")
    return Path(folder)
