"""Results that stay on the GPU."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lockstep import _native
from lockstep._values import DTYPES


class DeviceArray:
    """A result of a call with `keep_on_device`. It never changes.

    A later call on the same engine's GPU takes it as an argument with no copy. `np.asarray`
    fetches its elements, once, as a read-only array.
    """

    __slots__ = ("_lk_array", "dtype", "shape")

    def __init__(self, handle: object, type_number: int, shape: tuple[int, ...]) -> None:
        self._lk_array = handle
        self.dtype: np.dtype[Any] = DTYPES[type_number]
        self.shape: tuple[int, ...] = shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        elements = _native.fetch_array(self._lk_array)
        if copy is False and dtype is not None and np.dtype(dtype) != self.dtype:
            raise ValueError(f"converting {self.dtype} to {np.dtype(dtype)} needs a copy")
        return elements.astype(self.dtype if dtype is None else dtype, copy=bool(copy))

    def __getitem__(self, index: Any) -> Any:
        return self.__array__()[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return np.array, (self.__array__(),)

    def __repr__(self) -> str:
        return f"<DeviceArray of {self.dtype}, shape {self.shape}>"
