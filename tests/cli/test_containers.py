"""HDF5 and netCDF files, in and out, against h5py, netCDF4 and xarray."""

import os
import shutil
import subprocess
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

TYPES = {"f32": "f4", "f64": "f8", "i32": "i4", "u32": "u4", "i64": "i8", "u8": "u1", "bool": "?"}
CLASSIC = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]

FILM = """
kernel frame(h: i32, w: i32, t: i32) -> i32 over (y: h, x: w) { return t * 7 + y * w + x; }
plan film(h: i32 = 3, w: i32 = 5, count: i32 = 6) -> (frames, time, x, total) {
    var x = frame(w, h, 0);
    for t in 0..count {
        emit frame(h, w, t) to frames;
        if t % 2 == 0 { emit f64(t) / 4 to time; }
    }
    let total = 1.5;
}
"""


def frames(count, h, w):
    return (7 * np.arange(count)[:, None, None] + np.arange(h * w).reshape(h, w)).astype("i4")


def write_netcdf(path, values, form="NETCDF4", options=None, **attributes):
    """A variable sst with its coordinates, whose numbers are stored as they are given."""
    with netCDF4.Dataset(path, "w", format=form) as file:
        for name, length in zip(("lat", "lon"), values.shape, strict=True):
            file.createDimension(name, length)
            file.createVariable(name, "f4", (name,))[:] = np.arange(length)
        fill = attributes.pop("_FillValue", None)
        axes = ("lat", "lon")
        sst = file.createVariable("sst", values.dtype, axes, fill_value=fill, **options or {})
        sst.set_auto_maskandscale(False)
        sst[:] = values
        sst.setncatts(attributes)


def read(path, name):
    if str(path).endswith(".h5"):
        with h5py.File(path) as file:
            return file[name][()]
    group, _, name = name.rpartition("/")
    return xr.load_dataset(path, group=group or None)[name].values


def refusal(lockstep, value, *words):
    return lockstep.error("run", "copy.lk", f"a={value}", *words)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"chunks": (5, 7), "compression": "gzip", "shuffle": True, "fletcher32": True},
        {"dtype": ">f4"},
        {"dtype": "f8", "chunks": (4, 53), "maxshape": (None, 53)},
    ],
)
def test_hdf5_layouts(lockstep, plate, options):
    with h5py.File("run.h5", "w", userblock_size=1024 if options else 0) as file:
        file.create_dataset("group/u", data=plate, **options)
    for value in ("run.h5", "run.h5:/group/u", "run.h5:group/u"):
        result, said = lockstep.copy(value)
        assert_array_equal(result, plate, strict=True)
        assert ("converted" in said) == (options.get("dtype") == "f8")


def test_hdf5_types(lockstep):
    types = ["?", "i1", "u1", ">i2", "u2", "i4", "u4", "i8", ">u8", "f2", ">f2", "g"]
    types.append(h5py.enum_dtype({"land": 0, "sea": 1, "ice": -3}, "i2"))
    values = np.array([[0, 1, -3], [1, 0, 1]])
    with h5py.File("a.h5", "w") as file:
        for i, dtype in enumerate(types):
            file[str(i)] = (abs(values) if np.dtype(dtype).kind == "u" else values).astype(dtype)
    for i in range(len(types)):
        assert lockstep.copy(f"a.h5:{i}")[0].tolist() == read("a.h5", str(i)).tolist(), types[i]


@pytest.mark.parametrize("form", [*CLASSIC, "NETCDF4_CLASSIC", "NETCDF4"])
def test_netcdf_formats(lockstep, plate, form):
    options = {"zlib": True, "chunksizes": (8, 9)} if form not in CLASSIC else {}
    write_netcdf("sea.nc", plate, form, options)
    for value in ("sea.nc", "sea.nc:sst"):
        assert_array_equal(lockstep.copy(value)[0], plate, strict=True)


