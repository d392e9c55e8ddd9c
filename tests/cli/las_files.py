"""Makes and compares LAS files with laspy."""

import laspy
import numpy as np


def random_las(
    point_format, *, count=500, version="1.4", extra=(), scale=0.01, offset=(0, 0, 0), seed=0
):
    """Points within 100,000 steps of `offset`, with random bits in all their attributes."""
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.add_extra_dims([laspy.ExtraBytesParams(name, kind) for name, kind in extra])
    header.scales = np.full(3, scale)
    header.offsets = np.array(offset, dtype=float)
    random = np.random.default_rng(seed)
    noise = bytearray(random.bytes(count * header.point_format.size))
    las = laspy.LasData(header, laspy.PackedPointRecord.from_buffer(noise, header.point_format))
    for axis in "XYZ":
        las[axis] = random.integers(-100_000, 100_000, count)
    return las


def bounds_of(*files):
    low = [min(float(las[axis].min()) for las in files) for axis in "xyz"]
    high = [max(float(las[axis].max()) for las in files) for axis in "xyz"]
    return low, high


def sorted_records(las, first_bytes=None):
    """The bytes of each record, in an order that does not depend on the order in the file."""
    rows = np.frombuffer(las.points.array.tobytes(), np.uint8).reshape(len(las), -1)
    rows = rows[:, :first_bytes]
    words = np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4))).view(np.uint32)
    # Sorting by a hash is several times faster than by the bytes themselves.
    weights = np.random.default_rng(0).integers(0, 2**64, words.shape[1], np.uint64)
    return np.take(words, np.argsort(np.einsum("ij,j->i", words, weights)), axis=0)
