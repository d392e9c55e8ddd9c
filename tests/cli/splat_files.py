"""Gaussian splats as arrays, and writers of each format that share nothing with the program."""

import gzip
import io
import json
import struct
import zipfile
from dataclasses import dataclass, fields, replace

import numpy as np
from numcodecs import Zstd
from PIL import Image
from ply_files import PLY_TYPES

MEAN_HARMONIC = 0.5 / np.sqrt(np.pi)


@dataclass(frozen=True)
class Splats:
    position: np.ndarray  # (n, 3)
    log_scale: np.ndarray  # (n, 3)
    rotation: np.ndarray  # (n, 4): w, x, y, z
    opacity: np.ndarray  # (n,), from 0 to 1
    color: np.ndarray  # (n, 3), 1 is white
    harmonics: np.ndarray  # (n, 0, 3, 8 or 15, 3)

    def __len__(self):
        return len(self.position)

    def __getitem__(self, rows):
        return Splats(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, other):
        most = max(self.harmonics.shape[1], other.harmonics.shape[1])
        both = [self.with_harmonics(most), other.with_harmonics(most)]
        return Splats(*(np.concatenate([getattr(s, f.name) for s in both]) for f in fields(self)))

    def with_harmonics(self, count):
        padded = np.pad(self.harmonics, ((0, 0), (0, count), (0, 0)))
        return replace(self, harmonics=padded[:, :count])

    @property
    def degree(self):
        return round(np.sqrt(self.harmonics.shape[1] + 1)) - 1

    @property
    def dc(self):
        return (self.color - 0.5) / MEAN_HARMONIC

    @property
    def logit(self):
        with np.errstate(divide="ignore"):
            return np.log(self.opacity) - np.log1p(-self.opacity)

    def covariance(self):
        w, v = self.rotation[:, :1, None], self.rotation[:, None, 1:]
        twice = 2 * np.cross(v, np.eye(3))
        axes = (np.eye(3) + w * twice + np.cross(v, twice)) * np.exp(self.log_scale)[:, :, None]
        return axes.transpose(0, 2, 1) @ axes

    def color_towards(self, direction):
        """By the harmonics of the 3D Gaussian Splatting paper's code."""
        x, y, z = direction / np.linalg.norm(direction)
        basis = [
            *(0.4886025 * np.array([-y, z, -x])),
            *(1.0925484 * np.array([x * y, -y * z])),
            0.3153916 * (3 * z * z - 1),
            -1.0925484 * x * z,
            0.5462742 * (x * x - y * y),
            -0.5900436 * y * (3 * x * x - y * y),
            2.8906114 * x * y * z,
            -0.4570458 * y * (5 * z * z - 1),
            0.3731763 * z * (5 * z * z - 3),
            -0.4570458 * x * (5 * z * z - 1),
            1.4453057 * z * (x * x - y * y),
            -0.5900436 * x * (x * x - 3 * y * y),
        ]
        return self.color + np.array(basis[: self.harmonics.shape[1]]) @ self.harmonics


def random_splats(count, degree=0, seed=1):
    """In order of x, with gaps that up to some hundreds of splats keep in any format."""
    rng = np.random.default_rng(seed)
    rotation = rng.normal(size=(count, 4))
    return Splats(
        position=np.column_stack([np.linspace(-2, 3, count), rng.uniform(-1, 2, (count, 2))]),
        log_scale=rng.uniform(-5, -2, (count, 3)),
        rotation=rotation / np.linalg.norm(rotation, axis=1, keepdims=True),
        opacity=rng.uniform(0.05, 0.95, count),
        color=rng.uniform(0, 1, (count, 3)),
        harmonics=rng.uniform(-0.5, 0.5, (count, degree * (degree + 2), 3)),
    )


def _named(prefix, array):
    return {f"{prefix}_{index}": column for index, column in enumerate(array.T)}


def _by_channel(splats):
    return splats.harmonics.transpose(0, 2, 1).reshape(len(splats), 3 * splats.harmonics.shape[1])


def _codes(fractions, most=255):
    return np.clip(np.rint(fractions * most), 0, most).astype(np.uint32)


def _bytes(array):
    return np.clip(np.rint(array), 0, 255).astype(np.uint8).tobytes()


def _smallest_three(rotation):
    """Where the largest part is, and the others, from -1 to 1, once it is positive."""
    largest = np.abs(rotation).argmax(axis=1)
    positive = rotation * np.sign(np.take_along_axis(rotation, largest[:, None], axis=1))
    others = positive[np.arange(4) != largest[:, None]].reshape(-1, 3)
    return largest.astype(np.uint32), others * np.sqrt(2)


