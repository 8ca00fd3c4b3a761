"""How expression follows dosage. The models expect it, and `simulate` draws it."""

import numpy as np

# A cell with no copy of a gene still shows this share of its counts, from the RNA of burst cells
# that floats into every droplet.
AMBIENT = 0.02
# Expression follows about 80% of a change of dosage: 0.6 for a lost copy and 1.4 for a gained one.
RESPONSE = 0.8
# Dosage is rounded to sixtieths, so that thirds and fifths add up exactly.
PARTS = 60


def rounded(dosage: np.ndarray) -> np.ndarray:
    return np.maximum(np.rint(dosage * PARTS), 0) / PARTS


def expression_ratio(dosage: np.ndarray, response: np.ndarray | float = RESPONSE) -> np.ndarray:
    """Expression against a normal cell's, where the dosage is copies over normal copies."""
    # Steps such as thirds add up to 0 only within rounding.
    return np.where(dosage > 1e-6, np.maximum(1 + response * (dosage - 1), AMBIENT), AMBIENT)
