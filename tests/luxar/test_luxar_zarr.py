"""Arrays that zarr-python writes read back the same, however they are stored."""

import numcodecs
import numpy as np
import pytest
from luxar_stores import decode, dump

import zarr
from zarr import codecs

pytestmark = [pytest.mark.sanitized, pytest.mark.filterwarnings("ignore::UserWarning")]

COMPRESSORS = {
    **{
        f"blosc-{name}": numcodecs.Blosc(name, shuffle=shuffle)
        for name, shuffle in (("zstd", 2), ("lz4", 1), ("blosclz", 0), ("zlib", 1))
    },
    **{c.codec_id: c() for c in (numcodecs.Zstd, numcodecs.LZ4, numcodecs.GZip, numcodecs.Zlib)},
    **{c.codec_id: c() for c in (numcodecs.BZ2, numcodecs.LZMA)},
    "none": None,
}
LAYOUTS = {
    **{name: {"zarr_format": 2, "compressors": codec} for name, codec in COMPRESSORS.items()},
    "nested": {"zarr_format": 2, "chunk_key_encoding": {"name": "v2", "separator": "/"}},
    "big-endian": {"zarr_format": 2, "dtype": ">f8"},
    "old-shuffle": {"zarr_format": 2, "filters": [numcodecs.Shuffle(4)]},
    "shuffle": {"compressors": [codecs.numcodecs.Shuffle(elementsize=4), codecs.ZstdCodec()]},
    "signed": {"dtype": "i2"},
    "half": {"dtype": "f2"},
    "dotted": {"chunk_key_encoding": {"name": "default", "separator": "."}},
    "old-keys": {"chunk_key_encoding": {"name": "v2"}},
    "checksum": {"compressors": [codecs.GzipCodec(), codecs.Crc32cCodec()]},
    "split-columns": {"chunks": (64, 2)},
    "shards": {"shards": (256, 3)},
    "unchecked-shards": {
        "chunks": (256, 3),
        "compressors": None,
        "serializer": codecs.ShardingCodec(chunk_shape=(64, 3), index_codecs=[codecs.BytesCodec()]),
    },
    "split-shards": {"chunks": (64, 1), "shards": {"shape": (128, 2), "index_location": "start"}},
}


def write(path, values, zarr_format=3, encoding=None, **options):
    header = {"type": "scene", "format_version": "0.2"}
    root = zarr.create_group(path, zarr_format=zarr_format, attributes=header)
    options = {"dtype": values.dtype, "chunks": (64, 3), "fill_value": 7, **options}
    cloud = root.create_group("cloud", attributes={"type": "points"})
    attributes = {"encoding": encoding}
    cloud.create_array("positions", shape=values.shape, attributes=attributes, **options)[:] = (
        values
    )
    return path


def numbers(rows=500):
    return np.random.default_rng(1).integers(-99, 99, (rows, 3)).astype("f4")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_reads_back_with_absent_chunks_as_fill(layout, tmp_path):
    values = numbers()
    values[64:400] = 7
    store = write(tmp_path / "s", values, **LAYOUTS[layout])
    np.testing.assert_array_equal(decode(store, 75)["cloud/positions"], values)


@pytest.mark.parametrize("name", COMPRESSORS)
def test_a_chunk_that_is_cut_short_or_inflates_too_far_is_refused(name, tmp_path):
    codec = COMPRESSORS[name]
    store = write(tmp_path / "s", numbers(), zarr_format=2, compressors=codec)
    chunk = store / "cloud/positions/1.0"
    encode = codec.encode if codec else bytes
    for damaged in (chunk.read_bytes()[:-9], b"", encode(bytes(100_000)), encode(bytes(764))):
        chunk.write_bytes(damaged)
        assert "cloud/positions/1.0" in dump("validate", store, status=1)


def test_a_wrong_checksum_is_refused(tmp_path):
    store = write(tmp_path / "s", numbers(), compressors=[codecs.Crc32cCodec()])
    chunk = store / "cloud/positions/c/0/0"
    chunk.write_bytes(b"\1" + chunk.read_bytes()[1:])
    assert "wrong checksum" in dump("validate", store, status=1)


@pytest.mark.parametrize("location", ["start", "end"])
def test_a_shard_whose_index_points_at_other_chunks_is_refused(location, tmp_path):
    shards = {"shape": (256, 3), "index_location": location}
    store = write(tmp_path / "s", numbers(), shards=shards, compressors=None)
    shard = store / "cloud/positions/c/1/0"
    sound = shard.read_bytes()
    at = 0 if location == "start" else len(sound) - (4 * 16 + 4)
    for first_entry in (sound[at + 16 : at + 32], b"\xff" * 16):  # its neighbour's, and none
        shard.write_bytes(sound[:at] + first_entry + sound[at + 16 :])
        with pytest.raises(ValueError, match="checksum"):
            zarr.open_array(store / "cloud/positions")[:]
        message = dump("decode", store, status=1)
        assert "cloud/positions/c/1/0: the index of the shard has a wrong checksum" in message


def test_validation_names_a_value_that_is_not_finite(tmp_path):
    values = numbers()
    values[448:] = np.nan
    store = write(tmp_path / "s", values, fill_value=np.nan)
    assert "cloud/positions: row 448 holds nan" in dump("validate", store, status=1)


@pytest.mark.parametrize("zero_level", [False, True])
@pytest.mark.parametrize("curve", ["log", "signed_log", "geolog"])
def test_every_16_bit_code_follows_its_formula(curve, zero_level, tmp_path):
    low, high = np.array([-9.0, 0.0, -1e-4]), np.array([7.0, 1e-3, 30.0])
    codes = np.arange(65536, dtype="u2").repeat(3).reshape(-1, 3)
    encoding = {
        "name": f"{curve}_perchannel_u16",
        "col_lo": list(low),
        "col_hi": list(high),
        "bits": 16,
        "zero_level": zero_level,
        "original_dtype": "float32",
    }
    store = write(tmp_path / "s", codes, encoding=encoding, chunks=(20000, 3))
    zero = int(zero_level or curve == "geolog")
    y = low + (codes.astype("f8") - zero) / (65535 - zero) * (high - low)
    curves = {"log": np.expm1(y), "signed_log": np.sign(y) * np.expm1(abs(y)), "geolog": np.exp(y)}
    expected = np.where(codes < zero, 0, curves[curve]).astype("f4")
    np.testing.assert_allclose(decode(store)["cloud/positions"], expected, rtol=1.2e-7, atol=1e-15)