def ply(elements, encoding="binary_little_endian", comments=()):
    """`elements` maps each name to its columns by name."""
    lines = ["ply", f"format {encoding} 1.0", *(f"comment {text}" for text in comments)]
    body = io.BytesIO()
    for element, columns in elements.items():
        types = {name: column.dtype.str[1:] for name, column in columns.items()}
        order = ">" if "big" in encoding else "<"
        rows = np.rec.fromarrays(columns.values(), [(n, order + t) for n, t in types.items()])
        lines.append(f"element {element} {len(rows)}")
        lines += [f"property {PLY_TYPES[kind]} {name}" for name, kind in types.items()]
        if encoding == "ascii":
            np.savetxt(body, rows, "%.17g")
        else:
            body.write(rows.tobytes())
    return "\n".join([*lines, "end_header\n"]).encode() + body.getvalue()


def inria_columns(splats, dtype="f4"):
    columns = {
        **dict(zip("xyz", splats.position.T, strict=True)),
        **_named("f_dc", splats.dc),
        **_named("f_rest", _by_channel(splats)),
        "opacity": splats.logit,
        **_named("scale", splats.log_scale),
        **_named("rot", splats.rotation),
    }
    return {name: column.astype(dtype) for name, column in columns.items()}


def inria(splats, dtype="f4", **options):
    return ply({"vertex": inria_columns(splats, dtype)}, **options)


