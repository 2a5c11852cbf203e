"""Solves with an installed wheel, which must bring the libraries that it loads. scripts/make-wheel runs this."""

import sys
from pathlib import Path

import frond
import numpy as np
import scipy.sparse as sp

line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(60, 60))
a = sp.csr_array(sp.kronsum(line, line))
exact = np.linspace(1, 2, a.shape[0])
for ordering in ("dissection", "metis", "amd"):
    x = frond.solve(a, a @ exact, ordering=ordering, threads=2)
    np.testing.assert_allclose(x, exact, rtol=1e-10)

loaded = {Path(mapping.split(maxsplit=5)[-1]) for mapping in Path("/proc/self/maps").read_text().splitlines()}
for name in ("libfrond", "libmetis", "libamd", "libsuitesparseconfig", "libgomp"):
    paths = [path for path in loaded if path.name.startswith(name)]
    assert paths, f"{name} is not loaded"
    assert all(path.is_relative_to(Path(sys.prefix).resolve()) for path in paths), f"{paths} are not the wheel's"
print("The wheel solves with its own libraries.")
