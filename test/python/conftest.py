import os

import frond
import pytest
import scipy.sparse as sp


@pytest.fixture(params=["cpu", "gpu"])
def device(request, monkeypatch):
    """Makes each device the default in turn."""
    monkeypatch.setenv("FROND_DEVICE", request.param)
    try:
        frond.factorize(sp.identity(1))
    except RuntimeError as error:
        (pytest.fail if int(os.environ.get("FRONDTEST_GPUS", 0)) else pytest.skip)(str(error))
