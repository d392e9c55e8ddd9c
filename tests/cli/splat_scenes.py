"""Scenes of splats, and the picture that the formulas of 3D Gaussian Splatting give for them."""

import numpy as np
from splat_files import Splats, inria


def splats(position, deviation, color, opacity=0.8, rotation=(1, 0, 0, 0)):
    """Each of the others is one value, or one for each position."""
    position = np.atleast_2d(position).astype(float)

    def each(values, *shape):
        return np.broadcast_to(np.asarray(values, float), (len(position), *shape)).copy()

    turn = each(rotation, 4)
    turn /= np.linalg.norm(turn, axis=1, keepdims=True)
    flat = np.zeros((len(position), 0, 3))
    return Splats(position, np.log(each(deviation, 3)), turn, each(opacity), each(color, 3), flat)


def carpet(count, seed=0, opacity=0.7):
    """Flat splats of many sizes that close the square from -1 to 1, in patches of colour."""
    rng = np.random.default_rng(seed)
    position = rng.uniform(-1, 1, (count, 3)) * (1, 1, 0.002)
    sizes = 1.6 / np.sqrt(count) * rng.lognormal(0, 0.4, (count, 1)) * (1.3, 0.8, 0.1)
    color = 0.5 + 0.3 * np.sin(position[:, [0, 1, 0]] * (7, 9, 4)) + rng.normal(0, 0.05, (count, 3))
    spin = rng.uniform(0, np.pi, count)
    rotation = np.column_stack([np.cos(spin), np.zeros((count, 2)), np.sin(spin)])
    return splats(position, sizes, color, opacity, rotation)


def write(path, scene):
    path.write_bytes(inria(scene))
    return path


def footprints(scene, camera, size, widening=0.3):
    """Nearest first: each splat's index, its Gaussian over the picture, and the ratio of its area
    before widening to that after."""
    width, height = size
    eye = np.array(camera["position"])
    forward = np.array(camera["target"]) - eye
    forward /= np.linalg.norm(forward)
    right = np.cross(forward, camera["up"])
    right /= np.linalg.norm(right)
    view = np.array([right, np.cross(forward, right), forward])
    half = np.array(size) / 2
    focal = half[1] / np.tan(np.radians(camera["fov"]) / 2)
    pixels = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1) + 0.5
    seen, covariances = (scene.position - eye) @ view.T, scene.covariance()
    for i in np.argsort(seen[:, 2]):
        across, depth = seen[i, :2], seen[i, 2]
        if depth <= 0:
            continue
        aside = np.clip(across / depth, -1.3 * half / focal, 1.3 * half / focal)
        jacobian = focal / depth * np.column_stack([np.eye(2), -aside]) @ view
        bare = jacobian @ covariances[i] @ jacobian.T
        wide = bare + widening * np.eye(2)
        offset = pixels - (focal * across / depth + half)
        gaussian = np.exp(-0.5 * np.sum(offset @ np.linalg.inv(wide) * offset, axis=-1))
        yield i, gaussian, np.sqrt(np.linalg.det(bare) / np.linalg.det(wide))


def by_the_formula(scene, camera, size, antialiased=False):
    """The colours, multiplied by alpha, and the alpha, from 0 to 255."""
    color, clear = np.zeros((size[1], size[0], 3)), np.ones(size[::-1])
    for i, gaussian, ratio in footprints(scene, camera, size, 0.1 if antialiased else 0.3):
        alpha = np.minimum(scene.opacity[i] * gaussian * (ratio if antialiased else 1), 0.99)
        alpha[alpha < 1 / 255] = 0
        own = scene[i : i + 1].color_towards(scene.position[i] - camera["position"])[0]
        color += (clear * alpha)[..., None] * np.maximum(own, 0)
        clear *= 1 - alpha
    return 255 * np.minimum(color, 1), 255 * (1 - clear)
