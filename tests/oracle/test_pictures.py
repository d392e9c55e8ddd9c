"""Our picture of a store is that of Luxar's viewer, from the camera that the store opens with."""

import subprocess

import numpy as np
import pytest
from luxar.core.viewer_config import ViewerConfig
from make_stores import Data, scene_at
from PIL import Image
from places import BINARY, ROOT

from luxar import transforms
from viewer import show

FIXTURES = ROOT / "tests/fixtures/luxar"
BLENDS = ["additive", "luminous", "max", "normal", "volumetric", "opaque"]
KINDS = ["points", "splats", "lines", "mesh"]
SIZE = (720, 540)


def psnr(ours, theirs):
    return 10 * np.log10(255**2 / max(np.mean((ours - theirs) ** 2), 1e-4))


def pictures(store, folder):
    """Ours and the viewer's. Its screenshot is taken only if `folder` lacks it."""
    name = store.name.split(".")[0]
    ours, theirs = folder / f"{name}.ours.png", folder / f"{name}.luxar.png"
    if not theirs.exists():
        with show(store, SIZE, "&lodFinest&noDensityGuard") as viewer:
            viewer.screenshot(theirs)
    size = "{}x{}".format(*SIZE)
    options = ["--size", size, "--level", "finest", "--overwrite"]
    subprocess.run([BINARY, "render", store, "-o", ours, *options], check=True)
    return [np.asarray(Image.open(path).convert("RGB"), float) for path in (ours, theirs)]


def write_blends(path):
    """A row for each kind and a column for each blend, seen face on from far off."""
    data = Data(1, 1)
    camera = {"position": (0, 0, 200), "target": (0, 0, 0), "fov": 13}
    config = ViewerConfig.from_dict({"camera": camera, "background_color": "#182028"})
    with scene_at(path, config=config) as scene:
        for column, blend in enumerate(BLENDS):

            def look(row, column=column, blend=blend):
                place = transforms.translate(10 * column - 25, 16.875 - 11.25 * row, 0)
                turned = place @ transforms.rotate_y(30) @ transforms.rotate_x(20)
                return {"blending_mode": blend, "transform": turned, "opacity": 0.8}

            sharpness = data.uniform(0.2, 0.9, 300)
            points = data.points(300) | {"radii": data.uniform(0.01, 0.3, 300)}
            scene.add_points(f"points_{blend}", **points, sharpness=sharpness, **look(0))
            scene.add_gsplats(f"splats_{blend}", **data.splats(300), intensity=1.5, **look(1))
            widths = np.linspace(0.02, 0.4, 100, dtype=np.float32)
            helix = data.helix(100) | {"widths": widths}
            scene.add_lines(f"lines_{blend}", **helix, sharpness=0.3 + column / 10, **look(2))
            if blend != "volumetric":  # which Luxar refuses
                colors = data.uniform(0.1, 1, 144, 3)
                scene.add_mesh(f"mesh_{blend}", **data.sheet(12)[0], colors=colors, **look(3))


# Each shows the same scene through another tone curve and camera.
LOOKS = {
    "agx": {"tone_mapping": "AgX", "control_type": "ortho", "camera": {"zoom": 1.2}},
    "neutral": {"tone_mapping": "Neutral", "camera": {"view_axis": "xz"}, "global_gamma": 1.3},
    "cineon": {"tone_mapping": "Cineon", "camera": {"position": (2, 5, 4.2), "fov": 100}},
    "reinhard": {"tone_mapping": "Reinhard", "camera": {"target_node": "mapped"}, "exposure": 1},
}


def write_look(path):
    """Colours with alpha and above 1, colormaps, gains, and a mesh that is seen from one side."""
    data = Data(2, 1)
    with scene_at(path, config=ViewerConfig.from_dict(LOOKS[path.name.split(".")[0]])) as scene:

        def at(x, y):
            return {"transform": transforms.translate(x, y, 0) @ transforms.rotate_x(50)}

        bright = data.uniform(0, 1, 300, 4) ** 3 * np.float32([9, 9, 9, 1])
        points = data.points(300) | {"colors": bright}
        scene.add_points("bright", **points, blending_mode="volumetric", **at(-10, 5))
        splats = data.splats(300) | {"colors": bright}
        scene.add_gsplats("veiled", **splats, blending_mode="normal", gamma=1.5, **at(0, 5))
        splats = data.splats(300) | {"colors": None}
        scene.add_gsplats("mapped", **splats, colormap="fire", gamma=0.7, **at(10, 5))
        helix = data.helix(100) | {"colors": None, "scalars": np.arange(100, dtype="f4")}
        scene.add_lines("phases", **helix, colormap="phase", intensity=0.02, **at(-10, -5))
        mesh, uvs = data.sheet(12)
        scalars = {"scalars": uvs[:, 0].copy(), "colormap": "RdBu"}
        scene.add_mesh("faceted", **mesh, **scalars, shading="flat", **at(0, -5))
        scene.add_mesh("one_sided", **mesh, double_sided=False, intensity=0.3, **at(10, -5))


def cell(picture, kind, blend):
    height, width = SIZE[1] // len(KINDS), SIZE[0] // len(BLENDS)
    return picture[KINDS.index(kind) * height :, BLENDS.index(blend) * width :][:height, :width]


@pytest.fixture(scope="module")
def blends(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blends")
    write_blends(folder / "blends.luxar.zarr")
    return pictures(folder / "blends.luxar.zarr", folder)


@pytest.mark.parametrize("blend", BLENDS)
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_blends_as_in_the_viewer(blends, kind, blend):
    # The viewer leaves seams at the joints of lines. It draws opaque points and lines in the order
    # of the file, so their soft edges hide one another by chance.
    least = 33 if kind == "lines" else 37
    if blend == "opaque" and kind in ("points", "lines"):
        least = 15
    assert psnr(*(cell(picture, kind, blend) for picture in blends)) > least


@pytest.mark.parametrize(
    "name", ["kinds.luxar", "topologies.luxar", "timelapse.luxar", "adaptive.gsplats"]
)
def test_a_store_opens_as_in_the_viewer(name, tmp_path):
    assert psnr(*pictures(FIXTURES / f"{name}.zarr.zip", tmp_path)) > 35


@pytest.mark.parametrize("look", LOOKS)
def test_tone_curves_cameras_and_colours_are_the_viewers(look, tmp_path):
    write_look(tmp_path / f"{look}.luxar.zarr")
    assert psnr(*pictures(tmp_path / f"{look}.luxar.zarr", tmp_path)) > 35
