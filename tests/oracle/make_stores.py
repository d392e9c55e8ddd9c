"""Has Luxar write stores from seeded data, and records what its reader decodes from them.

    python tests/oracle/make_stores.py FOLDER [--scale N] [--seed N] [--only NAME...]

Each store is FOLDER/NAME.zip, with its decoded arrays in FOLDER/NAME.npz, keyed by path. The
defaults give the files of tests/fixtures/luxar.
"""

import argparse
import contextlib
import io
import os
import subprocess
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
from luxar.core.viewer_config import CameraConfig, DimensionsConfig, ViewerConfig
from luxar.encoding import ArrayDecoder, ArrayEncoder, EncodingMode, SemanticType
from luxar.io.optimize import optimize_store
from PIL import Image

import zarr
from luxar import Dimension, Dimensions, LuxarZarrCompiler, transforms

XYZ = [Dimension(name, unit="um") for name in "xyz"]


class Data:
    """Seeded geometry, `scale` times the size of the fixtures'."""

    def __init__(self, seed, scale):
        self.random = np.random.default_rng(seed)
        self.scale = scale

    def uniform(self, low, high, *shape):
        return self.random.uniform(low, high, shape).astype(np.float32)

    def ball(self, count, centre=(0, 0, 0)):
        directions = self.random.normal(size=(count, 3))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        return (4 * directions + centre).astype(np.float32)

    def points(self, count, centre=(0, 0, 0)):
        count *= self.scale
        return {
            "positions": self.ball(count, centre),
            "colors": self.uniform(0.1, 1, count, 3),
            "radii": self.uniform(0.05, 0.15, count),
        }

    def splats(self, count, centre=(0, 0, 0), extra=0):
        count *= self.scale
        rows, columns = np.tril_indices(3 + extra)
        factors = self.uniform(-0.08, 0.08, count, len(rows))
        factors[:, rows == columns] = self.uniform(0.1, 0.3, count, 3 + extra)
        return {
            "centers": np.hstack([self.ball(count, centre), self.uniform(0, 2, count, extra)]),
            "amplitudes": self.uniform(0.2, 1, count),
            "cholesky_factors": factors,
            "colors": self.uniform(0.1, 1, count, 3),
        }

    def helix(self, count, centre=(0, 0, 0)):
        count *= self.scale
        turn = np.linspace(0, 6 * np.pi, count)
        curve = np.column_stack([3 * np.cos(turn), turn / 2.4 - 4, 3 * np.sin(turn)])
        return {
            "vertices": (curve + centre).astype(np.float32),
            "widths": self.uniform(0.08, 0.12, count),
            "colors": self.uniform(0.3, 1, count, 3),
        }

    def sheet(self, side, centre=(0, 0, 0)):
        side = round(side * self.scale**0.5)
        v, u = (np.indices((side, side)).reshape(2, -1) / (side - 1)).astype(np.float32)
        surface = np.column_stack([8 * u - 4, 8 * v - 4, np.sin(6 * u)])
        corner = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
        faces = np.vstack([corner + np.array(n) for n in ((0, 1, side + 1), (0, side + 1, side))])
        normals = np.column_stack([-0.75 * np.cos(6 * u), 0 * u, 1 + 0 * u])
        return {
            "vertices": (surface + centre).astype(np.float32),
            "faces": faces.astype(np.uint32),
            "normals": normals / np.linalg.norm(normals, axis=1, keepdims=True),
            "normal_dims": [0, 1, 2],
        }, np.column_stack([u, v])


@contextlib.contextmanager
def scene_at(path, dimensions=XYZ, config=None, **options):
    with LuxarZarrCompiler(path, **options) as compiler:
        yield compiler.create_scene(dimensions=Dimensions(dimensions), viewer_config=config)


