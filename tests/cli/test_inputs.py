"""Reading .npy and PNG files, in the forms in which they are really saved."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.format import descr_to_dtype, write_array
from PIL import Image

TYPES = {"f32": "f4", "f64": "f8", "i32": "i4", "u32": "u4", "i64": "i8", "u8": "u1", "bool": "?"}


def write_header(text, data=b""):
    Path("a.npy").write_bytes(b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text + data)


@pytest.mark.parametrize("element", TYPES)
def test_each_type_is_written_as_numpy_writes_it(lockstep, element):
    np.save("a.npy", (np.arange(35).reshape(5, 7) % 11).astype(TYPES[element]))
    assert lockstep.copy("a.npy", element)[1] == ""
    assert Path("b.npy").read_bytes() == Path("a.npy").read_bytes()


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize(("dtype", "order"), [("<f4", "F"), (">f4", "C"), (">f4", "F")])
def test_versions_and_orders(lockstep, version, dtype, order):
    values = np.random.default_rng(3).random((150, 211), dtype=np.float32)
    with open("a.npy", "wb") as file:
        write_array(file, values.astype(dtype, order=order), (version, 0))
    result, said = lockstep.copy("a.npy")
    np.testing.assert_array_equal(result, values, strict=True)
    assert said == ""


def test_fortran_order_with_four_axes(lockstep):
    Path("same.lk").write_text("plan same(a: i32[p, q, r, s]) -> a {}")
    values = np.arange(11 * 13 * 7 * 17).reshape(11, 13, 7, 17)
    np.save("a.npy", np.asfortranarray(values))
    lockstep("run", "same.lk", "a=a.npy", "--out", "a=b.npy")
    np.testing.assert_array_equal(np.load("b.npy"), values)


@pytest.mark.parametrize(
    ("dtype", "element", "values"),
    [
        ("f8", "f32", [0.1, -1e-60, np.inf, np.nan]),
        (">f8", "i32", [-(2.0**31), 3, 2.0**31 - 1]),
        ("longdouble", "f64", [0.1, -3]),
        ("i1", "i64", [-128, 127]),
        (">i2", "f32", [-32768, 258]),
        ("u2", "u8", [0, 255]),
        ("u8", "i64", [2**63 - 1, 1]),
        ("i8", "u32", [2**32 - 1, 0]),
        ("i8", "bool", [0, 1]),
        ("?", "f32", [True, False]),
    ],
)
def test_another_type_is_converted_with_a_note(lockstep, dtype, element, values):
    values = np.array([values], dtype)
    np.save("a.npy", values)
    result, said = lockstep.copy("a.npy", element)
    np.testing.assert_array_equal(result, values.astype(TYPES[element]), strict=True)
    assert "note: a: converted a.npy from" in said


def test_every_half_precision_value(lockstep):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(256, 256)
    np.save("a.npy", halves)
    np.testing.assert_array_equal(lockstep.copy("a.npy")[0], halves.astype(np.float32))


@pytest.mark.parametrize(
    ("dtype", "element", "value"),
    [
        ("f8", "i32", 1.5),
        ("f4", "i64", np.nan),
        ("f8", "f32", 1e300),
        ("i4", "f32", 2**24 + 1),
        ("i8", "f64", 2**53 + 1),
        ("i8", "i32", 2**31),
        ("i1", "u32", -1),
        ("u8", "i64", 2**63),
        ("i4", "u8", 256),
        ("u1", "bool", 2),
    ],
)
def test_a_value_that_would_not_survive_is_named(lockstep, dtype, element, value):
    values = np.zeros((3, 4), dtype, order="F")
    values[2, 1] = value
    np.save("a.npy", values)
    message = lockstep.error("run", "copy.lk", "a=a.npy", "-D", f"element={element}")
    assert f"a.npy holds {value} at [2, 1]" in message


def test_a_header_from_another_writer(lockstep):
    write_header(b'{"shape":(1L,2L),"fortran_order":False,u"descr":u"|u1"}', b"\5\6")
    assert lockstep.copy("a.npy", "u8")[0].tolist() == [[5, 6]]


NAMES = [name for name, kind in np.sctypeDict.items() if np.dtype(kind).kind in "biuf"]
LETTERS = [order + letter for letter in "?bBhHiIlLqQpPefdg" for order in ("", ">")]
SUBARRAYS = ["()>f4", ">(1,)i2", (">f4", ()), ("<i2", (1, 1)), (("f8", (1,)), ())]


@pytest.mark.parametrize("descr", [*NAMES, *LETTERS, "<f", "=d", "|f4", "f04", *SUBARRAYS], ids=str)
def test_every_spelling_of_a_type(lockstep, descr):
    values = np.array([[0, 1, 100, -3]]).astype(descr_to_dtype(descr).base)
    header = {"descr": descr, "fortran_order": False, "shape": values.shape}
    write_header(repr(header).encode(), values.tobytes())
    np.testing.assert_array_equal(np.load("a.npy"), values)
    element = "f64" if values.dtype.kind == "f" else "i64"
    if values.dtype.kind == "u" and values.itemsize == 8:
        assert f"holds {2**64 - 3} at [0, 3]" in lockstep.error("run", "copy.lk", "a=a.npy")
    else:
        np.testing.assert_array_equal(lockstep.copy("a.npy", element)[0], values)


@pytest.mark.parametrize(
    ("header", "named"),
    [
        ("'descr': '<D', 'fortran_order': False, 'shape': (1, 1)", "c128[1, 1] takes 16 bytes"),
        ("'descr': '11f4', 'fortran_order': False, 'shape': (1, 1)", "'11f4'"),
        ("'descr': '', 'fortran_order': False, 'shape': (1, 1)", "''"),
        ("'descr': ('f4', (11,)), 'fortran_order': False, 'shape': (1, 1)", "arrays as its"),
        ("'descr': '|O', 'fortran_order': False, 'shape': (1, 1)", "'|O'"),
        ("'descr': [('x', '<f4')], 'fortran_order': False, 'shape': (1, 1)", "records"),
        ("'descr': '<f4', 'shape': (1, 1)", "damaged"),
        ("'descr': '<f4', 'fortran_order': False, 'shape': (-1, 1)", "expected an extent"),
        (f"'descr': '<f4', 'fortran_order': False, 'shape': ({2**40}, {2**40})", "too large"),
        (f"'descr': '<f4', 'fortran_order': False, 'shape': ({2**20}, {2**20})", "truncated"),
        (f"'descr': '<f4', 'fortran_order': False, 'shape': {(1,) * 9}", "more than 8 axes"),
    ],
)
def test_a_header_that_cannot_be_used(lockstep, header, named):
    write_header(f"{{{header}}}".encode())
    message = lockstep.error("run", "copy.lk", "a=a.npy")
    assert "a.npy" in message
    assert named in message


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"", "is empty"),
        (b"1,2\n3,4\n", "not a .npy, PNG, HDF5 or netCDF file"),
        (b"PK\3\4" + bytes(30), ".npz"),
        (b"\x93NUMPY\4\0" + bytes(30), "version 4.0"),
        (b"\x93NUMPY\2\0\xff\xff\xff\xff", "the limit is 65536"),
        (b"\x89PNG\r\n\x1a\n" + bytes(30), "damaged PNG"),
    ],
)
def test_a_file_of_another_kind(lockstep, content, named):
    Path("a.npy").write_bytes(content)
    assert named in lockstep.error("run", "copy.lk", "a=a.npy")


@pytest.mark.parametrize("name", ["plate.npy", "plate.png"])
@pytest.mark.parametrize("length", [3, 9, 60, 500, -1])
def test_a_truncated_file(lockstep, plate, name, length):
    Image.fromarray((plate * 255).astype(np.uint8)).save("plate.png")
    Path(name).write_bytes(Path(name).read_bytes()[:length])
    assert f"{name} is truncated" in lockstep.error("run", "copy.lk", f"a={name}")


def test_a_pipe(lockstep, plate):
    words = ["run", "copy.lk", "a=/dev/stdin", "--out", "b=b.npy"]
    for length, status in ((None, 0), (-1, 1)):
        with lockstep.start(*words, stdin=subprocess.PIPE) as process:
            process.communicate(Path("plate.npy").read_bytes()[:length])
        assert process.returncode == status
        np.testing.assert_array_equal(np.load("b.npy"), plate)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA"])
def test_a_picture_is_read_as_grey_values(lockstep, mode):
    colours = np.random.default_rng(4).integers(0, 256, (9, 13, 3), dtype=np.uint8)
    picture = Image.fromarray(colours).convert(mode)
    picture.save("a.png")
    result, said = lockstep.copy("a.png")
    # Pillow's weights are the same ones, in fixed point.
    np.testing.assert_allclose(result, np.asarray(picture.convert("L")), atol=mode[0] in "PR")
    assert "grey values of 0 to 255" in said


def test_paths_with_spaces_equals_signs_and_accents(lockstep, plate):
    folder = Path("données k=0.2")
    folder.mkdir()
    Path("copy.lk").rename(folder / "a=b é.lk")
    np.save(folder / "n=1 é.npy", plate)
    words = [folder / "a=b é.lk", f"a={folder}/n=1 é.npy", "--out", f"b={folder}/t=2 ü.npy"]
    lockstep("run", *words)
    np.testing.assert_array_equal(np.load(folder / "t=2 ü.npy"), plate)