def read_inria(path):
    """The splats of a binary little-endian file in order of x, their rows, and the header."""
    header, body = path.read_bytes().split(b"end_header\n", 1)
    lines = [line.split() for line in header.decode().splitlines()]
    codes = {name: code for code, name in PLY_TYPES.items()}
    rows = np.frombuffer(body, [(w[2], "<" + codes[w[1]]) for w in lines if w[0] == "property"])
    assert ["element", "vertex", str(len(rows))] in lines
    rows = rows[np.argsort(rows["x"], kind="stable")]

    def group(*prefixes):
        found = [rows[name] for name in rows.dtype.names if name.startswith(prefixes)]
        return np.array(found, float).reshape(len(found), len(rows)).T

    rest = group("f_rest_")
    splats = Splats(
        position=group("x", "y", "z"),
        log_scale=group("scale_"),
        rotation=group("rot_"),
        opacity=1 / (1 + np.exp(-rows["opacity"].astype(float))),
        color=0.5 + MEAN_HARMONIC * group("f_dc_"),
        harmonics=rest.reshape(len(rows), 3, rest.shape[1] // 3).transpose(0, 2, 1),
    )
    return splats, rows, header.decode()


def compressed_ply(splats, color_ranges=True):
    starts = np.arange(0, len(splats), 256)
    chunks = {}

    def fractions(values, names):
        least, most = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
        for end, array in ("min", least), ("max", most):
            chunks.update(
                {f"{end}_{n}": c for n, c in zip(names, array.T.astype("f4"), strict=True)}
            )
        chunk = np.arange(len(values)) // 256
        return (values - least[chunk]) / (most - least)[chunk]

    def word(values, widths):
        packed = np.zeros(len(values), np.uint32)
        for column, width in zip(values.T, widths, strict=True):
            packed = packed << width | _codes(column, 2**width - 1)
        return packed

    largest, others = _smallest_three(splats.rotation)
    vertex = {
        "packed_position": word(fractions(splats.position, "xyz"), (11, 10, 11)),
        "packed_rotation": largest << 30 | word(others / 2 + 0.5, (10, 10, 10)),
        "packed_scale": word(
            fractions(splats.log_scale, ["scale_x", "scale_y", "scale_z"]), (11, 10, 11)
        ),
    }
    color = fractions(splats.color, "rgb") if color_ranges else splats.color
    vertex["packed_color"] = word(np.column_stack([color, splats.opacity]), (8, 8, 8, 8))
    elements = {"chunk": chunks, "vertex": vertex}
    if splats.degree:
        elements["sh"] = _named("f_rest", (_by_channel(splats) * 32 + 128).astype("u1"))
    return ply(elements)


def dot_splat(splats):
    rows = np.zeros(len(splats), [("floats", "<f4", 6), ("bytes", "u1", 8)])
    rows["floats"] = np.column_stack([splats.position, np.exp(splats.log_scale)])
    rotation = np.minimum(np.rint(splats.rotation * 128 + 128), 255)
    rows["bytes"] = np.column_stack([_codes(splats.color), _codes(splats.opacity), rotation])
    return rows.tobytes()


def spz_streams(splats, version):
    fixed = np.rint(splats.position * 4096).astype("<i4")
    xyzw = np.roll(splats.rotation, -1, axis=1)
    if version == 2:
        rotations = _bytes((xyzw[:, :3] * np.sign(xyzw[:, 3:]) + 1) * 127.5)
    else:
        packed, others = _smallest_three(xyzw)
        for part in others.T:
            packed = packed << 10 | (part < 0).astype(np.uint32) << 9 | _codes(np.abs(part), 511)
        rotations = packed.astype("<u4").tobytes()
    streams = [
        fixed.reshape(-1, 1).view("u1")[:, :3].tobytes(),
        _bytes(splats.opacity * 255),
        _bytes((splats.dc * 0.15 + 0.5) * 255),
        _bytes((splats.log_scale + 10) * 16),
        rotations,
        _bytes(splats.harmonics * 128 + 128),
    ]
    return [stream for stream in streams if stream]


def spz(splats, version, antialiased=False, extensions=b"", count=None, surplus=b""):
    """`count` replaces the number of splats in the header; `surplus` follows the last stream."""
    streams = spz_streams(splats, version)
    count = len(splats) if count is None else count
    sizes = [len(stream) // len(splats) * count for stream in streams]
    streams[-1] += surplus
    flags = antialiased + 2 * bool(extensions)
    header = struct.pack("<4sII3B", b"NGSP", version, count, splats.degree, 12, flags)
    if version < 4:
        return gzip.compress(b"".join([header, b"\0", *streams, extensions]), 1)
    packed = [Zstd().encode(stream) for stream in streams]
    contents = [struct.pack("<QQ", len(p), size) for p, size in zip(packed, sizes, strict=True)]
    header += struct.pack("<BI12x", len(streams), 32 + len(extensions))
    return b"".join([header, extensions, *contents, *packed])


def webp(pixels, width=32):
    """Rows of up to four bytes, as a lossless image."""
    rgba = np.full((-(-len(pixels) // width) * width, 4), 255, np.uint8)
    rgba[: len(pixels), : pixels.shape[1]] = pixels
    file = io.BytesIO()
    image = Image.fromarray(rgba.reshape(-1, width, 4))
    image.save(file, "WEBP", lossless=True, exact=True, method=0)
    return file.getvalue()


def sog_files(splats, version=2):
    """Each file's bytes by name."""
    files = {}

    def images(**pixels):
        files.update({f"{name}.webp": webp(rows) for name, rows in pixels.items()})
        return {"files": [f"{name}.webp" for name in pixels]}

    def quantise(values):
        """The codes, and what meta.json says of them. A codebook runs from the top down."""
        axis = 0 if version == 1 and values.ndim == 2 else None
        least, most = values.min(axis), values.max(axis)
        codes = _codes((values - least) / (most - least))
        if version == 1:
            return codes, {"mins": least.tolist(), "maxs": most.tolist()}
        return 255 - codes, {"codebook": np.linspace(most, least, 256).tolist()}

    squeezed = np.sign(splats.position) * np.log1p(np.abs(splats.position))
    least, most = squeezed.min(0), squeezed.max(0)
    means = _codes((squeezed - least) / (most - least), 65535)
    meta = {"version": version, "count": len(splats)} if version > 1 else {}
    meta["means"] = {"shape": [len(splats), 3]} if version == 1 else {}
    meta["means"] |= {"mins": least.tolist(), "maxs": most.tolist()}
    meta["means"] |= images(means_l=means & 255, means_u=means >> 8)

    if version < 3:
        largest, others = _smallest_three(splats.rotation)
        meta["quats"] = images(quats=np.column_stack([_codes(others / 2 + 0.5), 252 + largest]))
    else:
        w, vector = np.hsplit(splats.rotation * np.sign(splats.rotation[:, :1]), [1])
        axis = vector / np.linalg.norm(vector, axis=1, keepdims=True)
        meta["quats"] = images(quats=np.rint(128 + 127 * axis * np.arccos(w) * 2 / np.pi))

    codes, about = quantise(splats.log_scale)
    meta["scales"] = about | images(scales=codes)
    if version == 1:
        codes, about = quantise(np.column_stack([splats.dc, splats.logit]))
    else:
        codes, about = quantise(splats.dc)
        alpha = splats.opacity * 255 if version == 2 else np.sqrt(splats.opacity) * 204
        codes = np.column_stack([codes, np.rint(alpha)])
    meta["sh0"] = about | images(sh0=codes)

    if splats.degree:  # each splat has an entry of its own, the last splat the first
        codes, about = quantise(splats.harmonics[::-1])
        files["palette.webp"] = webp(codes.reshape(-1, 3), 64 * codes.shape[1])
        labels = np.arange(len(splats))[::-1]
        files["labels.webp"] = webp(np.column_stack([labels & 255, labels >> 8, labels >> 16]))
        meta["shN"] = about | {"files": ["palette.webp", "labels.webp"]}
        meta["shN"] |= {"count": len(splats), "bands": splats.degree} if version > 1 else {}
    return files | {"meta.json": json.dumps(meta).encode()}


def zipped(files, compression=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def save(path, content):
    """Writes bytes to a file, or the result of `sog_files` to a folder."""
    if isinstance(content, dict):
        for name, part in content.items():
            save(path / name, part)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return path
