"""Results that are kept as DeviceArrays. The GPU's own tests are in tests/webgpu."""

import pickle

import lockstep
import numpy as np
import pytest

SOURCE = """
kernel twice(a: i32[n]) -> (i32, total: sum i32) over (i: n) {
    emit a[i] to total;
    return 2 * a[i];
}
"""


@pytest.fixture
def twice():
    return lockstep.compile(SOURCE, keep_on_device=True).twice


def test_a_kept_result_goes_into_the_next_call(twice):
    first, total = twice(np.arange(5, dtype=np.int32))
    assert isinstance(first, lockstep.DeviceArray)
    assert (first.shape, first.dtype, total) == ((5,), np.int32, 10)
    second, total = twice(first, keep_on_device=False)
    assert second.tolist() == [0, 4, 8, 12, 16]
    assert total == 20


def test_its_elements_cannot_be_changed(twice):
    kept, _ = twice([1, 2])
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(kept)[0] = 7
    np.array(kept)[0] = 7
    assert kept[0] == 2
    assert pickle.loads(pickle.dumps(kept)).tolist() == [2, 4]


def test_an_output_is_still_written(twice):
    out = np.zeros(2, np.int32)
    assert twice([1, 2], out=(out, None))[0] is out
    assert out.tolist() == [2, 4]
