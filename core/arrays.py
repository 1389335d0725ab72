"""Names for the arrays that the stages exchange."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]  # float32; NumPy's types cannot follow that through arithmetic
Mask = NDArray[np.bool_]
