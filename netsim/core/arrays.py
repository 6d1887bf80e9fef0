"""Names for the kinds of array that rules take."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Int32s = NDArray[np.int32]
Indices = NDArray[np.uint32]  # unsigned, so that indexing needs no test for a negative number
Int8s = NDArray[np.int8]
Words = NDArray[np.uint64]
Bools = NDArray[np.bool_]
Records = NDArray[np.void]
Point = tuple[float, float, float]