def kinds(path, data, **options):
    """One plain leaf of each geometry, two textured meshes, an overlay and a camera."""
    camera = CameraConfig(position=(0, 0, 36), target=(0, 0, 0), up=(0, 1, 0), fov=40)
    config = ViewerConfig(camera=camera, title="Kinds", background_color="#102030", exposure=0.5)
    with scene_at(path, config=config, **options) as scene:
        scene.add_points("points", **data.points(300, (-10, 5, 0)), sharpness=0.8)
        scene.add_lines("lines", **data.helix(100, (0, 5, 0)))
        scene.add_gsplats("splats", **data.splats(200, (10, 5, 0)), blending_mode="normal")
        mesh, uvs = data.sheet(8, (-10, -5, 0))
        scene.add_mesh("mesh", **mesh, scalars=uvs[:, 1].copy(), colormap="viridis")
        # Red and green in the first row, blue and white in the last.
        texels = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255, 255, 255]]], np.uint8)
        texels = texels.repeat(4, 0).repeat(4, 1)
        scene.add_mesh("raw", **data.sheet(8, (0, -5, 0))[0], uvs=uvs, texture=texels)
        png = io.BytesIO()
        Image.fromarray(texels).save(png, "png")
        scene.add_mesh(
            "png",
            **data.sheet(8, (10, -5, 0))[0],
            uvs=uvs,
            texture=np.frombuffer(png.getvalue(), np.uint8),
            texture_encoding="png",
            texture_width=8,
            texture_height=8,
            texture_channels=3,
        )
        scene.add_text("Kinds", (0.02, 0.02))


def precise(path, data):
    kinds(path, data, encoding_mode=EncodingMode.PRECISION)


def packed(path, data):
    """Re-chunked, with chunk packs."""
    with tempfile.TemporaryDirectory() as folder:
        kinds(Path(folder) / path.name, data)
        optimize_store(Path(folder) / path.name, path, pack=True)


def topologies(path, data):
    """Ladders, levels, partitions and their nestings, over every geometry."""
    levels = {"levels": 2, "compression_factor": 3}
    same = {**levels, "coarse": "points", "seed": 1}
    ladder = {"n_lods": 3, "seed": 1}
    halves = {"max_elements": 60 * data.scale}
    with scene_at(path) as scene:
        places = ((10 * x, 10 * y, 0) for y in (1, 0, -1) for x in range(-2, 3))

        def points():
            return data.points(100, next(places))

        scene.add_points("stream", **points(), additive_lod=ladder)
        scene.add_points(
            "levels", **points(), substitutive_lod=levels | {"seed": 1}, additive_lod=False
        )
        scene.add_points("tiles", **points(), partition=halves, additive_lod=ladder | {"n_lods": 2})
        scene.add_points(
            "overview", **points(), substitutive_lod=same, partition=halves, additive_lod=False
        )
        adaptive = scene.add_partition_group("adaptive", display_type="points", max_elements=10**7)
        for part in range(2):
            adaptive.add_points(
                f"part_{part}", **points(), substitutive_lod=same, additive_lod=False
            )
        scene.add_points(
            "coverage",
            **points(),
            substitutive_lod={**same, "coverage_fractions": [0, 0.5, 2]},
            additive_lod=False,
        )
        scene.add_gsplats("splat_stream", **data.splats(60, next(places)), additive_lod=ladder)
        helix = data.helix(60, next(places))
        scene.add_lines("line_stream", **helix, line_type="segments", additive_lod=ladder)
        helix = data.helix(160, next(places))
        scene.add_lines("line_tiles", **helix, line_type="segments", partition=halves)
        scene.add_mesh("mesh_stream", **data.sheet(6, next(places))[0], additive_lod={"n_lods": 3})
        scene.add_mesh("mesh_levels", **data.sheet(9, next(places))[0], substitutive_lod=levels)
        scene.add_mesh("mesh_tiles", **data.sheet(8, next(places))[0], partition=halves)


