"""Small made-up files for the names that the manual's commands use."""

import json
import shutil
import struct
import subprocess
import sys

import laspy
import mesh_files
import numpy as np
import pandas as pd
import splat_files
from places import ROOT
from zips import zip_store

SAMPLE_SCRIPT = "examples/make_samples.py"
SURVEY_POINTS = 20_000


class Files:
    """Makes each file on first use, in the folder of `cli`."""

    def __init__(self, cli):
        self.cli = cli
        self.makers = {
            **dict.fromkeys(
                ["capture.ply", "neuron.ply", "neuron.swc", "nuclei.csv"], self._samples
            ),
            **dict.fromkeys(["city.zarr", "survey.zarr"], self._store),
            "buildings": self._buildings,
            "capture.spz": lambda path: path.write_bytes(splat_files.spz(self._splats(), 3)),
            "cells.csv": self._centroids,
            "cells.gsplats.zarr.zip": self._luxar_splats,
            "cells.parquet": self._channels,
            "city.zip": lambda path: zip_store(self["city.zarr"], path),
            "embryo.luxar.zarr": self._luxar_scene,
            "frames": self._frames,
            "path.json": self._path,
            "scans": self._tiles,
            "scene.json": self._scene,
            "shell.obj": lambda path: mesh_files.write_obj(path, *mesh_files.ball(8)),
            "statue.glb": self._statue,
            "survey.laz": lambda path: cli("demo", "--points", SURVEY_POINTS, "-o", path),
            "tiles": self._tiles,
            "tracks.txt": self._tracks,
        }

    def __contains__(self, name):
        return name in self.makers

    def __getitem__(self, name):
        path = self.cli.folder / name
        if not path.exists():
            self.makers[name](path)
        return path

    def _samples(self, path):
        command = [sys.executable, ROOT / SAMPLE_SCRIPT, path.parent, "--density", "0.01"]
        subprocess.run(command, check=True, capture_output=True)

    def _store(self, path):
        self.cli("build", self["survey.laz"], "-o", path)

    def _tiles(self, path):
        path.mkdir()
        survey = laspy.read(self["survey.laz"])
        for number, rows in enumerate(np.array_split(np.argsort(survey.X), 4)):
            survey[rows].write(path / f"{number}.laz")

    def _buildings(self, path):
        path.mkdir()
        points, faces = mesh_files.ball(8)
        for number in range(2):
            mesh_files.write_stl(path / f"{number}.stl", points + 2 * number, faces)

    def _statue(self, path):
        document, buffer = mesh_files.gltf(*mesh_files.ball(8))
        del document["buffers"][0]["uri"]
        text = json.dumps(document).encode()
        chunks = [(b"JSON", text + b" " * (-len(text) % 4)), (b"BIN", buffer)]
        body = b"".join(struct.pack("<I4s", len(data), kind) + data for kind, data in chunks)
        path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body)

    def _splats(self, seed=1):
        return splat_files.random_splats(200, seed=seed)

    def _frames(self, path):
        path.mkdir()
        for number in range(3):
            (path / f"{number}.ply").write_bytes(splat_files.inria(self._splats(number)))

    def _nuclei(self):
        return pd.read_csv(self["nuclei.csv"]).rename(columns=lambda name: name.split()[0])

    def _centroids(self, path):
        names = {"z": "centroid-0", "y": "centroid-1", "x": "centroid-2"}
        self._nuclei().rename(columns=names).to_csv(path, index=False)

    def _channels(self, path):
        channels = [self._nuclei().assign(channel=name) for name in ("gfp", "rfp")]
        pd.concat(channels).to_parquet(path, index=False)

    def _tracks(self, path):
        table = self._nuclei().assign(track=lambda rows: rows.cell.factorize()[0])
        np.savetxt(
            path, table.assign(step=table.time // 2)[["step", "track", "time", *"xyz"]], "%g"
        )

    def _luxar_splats(self, path):
        shutil.copy(ROOT / "tests/fixtures/luxar/flat.gsplats.zarr.zip", path)

    def _luxar_scene(self, path):
        nuclei = {"source": str(self["nuclei.csv"])}
        layers = [nuclei, {**nuclei, "tracks": "cell", "name": "tracks"}]
        path.with_suffix(".json").write_text(json.dumps({"layers": layers}))
        self.cli("export", path.with_suffix(".json"), "-o", path)

    def _scene(self, path):
        path.write_text(json.dumps({"layers": [{"source": str(self["capture.ply"])}]}))

    def _path(self, path):
        keyframes = [{"time": t, "position": [t, -1, 4], "target": [0, -1, 0]} for t in (0, 1)]
        path.write_text(json.dumps({"keyframes": keyframes}))
