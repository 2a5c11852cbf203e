"""The response of a damped square membrane at six frequencies, from one analysis.

Each frequency w has its own factors of K - w^2 M + i w C. They are made on a pool of threads and all stay alive, so
that a further load costs only solves.
"""

from concurrent.futures import ThreadPoolExecutor

import frond
import numpy as np
import scipy.sparse as sp

side = 100
second_difference = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side)) * (side + 1) ** 2
stiffness = sp.kronsum(second_difference, second_difference, format="csr")
mass = sp.identity(side**2, format="csr")
damping = 0.1 * mass + 1e-3 * stiffness
frequencies = np.linspace(2.5, 7.5, 6)


def dynamic_stiffness(w: float) -> sp.csr_matrix:
    return stiffness - w**2 * mass + 1j * w * damping


# The real K has the pattern of all the complex matrices.
analysis = frond.analyze(stiffness)


def factor_at(w: float) -> frond.Factorization:
    return analysis.factorize(dynamic_stiffness(w), threads=1)


with ThreadPoolExecutor() as pool:
    factorizations = list(pool.map(factor_at, frequencies))

# A load in the shape of the lowest mode gives that mode, divided by the mode's own dynamic stiffness.
half_wave = np.sin(np.pi * np.arange(1, side + 1) / (side + 1))
mode = np.kron(half_wave, half_wave)
for w, factors in zip(frequencies, factorizations, strict=True):
    response = factors.solve(mode)
    print(f"w = {w:.1f}: the amplitude is {abs(response).max():.4f}")
    modal_stiffness = mode @ (dynamic_stiffness(w) @ mode) / (mode @ mode)
    assert abs(response * modal_stiffness - mode).max() < 1e-9
    assert factors.report["analyze_s"] == 0
