"""Computes synthesized features: equation 1 of Mäkinen et al., with all 18 operators.

Features lie in rows and the operator is chosen outside the loop over samples. With polynomials for
sine, exponential and tanh, good to about 1e-5, every such loop vectorises.
"""

import numpy as np

from audiosearch.arrays import Floats
from audiosearch.evolution.encoding import Operator
from audiosearch.kernels import inner_kernel, kernel

SMALLEST_DIVISOR = np.float32(1e-3)
"""Division, and so the tangent, treats anything nearer to 0 as this, with its sign."""
LARGEST_VALUE = np.float32(1e6)
"""Operands are clipped to this, so that no chain of operators overflows."""

# Whole vectors only: a scalar remainder rounds differently, and operators 12 to 15 would magnify that.
_LANES = 64
_OPERATORS = len(Operator)
_QUARTER, _HALF, _ONE, _TWO, _TEN, _FIFTY = np.array([0.25, 0.5, 1, 2, 10, 50], np.float32)
_S1, _S3, _S5, _S7, _S9 = np.array([6.2831853, -41.341692, 81.603266, -76.598208, 39.873232], np.float32)
_E2, _E3, _E4, _E5 = np.array([1 / 2, 1 / 6, 1 / 24, 1 / 120], np.float32)
_SIXTEENTH = np.float32(1 / 16)


def as_rows(samples: Floats) -> Floats:
    """(samples, features) in the layout that `synthesize` takes: float32 (features, padded samples)."""
    rows = np.zeros((samples.shape[1], -(-len(samples) // _LANES) * _LANES), np.float32)
    rows[:, : len(samples)] = samples.T
    return rows


def synthesize(elements: Floats, rows: Floats) -> Floats:
    """float32 (elements, padded samples) in [-1, 1]: each element's feature, from `as_rows` inputs."""
    features = np.empty((len(elements), rows.shape[1]), np.float32)
    if not _synthesize(np.ascontiguousarray(elements, np.float32), rows, features):
        raise ValueError("an element selects an input or an operator that does not exist")
    return features


@inner_kernel
def _sine(turns: np.float32) -> np.float32:
    x = turns - np.rint(turns)
    x = max(min(x, _HALF - x), -_HALF - x)
    square = x * x
    return np.float32(x * (_S1 + square * (_S3 + square * (_S5 + square * (_S7 + square * _S9)))))


@inner_kernel
def _decay(exponent: np.float32) -> np.float32:
    """exp(-exponent), as the sixteenth power of a short series."""
    x = -min(exponent * _SIXTEENTH, _ONE)
    value = _ONE + x * (_ONE + x * (_E2 + x * (_E3 + x * (_E4 + x * _E5))))
    for _ in range(4):
        value *= value
    return np.float32(value)


@inner_kernel
def _divide(a: np.float32, b: np.float32) -> np.float32:
    return np.float32(a / np.copysign(max(abs(b), SMALLEST_DIVISOR), b))


@inner_kernel
def _operate(operator: int, a: Floats, j: int, weight: np.float32, rows: Floats, i: int) -> None:
    """a[j] = operator(a[j], weight * rows[i]). A view of each row would cost more than most operators."""
    count = a.shape[1]
    if operator == Operator.NEGATE_A:
        for n in range(count):
            a[j, n] = -a[j, n]
    elif operator == Operator.NEGATE_B:
        for n in range(count):
            a[j, n] = -weight * rows[i, n]
    elif operator == Operator.MAXIMUM:
        for n in range(count):
            a[j, n] = max(a[j, n], weight * rows[i, n])
    elif operator == Operator.MINIMUM:
        for n in range(count):
            a[j, n] = min(a[j, n], weight * rows[i, n])
    elif operator == Operator.SQUARE_A:
        for n in range(count):
            a[j, n] = min(a[j, n] * a[j, n], LARGEST_VALUE)
    elif operator == Operator.SQUARE_B:
        for n in range(count):
            a[j, n] = weight * weight * rows[i, n] * rows[i, n]
    elif operator <= Operator.DIFFERENCE:
        gain = _TEN if operator == Operator.TENFOLD_SUM else _ONE
        signed = -weight if operator == Operator.DIFFERENCE else weight
        for n in range(count):
            a[j, n] = max(min(gain * (a[j, n] + signed * rows[i, n]), LARGEST_VALUE), -LARGEST_VALUE)
    elif operator <= Operator.TENFOLD_PRODUCT:
        gain = _TEN * weight if operator == Operator.TENFOLD_PRODUCT else weight
        for n in range(count):
            a[j, n] = max(min(gain * a[j, n] * rows[i, n], LARGEST_VALUE), -LARGEST_VALUE)
    elif operator == Operator.QUOTIENT:
        for n in range(count):
            a[j, n] = max(min(_divide(a[j, n], weight * rows[i, n]), LARGEST_VALUE), -LARGEST_VALUE)
    elif operator <= Operator.COSINE_OF_SUM:
        phase = _QUARTER * np.float32(operator == Operator.COSINE_OF_SUM)
        for n in range(count):
            a[j, n] = _sine(_FIFTY * (a[j, n] + weight * rows[i, n]) + phase)
    elif operator <= Operator.TANGENT_OF_SUM:
        of_sum = operator == Operator.TANGENT_OF_SUM
        for n in range(count):
            b = weight * rows[i, n]
            turns = _FIFTY * (a[j, n] + b if of_sum else a[j, n] * b)
            a[j, n] = _divide(_sine(turns), _sine(turns + _QUARTER))
    else:
        signed = -weight if operator == Operator.BELL_OF_DIFFERENCE else weight
        for n in range(count):
            x = a[j, n] + signed * rows[i, n]
            a[j, n] = _HALF * _decay(x * x)


@kernel
def _synthesize(elements: Floats, rows: Floats, features: Floats) -> bool:
    depth, count = elements.shape[1] // 2, features.shape[1]
    for j in range(len(elements)):
        first = 0
        for k in range(depth + 1):
            operator = elements[j, depth + k] if k else np.float32(0)
            if not (0 <= elements[j, k] < len(rows) and 0 <= operator < _OPERATORS):
                return False
            if int(operator) == Operator.NEGATE_B or int(operator) == Operator.SQUARE_B:
                first = k  # These discard all that came before.
        for k in range(first, depth + 1):
            i, weight = int(elements[j, k]), elements[j, k] - np.floor(elements[j, k])
            if k:
                _operate(int(elements[j, depth + k]), features, j, weight, rows, i)
            else:
                for n in range(count):
                    features[j, n] = weight * rows[i, n]
        for n in range(count):
            tail = _decay(_TWO * abs(features[j, n]))
            features[j, n] = np.copysign((_ONE - tail) / (_ONE + tail), features[j, n])
    return True
