"""Luxar's viewer runs here, so that comparisons with it mean something."""

from pathlib import Path

import numpy as np
from PIL import Image

from viewer import show

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures/luxar"


def test_it_draws_every_element_and_follows_the_camera(tmp_path):
    with show(FIXTURES / "kinds.luxar.zarr.zip") as viewer:
        assert viewer.state()["totalElements"] == 300 + 99 + 200 + 3 * 98
        viewer.set_camera(position=(0, -5, 5), target=(0, -5, 0))
        viewer.screenshot(tmp_path / "texture.png")
        assert viewer.problems == []
    picture = np.asarray(Image.open(tmp_path / "texture.png").convert("RGB"))
    # The texture's first row, red and green, lies at v = 0, which is the bottom.
    assert [picture[y, x].argmax() for y, x in ((450, 300), (450, 660), (90, 300))] == [0, 1, 2]


def test_it_slices():
    with show(FIXTURES / "timelapse.luxar.zarr.zip") as viewer:
        assert (viewer.state()["totalPoints"], viewer.state()["totalGSplats"] > 0) == (256, True)
        viewer.set_dimension(5, 2)
        assert viewer.state()["totalPoints"] == 0
