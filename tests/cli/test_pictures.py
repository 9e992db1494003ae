"""Reading PNG files of every colour type, depth and size."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

GREY, COLOUR, PALETTE, GREY_ALPHA, COLOUR_ALPHA = 0, 2, 3, 4, 6
CHANNELS = {GREY: 1, COLOUR: 3, PALETTE: 1, GREY_ALPHA: 2, COLOUR_ALPHA: 4}
FORMS = [(GREY, depth) for depth in (1, 2, 4, 8, 16)]
FORMS += [(PALETTE, depth) for depth in (1, 2, 4, 8)]
FORMS += [(kind, depth) for kind in (COLOUR, GREY_ALPHA, COLOUR_ALPHA) for depth in (8, 16)]
# Each pass of an interlaced picture: its first row and column, and their strides.
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
ADAM7 += [(1, 0, 2, 1)]


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def write_png(shape, kind, depth, rows, chunks=b"", interlaced=False):
    header = struct.pack(">IIBBBBB", shape[1], shape[0], depth, kind, 0, 0, interlaced)
    data = chunk(b"IDAT", zlib.compress(rows, 9)) + chunk(b"IEND", b"")
    Path("a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunks + data)


def scanlines(samples, depth):
    bits = samples[..., None] >> np.arange(depth)[::-1] & 1
    return b"".join(b"\0" + np.packbits(row).tobytes() for row in bits)


def weighted(colours):
    return (colours[..., :3] @ [299, 587, 114] + 500) // 1000


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(("kind", "depth"), FORMS)
def test_grey_values_are_as_stored(lockstep, kind, depth, interlaced):
    random = np.random.default_rng(5)
    samples = random.integers(0, 2**depth, (9, 13, CHANNELS[kind]))
    expected = weighted(samples) if CHANNELS[kind] >= 3 else samples[..., 0]
    chunks, white = chunk(b"gAMA", struct.pack(">I", 100000)), 2**depth - 1
    if kind == PALETTE:
        palette = random.integers(0, 256, (2**depth, 3))
        chunks += chunk(b"PLTE", palette.astype(np.uint8).tobytes())
        expected, white = weighted(palette)[expected], 255
    if interlaced and kind in (GREY, COLOUR, PALETTE):
        chunks += chunk(b"tRNS", bytes(2 * CHANNELS[kind]))
    passes = ADAM7 if interlaced else [(0, 0, 1, 1)]
    rows = b"".join(scanlines(samples[y::dy, x::dx], depth) for y, x, dy, dx in passes)
    write_png(samples.shape, kind, depth, rows, chunks, interlaced)
    result, said = lockstep.copy("a.png", "i32")
    np.testing.assert_array_equal(result, expected)
    assert f"grey values of 0 to {white} " in said


@pytest.mark.parametrize(("kind", "depth"), FORMS)
def test_colours(lockstep, kind, depth):
    random = np.random.default_rng(6)
    samples = random.integers(0, 2**depth, (9, 13, CHANNELS[kind]))
    white, chunks = max(2**depth - 1, 255), b""
    pixels = samples * (white // (2**depth - 1))
    if kind == PALETTE:
        palette = random.integers(0, 256, (2**depth, 4), np.uint8)
        chunks = chunk(b"PLTE", palette[:, :3].tobytes()) + chunk(b"tRNS", palette[:, 3].tobytes())
        pixels = palette[samples[..., 0]]
    elif kind in (GREY, GREY_ALPHA):
        pixels = pixels[..., [0, 0, 0, 1][: CHANNELS[kind] + 2]]
    write_png(samples.shape, kind, depth, scanlines(samples, depth), chunks)
    opaque = np.dstack([pixels, np.full((9, 13), white)])
    element = "i32" if depth == 16 else "u8"
    for last, expected in (("3", pixels[..., :3]), ("4", opaque[..., :4]), ("c", pixels)):
        Path("same.lk").write_text(f"plan p(a: {element}[h, w, {last}]) -> a {{}}")
        said = lockstep("run", "same.lk", "a=a.png", "--out=a=a.npy").stderr
        np.testing.assert_array_equal(np.load("a.npy"), expected)
        assert ("colour values of 0 to 65535" in said) == (depth == 16)


@pytest.mark.parametrize("depth", [1, 2, 4, 8, 16])
def test_white_is_true_at_every_depth(lockstep, depth):
    mask = np.eye(3, 11, dtype=bool)
    write_png(mask.shape, GREY, depth, scanlines(mask * (2**depth - 1), depth))
    np.testing.assert_array_equal(lockstep.copy("a.png", "bool")[0], mask, strict=True)


@pytest.mark.parametrize("shape", [(1, 1_000_001), (1_000_001, 1)])
def test_a_long_picture_comes_back(lockstep, shape):
    greys = np.arange(1_000_001).astype(np.uint8).reshape(shape)
    np.save("a.npy", greys)
    lockstep("run", "copy.lk", "a=a.npy", "-Delement=u8", "--colours=grey", "--out", "b=a.png")
    np.testing.assert_array_equal(lockstep.copy("a.png", "u8")[0], greys, strict=True)


def test_a_blank_picture_with_the_best_compression(lockstep):
    write_png((1, 20_000_000), GREY, 16, bytes(40_000_001))
    report = lockstep.json("run", "copy.lk", "a=a.png", "-Delement=u8")
    assert report["results"]["b"]["shape"] == [1, 20_000_000]


def test_large_metadata_is_skipped(lockstep):
    write_png((1, 1), GREY, 8, b"\0\7", chunk(b"tEXt", b"Comment\0" + b"x" * 9_000_000))
    assert lockstep.copy("a.png")[0].tolist() == [[7]]


def test_a_small_file_that_claims_a_vast_picture(lockstep):
    write_png((1, 2**31 - 1), COLOUR_ALPHA, 16, bytes(100))
    assert "a.png is truncated" in lockstep.error("run", "copy.lk", "a=a.png")
