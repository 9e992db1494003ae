"""The narrow and the complex types, and many axes, through each kind of file."""

from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
from numpy.testing import assert_array_equal

VALUES = {
    "i8": np.array([[-128, 127]], np.int8),
    "i16": np.array([[-32768, 32767]], np.int16),
    "u16": np.array([[65535, 1]], np.uint16),
    "u64": np.array([[2**64 - 1, 2**63]], np.uint64),
    "f16": np.array([[-65504, 2.0**-24]], np.float16),
    "c64": np.array([[1.5 - 2j, 3j]], np.complex64),
    "c128": np.array([[0.1 + 1e300j, -1]], np.complex128),
}


@pytest.mark.parametrize("element", VALUES)
def test_each_format_holds_each_type(lockstep, element):
    values = VALUES[element]
    np.save("a.npy", np.asfortranarray(values.astype(values.dtype.newbyteorder())))
    files = ["b.h5"] if element == "f16" else ["b.h5", "b.nc"]
    for name in files:
        lockstep("run", "copy.lk", "a=a.npy", f"-Delement={element}", "--out", f"b={name}")
        assert_array_equal(lockstep.copy(name, element)[0], values, strict=True)
    with h5py.File("b.h5") as file:
        assert_array_equal(file["b"][:], values, strict=True)
    if "b.nc" in files:
        with netCDF4.Dataset("b.nc", auto_complex=True) as file:
            file.set_auto_mask(False)
            assert_array_equal(file["b"][:], values, strict=True)


def test_floats_are_rounded_to_f16_as_numpy_does(lockstep):
    halves = np.arange(0x7BFF, dtype=np.uint16).view(np.float16).astype(np.float64)
    middles = (halves[:-1] + halves[1:]) / 2
    values = np.stack([middles, -np.nextafter(middles, 0), np.nextafter(middles, np.inf)])
    np.save("a.npy", values)
    assert lockstep.copy("a.npy", "f16")[0].tobytes() == values.astype(np.float16).tobytes()


@pytest.mark.parametrize(
    ("element", "values", "out", "named"),
    [
        ("f16", [[65520.0]], "b.npy", "holds 65520 at [0, 0]"),
        ("i8", [[0, 128]], "b.npy", "holds 128 at [0, 1]"),
        ("c64", [[1e300j]], "b.npy", "holds 1e+300 at [0, 0]"),
        ("f32", [[1j]], "b.npy", "holds complex numbers"),
        ("c64", [[1j]], "b.png", "b is complex"),
        ("f16", [[1.0]], "b.nc", "netCDF has no such type"),
    ],
)
def test_what_would_be_lost_is_refused(lockstep, element, values, out, named):
    np.save("a.npy", values)
    assert named in lockstep.error(
        "run", "copy.lk", "a=a.npy", f"-Delement={element}", "--out", f"b={out}"
    )


@pytest.mark.parametrize(
    ("element", "text", "shown", "in_json"),
    [
        ("u64", str(2**64 - 1), str(2**64 - 1), 2**64 - 1),
        ("i8", "-128", "-128", -128),
        ("f16", "0.5", "0.5", 0.5),
        ("c64", "1.5-2j", "1.5-2j", [1.5, -2]),
        ("c128", "1e-3j", "0+0.001j", [0, 0.001]),
        ("c128", "-4", "-4+0j", [-4, 0]),
    ],
)
def test_scalars(lockstep, element, text, shown, in_json):
    Path("same.lk").write_text(f"plan same(s: {element}) -> s {{ }}")
    assert f"s = {shown}\n" in lockstep("run", "same.lk", f"s={text}").stdout
    assert lockstep.json("run", "same.lk", f"s={text}")["results"]["s"] == in_json


def test_seven_axes_an_import_and_a_print(lockstep):
    Path("in").mkdir()
    Path("in/part.lk").write_text("const K = 3;")
    Path("in/main.lk").write_text(
        'import "part.lk";\n'
        'plan p(a: i16[s, t, u, v, w, x, y]) -> shown { print "K is", K; emit a to shown; }'
    )
    values = np.arange(2**7, dtype=np.int16).reshape((2,) * 7)
    np.save("a.npy", values)
    outputs = [word for name in ("b.npy", "b.h5", "b.nc") for word in ("--out", f"shown={name}")]
    assert lockstep("run", "in/main.lk", "a=a.npy", *outputs).stderr == "K is 3\n"
    with h5py.File("b.h5") as first, netCDF4.Dataset("b.nc") as second:
        for stored in (np.load("b.npy"), first["shown"], second["shown"]):
            assert_array_equal(stored[:], values[np.newaxis])