def timelapse(path, data):
    """Hidden dimensions of each sort, nested transforms and appearance."""
    dimensions = [
        Dimension("time", unit="s", range=(0, 5), step=1, display=False, discrete=True),
        *XYZ,
        Dimension("channel", display=False, categories=["red", "green", "blue"]),
        Dimension("depth", range=(0, 2), step=0.5, display=False, spatial=True),
    ]
    config = ViewerConfig(dimensions=DimensionsConfig(current_step=[2, 0, 0, 0, 1, 1]))
    with scene_at(path, dimensions, config) as scene:
        # Smooth and regular, so that it is small and gets the delta filter.
        side = round(16 * data.scale**0.5)
        time, u, v, channel = np.indices((6, side, side, 3)).reshape(4, -1)
        x, y = 8 * u / side - 4, 8 * v / side - 4
        grid = np.column_stack([time, x, y, np.sin(x * y / 9 + time), channel, 1 + 0 * u])
        scene.add_points("waves", grid.astype(np.float32), colors=(1.0, 0.5, 0.2), radii=0.1)
        outer = scene.add_group(
            "outer",
            transform=transforms.translate(10, 0, 0),
            nd_transform={"time": {"scale": 2, "offset": 1}, "channel": {"permutation": [1, 2, 0]}},
            opacity=0.5,
            intensity=2.0,
            offset=0.1,
            blending_mode="max",
        )
        inner = outer.add_group(
            "inner",
            transform=transforms.rotate_z(90),
            nd_transform={"time": {"offset": -1}, "channel": {"permutation": [0, 2, 1]}},
            opacity=0.5,
            gamma=2.0,
            offset=0.2,
        )
        inner.add_gsplats(
            "splats",
            **data.splats(60, extra=1),
            dim_order=["x", "y", "z", "depth"],
            transform=transforms.scale(1, 2, 1),
        )
        helix = data.helix(60, (-10, 0, 0))
        steps = np.arange(len(helix["widths"])) * 6 // len(helix["widths"])
        helix["vertices"] = np.column_stack([steps, helix["vertices"]]).astype(np.float32)
        scene.add_lines("tracks", **helix, dim_order=["time", "x", "y", "z"])


def encodings(path, data):
    """A leaf for each way of storing values that the compiler chooses, and then all the others."""
    count = 300 * data.scale
    positions = data.ball(count)
    palette = data.uniform(0, 1, 300, 3)
    with scene_at(path, enable_spatial_index=False) as scene:

        def add(name, **channels):
            scene.add_points(name, positions, **channels)

        add("hdr", colors=data.uniform(0, 9, count, 3), radii=10 ** data.uniform(-7, 0, count))
        add("bytes", colors=data.uniform(0, 255, count, 4).astype(np.uint8))
        add("words", colors=data.uniform(0, 65535, count, 3).astype(np.uint16))
        add("uniform", colors=np.full((count, 3), [255, 51, 0], np.uint8))
        few = data.random.integers(0, 5, count)
        add("few", colors=palette[few], radii=palette[few, 0], labels=[f"n{i}" for i in few])
        add("byte_palette", colors=(255 * palette[few]).astype(np.uint8))
        add("mapped", scalars=data.uniform(-3, 7, count), colormap=palette[:256])
        scene.add_points("far", positions[:50] * 1e5)
        forced = ["float16", "log_scalar_uint8", "log_scalar_uint16", "rgb_uint16"]
        forced += [f"{e}_scalar_uint{bits}" for e in ("bounded", "geolog") for bits in (8, 16)]
        forced += [
            f"{e}_perchannel_u{bits}"
            for e in ("linear", "log", "signed_log", "geolog")
            for bits in (8, 16)
        ]
        for name in [*forced, "lut_uint16"]:
            scene.add_points(name, positions[:40] + 1)
    root = zarr.open_group(path, mode="r+", use_consolidated=False)
    for name in forced:
        wide = "perchannel" in name or "rgb" in name
        values = data.uniform(0, 1, 40, 3) if wide else data.uniform(0, 1, 40)
        values[:2] = 0
        values -= 0.5 * name.startswith("signed")
        array = "colors" if wide else "sharpnesses"
        force_encoding(root[name], array, values, name)
    # Luxar only picks this for hundreds of thousands of rows.
    codes = data.random.integers(0, 300, 40).astype(np.uint16)
    root["lut_uint16"].create_array("colors", data=codes).attrs["encoding"] = {
        "name": "lut_uint16",
        "lut": palette.tolist(),
        "lut_mode": "row",
        "original_dtype": "float32",
        "original_shape": [40, 3],
    }
    zarr.consolidate_metadata(path)