@pytest.mark.parametrize(
    ("dtype", "attributes"),
    [
        ("i2", {"scale_factor": np.float32(0.01), "add_offset": np.float32(273.15)}),
        ("i2", {"scale_factor": 0.01, "add_offset": 273.15, "_FillValue": -7}),
        ("i4", {"scale_factor": 0.1, "missing_value": np.int32([-7, 3])}),
        ("i1", {"_Unsigned": "true", "_FillValue": -7, "add_offset": 0.5}),
        ("i8", {"_FillValue": 3}),
        ("f4", {"_FillValue": -7, "missing_value": np.float32(3)}),
        ("f8", {"_FillValue": -7}),
        ("f8", {"_FillValue": np.nan}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*multiple fill values")
def test_packing_and_missing_cells(lockstep, dtype, attributes):
    write_netcdf("sea.nc", np.arange(-20, 20).reshape(5, 8).astype(dtype), **attributes)
    expected = read("sea.nc", "sst")
    shutil.copy("sea.nc", "sea.data")
    assert_array_equal(lockstep.copy("sea.nc", "f64")[0], expected)
    assert_array_equal(lockstep.copy("sea.data:sst")[0], expected.astype("f4"))


def test_cells_never_written_and_a_marker_of_a_wider_type(lockstep):
    values = np.float32([[1, 1e20, netCDF4.default_fillvals["f4"]]])
    write_netcdf("sea.nc", values, missing_value=1e20)
    assert_array_equal(lockstep.copy("sea.nc")[0], [[1, np.nan, np.nan]])


def test_a_large_variable_is_converted_in_blocks(lockstep):
    values = np.random.default_rng(2).integers(-999, 999, (1500, 2000), np.int16)
    values[1400, 3] = -1000
    write_netcdf("sea.nc", values, options={"chunksizes": (70, 300)}, _FillValue=-1000)
    assert_array_equal(lockstep.copy("sea.nc")[0], np.where(values == -1000, np.nan, values))
    assert "a missing cell at [1400, 3]" in refusal(lockstep, "sea.nc", "-Delement=i32")


def test_what_describes_a_variable_does_not_count(lockstep, plate):
    coordinates = {"y": np.arange(37), "lon": (("y", "x"), plate + 1)}
    data = xr.Dataset(
        {"sst": (("y", "x"), plate), "edges": (("y", "n"), plate[:, :2])}, coordinates
    )
    data.y.attrs["bounds"] = "edges"
    data.to_netcdf("sea.nc")
    assert_array_equal(lockstep.copy("sea.nc")[0], plate)
    assert_array_equal(lockstep.copy("sea.nc:lon")[0], plate + 1)


def test_scalars_shapes_and_awkward_paths(lockstep, plate):
    folder = Path("12:30 #a\\b")
    folder.mkdir()
    write_netcdf("sea.nc", plate, "NETCDF3_CLASSIC")
    shutil.move("sea.nc", folder)
    with h5py.File("a.h5", "w") as file:
        file["run:1/steps"] = 3
    words = ["heat.lk", f"u={folder}/sea.nc:sst", "steps=a.h5:run:1/steps"]
    assert lockstep.json("run", *words, f"--out=u={folder}/out.nc")["steps"] == 3
    assert (
        lockstep("explain", *words).stdout
        == lockstep("explain", "heat.lk", "u=37x53", "steps=3").stdout
    )
    assert sorted(os.listdir(folder)) == ["out.nc", "sea.nc"]


@pytest.mark.parametrize(
    ("value", "named"),
    [
        ("a.h5", "as in a.h5:NAME. It holds: complex, cube, g/text, lzf, nothing, vast"),
        ("a.h5:g", "a.h5 has no variable 'g'. It holds: complex,"),
        ("a.h5:g/text", "cannot read a.h5:g/text: it holds text"),
        ("a.h5:complex", "complex"),
        ("a.h5:cube", "has rank 3 and shape [1, 2, 3]"),
        ("a.h5:lzf", "the filter 'lzf'"),
        ("a.h5:nothing", "no shape"),
        ("a.h5:vast", "too large"),
        ("empty.h5", "holds no variables"),
        ("cut.h5:cube", "truncated"),
        ("two.nc", "It holds: u, g/v"),
        ("two.nc:u", "its scale_factor is not a number"),
        ("plate.npy:u", "plate.npy is not an HDF5 or netCDF file"),
        ("absent.nc:u", "No such file"),
    ],
)
def test_bad_input(lockstep, plate, value, named):
    with h5py.File("a.h5", "w") as file:
        file.update({"g/text": "words", "cube": np.ones((1, 2, 3))})
        file.update({"complex": [[1j]], "nothing": h5py.Empty("f4")})
        file.create_dataset("lzf", data=np.zeros((50, 50)), compression="lzf")
        file.create_dataset("vast", (2**30, 2**30), "u1", chunks=(1, 1))
    h5py.File("empty.h5", "w").close()
    Path("cut.h5").write_bytes(Path("a.h5").read_bytes()[:-1])
    with netCDF4.Dataset("two.nc", "w") as file:
        file.createVariable("u", "f4").scale_factor = "large"
        file.createVariable("g/v", "f4")
    said = refusal(lockstep, value)
    assert named in said
    assert said.count("\n") == 1


@pytest.mark.parametrize("form", CLASSIC)
@pytest.mark.parametrize("in_record", [0, 1, 2])
def test_a_classic_file_that_is_cut_short(lockstep, form, in_record):
    values = np.arange(1, 16, dtype=np.int16).reshape(5, 3)
    with netCDF4.Dataset("sea.nc", "w", format=form) as file:
        file.title = "odd"
        file.createDimension("time", None if in_record else 5)
        file.createDimension("x", 3)
        file.createVariable("x", "i1", ("x",))[:] = 0
        for name in ("first", "sst")[in_record < 2 :]:
            file.createVariable(name, "i2", ("time", "x"))[:] = values
            file[name].range = np.int16([1, 2, 3])
    whole = Path("sea.nc").read_bytes()
    end = whole.rindex(b"\0\x0f") + 2
    Path("sea.nc").write_bytes(whole[:end])
    assert_array_equal(lockstep.copy("sea.nc:sst")[0], values)
    Path("sea.nc").write_bytes(whole[: end - 1])
    assert "truncated" in refusal(lockstep, "sea.nc:sst")


@pytest.mark.parametrize("path", ["b.h5", "b.nc"])
@pytest.mark.parametrize("element", TYPES)
def test_every_type_comes_back(lockstep, path, element):
    dtype = np.dtype(TYPES[element])
    values = np.array([[0, 1, netCDF4.default_fillvals.get(TYPES[element], 1)]]).astype(dtype)
    np.save("a.npy", values)
    lockstep("run", "copy.lk", "a=a.npy", f"-Delement={element}", f"--out=b={path}")
    assert_array_equal(read(path, "b"), values, strict=True)
    result, said = lockstep.copy(path, element)
    assert_array_equal(result, values, strict=True)
    assert not said


@pytest.mark.parametrize("path", ["out.h5", "out.nc"])
@pytest.mark.parametrize(
    ("count", "h", "w"), [(6, 3, 5), (0, 3, 5), (4, 0, 5), (900, 37, 41), (3, 1001, 601)]
)
def test_several_results_in_one_file(lockstep, path, count, h, w):
    Path("film.lk").write_text(FILM)
    outputs = [f"--out={name}={path}" for name in ("frames", "time", "x")]
    outputs += [f"--out=total=./{path}:/sums/all", "--out=frames=frames.npy"]
    lockstep("run", "film.lk", f"count={count}", f"h={h}", f"w={w}", "--repeat=2", *outputs)
    assert_array_equal(read(path, "frames"), np.load("frames.npy"), strict=True)
    assert read(path, "frames").tobytes() == frames(count, h, w).tobytes()
    assert_array_equal(read(path, "time"), np.arange(0, count, 2) / 4, strict=True)
    assert_array_equal(read(path, "x"), frames(1, w, h)[0], strict=True)
    assert read(path, "sums/all") == 1.5
    with h5py.File(path) as file:
        assert file["frames"].maxshape[0] is None
    assert os.stat(path).st_blocks * 512 < 1.05 * 4 * (count + 1) * h * w + 150_000


def test_netcdf_dimensions(lockstep):
    Path("film.lk").write_text(FILM)
    outputs = ["--out=frames=a.nc", "--out=time=a.nc:t", "--out=x=a.nc:u"]
    outputs += [f"--out={name}=b.nc" for name in ("frames", "time", "x")]
    lockstep("run", "film.lk", "h=5", *outputs)
    data = xr.load_dataset("a.nc")
    assert (data.frames.dims, data.t.dims, data.u.dims) == (
        ("time", "y", "x"),
        ("time_2",),
        ("y", "x"),
    )
    assert data.encoding["unlimited_dims"] == {"time", "time_2"}
    assert (data.time.values.tolist(), data.time.axis) == (list(range(6)), "T")
    assert set(xr.load_dataset("b.nc").data_vars) == {"frames", "time", "x"}


@pytest.mark.usefixtures("unsanitized")
@pytest.mark.parametrize("path", ["out.h5", "out.nc"])
def test_streaming_takes_constant_memory(lockstep, path):
    Path("film.lk").write_text(FILM)
    words = ["run", "film.lk", "h=500", "w=500", f"--out=frames={path}"]
    short = lockstep.peak_bytes(*words, "count=10")
    assert lockstep.peak_bytes(*words, "count=80") - short < 16e6


@pytest.mark.parametrize(
    ("words", "status", "named"),
    [
        ("--out b=b.h5 --out b=b.h5:/b", 2, "b.h5:b is named for two outputs"),
        ("--out b=b.h5 --out b=b.h5:b/c", 1, "cannot write b.h5:b/c"),
        ("--out b=b.nc:-b", 1, "illegal characters"),
        ("--out b=b.h5:u --checkpoint b.h5", 2, "for an output and for the checkpoint"),
        ("--out b=null.nc", 1, "need a file on disk"),
        ("--out b=a.h5", 2, "would lose a, other"),
        ("--out b=a.h5:a", 2, "would lose other"),
    ],
)
def test_a_bad_output_shows_before_the_run(lockstep, plate, words, status, named):
    with h5py.File("a.h5", "w") as file:
        file.update(a=plate, other=1)
    content = Path("a.h5").read_bytes()
    os.symlink("/dev/null", "null.nc")
    Path("never.lk").write_text('plan p(b: f32[h, w]) -> b { assert max(b) < 0, "it ran"; }')
    assert named in lockstep.error("run", "never.lk", "b=a.h5:a", *words.split(), status=status)
    assert Path("a.h5").read_bytes() == content
    assert not list(Path().glob("b.*"))


@pytest.mark.parametrize("path", ["u.h5", "u.nc"])
def test_a_run_continues_from_its_output(lockstep, plate, path):
    lockstep("run", "heat.lk", "u=plate.npy", "steps=2", f"--out=u={path}")
    lockstep("run", "heat.lk", f"u={path}", "steps=3", f"--out=u={path}")
    lockstep("run", "heat.lk", "u=plate.npy", "steps=5", "--out=u=u.npy")
    assert_array_equal(read(path, "u"), np.load("u.npy"))
    words = ["profile", "heat.lk", f"u={path}:u", f"--trace={path}"]
    assert "the argument u" in lockstep.error(*words, status=2)


def test_other_formats_need_neither_library(lockstep, plate, monkeypatch):
    words = ["run", "copy.lk", "a=plate.npy", "--out=b=b.npy", "--out=b=b.png"]
    loaded = lockstep(*words, env={**os.environ, "LD_DEBUG": "files"}).stderr
    assert "liblockstep.so" in loaded
    assert "libhdf5" not in loaded
    assert "libnetcdf" not in loaded

    shutil.copy(Path(lockstep.path).with_name("liblockstep.so.0"), ".")
    monkeypatch.setenv("LD_LIBRARY_PATH", os.getcwd())
    subprocess.run([lockstep.path, *words], check=True)
    assert "Install libhdf5-dev and libnetcdf-dev" in lockstep.error(*words, "--out=b=b.nc")