def force_encoding(group, array, values, name):
    encoder = ArrayEncoder()
    if "perchannel" in name:
        family, bits = name.rsplit("_u", 1)
        mode = [EncodingMode.MEMORY] if name.startswith(("log", "signed")) else []
        getattr(encoder, f"_encode_{family}")(group, array, values, *mode, bits=int(bits))
    elif name.startswith("geolog"):
        encoder._encode_geolog_scalar(group, array, values, int(name.split("uint")[1]))
    else:
        kind = SemanticType.COLOR if values.ndim == 2 else SemanticType.POSITIVE_SCALAR
        options = {"custom_encoder": name, "color_mode": "sdr", "bounds": (0, 1)}
        encoder.encode(values, group, array, kind, EncodingMode.CUSTOM, **options)
    assert group[array].attrs["encoding"]["name"] == name


def splat_tree(recipe):
    def write(path, data):
        from luxar.gsplats.gsplat_data import GSplatData
        from luxar.gsplats.io.save_gsplats import write_gsplats_tree
        from luxar.gsplats.lod.recipes import RecipeParams, build_recipe

        settings = RecipeParams(n_lods=2, levels=1, max_elements=60 * data.scale, seed=1)
        built = build_recipe(GSplatData(**data.splats(100)), recipe, settings)
        write_gsplats_tree(path, getattr(built, "tree", built))

    return write


STORES = {
    "kinds.luxar.zarr": kinds,
    "kinds_v2.luxar.zarr": kinds,
    "topologies.luxar.zarr": topologies,
    "timelapse.luxar.zarr": timelapse,
    "timelapse_v2.luxar.zarr": timelapse,
    "encodings.luxar.zarr": encodings,
    "flat.gsplats.zarr": splat_tree("flat"),
    "adaptive.gsplats.zarr": splat_tree("adaptive"),
}
# Only for the live comparison.
MORE_STORES = {
    "precise.luxar.zarr": precise,
    "packed.luxar.zarr": packed,
    "topologies_v2.luxar.zarr": topologies,
    **{f"{r}.gsplats.zarr": splat_tree(r) for r in ("stream", "levels", "tiles", "overview")},
}


def decoded(path):
    root = zarr.open_group(path, mode="r")
    return {
        name: ArrayDecoder().decode(array, root)
        for name, array in sorted(root.members(max_depth=None))
        if isinstance(array, zarr.Array)
    }


def make(name, folder, data):
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / name
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            (STORES | MORE_STORES)[name](path, data)
        values = decoded(path)
        expected = folder / f"{name.replace('_v2', '')}.npz"
        if "_v2" in name:  # the same data as its Zarr 3 twin
            np.testing.assert_equal(values, dict(np.load(expected)))
        else:
            np.savez_compressed(expected, **values)
        with zipfile.ZipFile(folder / f"{name}.zip", "w") as archive:
            for file in sorted(f for f in path.rglob("*") if f.is_file()):
                member = zipfile.ZipInfo(str(file.relative_to(path)))
                archive.writestr(member, file.read_bytes(), zipfile.ZIP_DEFLATED)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--all", action="store_true", help="more stores than the fixtures")
    parser.add_argument("--only", nargs="+")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for name in args.only or (STORES | MORE_STORES if args.all else STORES):
        if "_v2" in name and "LUXAR_ZARR_FORMAT" not in os.environ:
            command = [sys.executable, *sys.argv, "--only", name]
            subprocess.run(command, env={**os.environ, "LUXAR_ZARR_FORMAT": "2"}, check=True)
        else:
            make(name, args.folder, Data(args.seed, args.scale))


if __name__ == "__main__":
    main()
