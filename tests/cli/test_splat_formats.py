"""Every splat format gives the same splats, and a bad file gets a quick, clear refusal."""

import json
import resource
import struct
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from splat_files import (
    compressed_ply,
    dot_splat,
    inria,
    inria_columns,
    ply,
    random_splats,
    read_inria,
    save,
    sog_files,
    spz,
    webp,
    zipped,
)

SCENE = random_splats(300, degree=3)
HALF_TURN = (1, -1, -1)

# The largest error in: position, log-scale, rotation, opacity, colour and harmonics.
STORE = np.array([1e-6, 1 / 2048, 2e-5, 1e-5, 1 / 4096, 1 / 4096]) * 1.01
COMPRESSED = STORE + np.array([2.1e-3, 1.5e-3, 2.1e-3, 1 / 510, 1 / 510, 1 / 64])
DOT_SPLAT = STORE + np.array([0, 1e-6, 1 / 128, 1 / 510, 1 / 510, 0])
SPZ = STORE + np.array([1 / 8192, 1 / 32, 2.1e-3, 1 / 510, 3.7e-3, 1 / 256])
SPZ_2 = SPZ + np.array([0, 0, 0.12, 0, 0, 0])  # w follows from the rest, badly where it is small
SOG = STORE + np.array([1e-4, 3 / 510, 1.1e-2, 1 / 204, 1 / 510, 1 / 510])


def exported(cli, *arguments):
    cli("build", *arguments, "-o", "built.zarr", "--overwrite")
    cli("export", "built.zarr", "-o", "out.ply", "--overwrite")
    return read_inria(cli.folder / "out.ply")


def layer_of(cli, *arguments):
    cli("build", *arguments, "-o", "built.zarr", "--overwrite")
    return cli("info", "built.zarr", "--json").json()["layers"][0]


def assert_alike(found, expected, errors=STORE):
    sign = np.sign((found.rotation * expected.rotation).sum(axis=1, keepdims=True))
    found = replace(found, rotation=found.rotation * sign)
    for (name, value), error in zip(vars(found).items(), errors, strict=True):
        np.testing.assert_allclose(value, getattr(expected, name), 0, error, err_msg=name)


def assert_mirrored(found, original, signs):
    """With axes reversed, a splat has the mirrored shape and sheds the mirrored light."""
    signs = np.array(signs)
    original = original[np.argsort(original.position[:, 0] * signs[0])]
    np.testing.assert_allclose(found.position, original.position * signs, atol=1e-6)
    mirrored = original.covariance() * np.outer(signs, signs)
    np.testing.assert_allclose(found.covariance(), mirrored, atol=1e-8)
    for way in np.random.default_rng(1).normal(size=(20, 3)):
        np.testing.assert_allclose(found.color_towards(way * signs), original.color_towards(way))


def shuffled_with_extras(splats):
    columns = inria_columns(splats) | {"label": np.ones(len(splats), "u1")}
    names = np.random.default_rng(1).permutation(list(columns))
    return ply({"camera": {"fov": np.ones(2)}, "vertex": {name: columns[name] for name in names}})


def in_a_folder(files):
    return zipped({f"a/{name}": part for name, part in files.items()}, zipfile.ZIP_DEFLATED)


FORMATS = {
    "plain.ply": (inria, STORE),
    "double.ply": (lambda s: inria(s, "f8"), STORE),
    "big-endian.PLY": (lambda s: inria(s, encoding="binary_big_endian"), STORE),
    "text.ply": (lambda s: inria(s, encoding="ascii").replace(b"\n", b"\r\n"), STORE),
    "shuffled.ply": (shuffled_with_extras, STORE),
    "a.compressed.ply": (compressed_ply, COMPRESSED),
    "no-color-ranges.ply": (lambda s: compressed_ply(s, color_ranges=False), COMPRESSED),
    "a.splat": (dot_splat, DOT_SPLAT),
    "2.spz": (lambda s: spz(s, 2), SPZ_2),
    "3.spz": (lambda s: spz(s, 3), SPZ),
    "4.spz": (lambda s: spz(s, 4), SPZ),
    "1.sog": (lambda s: zipped(sog_files(s, 1)), SOG),
    "2.sog": (lambda s: zipped(sog_files(s, 2)), SOG),
    "3.sog": (lambda s: zipped(sog_files(s, 3)), SOG),
    "by-hand.sog": (lambda s: in_a_folder(sog_files(s)), SOG),
    "folder": (sog_files, SOG),
}
ONE_OF_EACH = ["plain.ply", "a.compressed.ply", "a.splat", "3.spz", "4.spz", "2.sog"]


def write(cli, name, splats):
    return save(cli.folder / name, FORMATS[name][0](splats))


@pytest.mark.parametrize(
    ("name", "degree"),
    [pytest.param(name, 3, marks=pytest.mark.sanitized) for name in FORMATS]
    + [(name, degree) for name in ONE_OF_EACH if name != "a.splat" for degree in (0, 1, 2)],
)
def test_each_format_gives_the_scene_within_its_own_precision(cli, name, degree):
    scene = random_splats(300, 0 if name == "a.splat" else degree)
    found, _, _ = exported(cli, write(cli, name, scene), "--up=-y")
    assert_alike(found, scene, FORMATS[name][1])


@pytest.mark.parametrize("name", ["plain.ply", "a.compressed.ply", "a.splat", "4.spz", "2.sog"])
def test_a_file_of_several_parts_is_read_whole(cli, name):
    scene = random_splats(70_000)
    found, _, _ = exported(cli, write(cli, name, scene), "--up=-y")
    np.testing.assert_allclose(found.position[:, 0], scene.position[:, 0], atol=2e-4)
    np.testing.assert_allclose(np.sort(found.opacity), np.sort(scene.opacity), atol=1 / 500)


def test_real_files_give_their_counts_and_bounds(cli, data):
    samples = [sample for sample in data.values() if sample.kind == "splats"]
    assert samples
    for sample in samples:
        layer = layer_of(cli, sample.path)
        assert (layer["kind"], layer["count"], layer["dropped"]) == ("splats", sample.count, 0)
        bounds = [layer["bounds"]["min"], layer["bounds"]["max"]]
        np.testing.assert_allclose(bounds, [sample.min, sample.max], rtol=2e-7, err_msg=sample.path)


def test_spz_is_turned_to_the_axes_of_ply_when_exported(cli):
    path = write(cli, "4.spz", SCENE)
    as_stored, _, _ = exported(cli, path, "--up=-y")
    turned, _, header = exported(cli, path)
    assert_mirrored(turned, as_stored, HALF_TURN)
    assert "comment" not in header


@pytest.mark.parametrize(
    ("version", "system", "signs", "up"),
    [
        (4, 4, HALF_TURN, None),  # right, up, back
        (4, 6, (1, 1, 1), None),  # right, down, front: those of PLY
        (3, 7, (-1, -1, 1), None),  # left, up, front
        (4, 8, (1, -1, 1), None),  # right, up, front, which is left-handed
        (4, 12, (1, 1, 1), "z"),  # right, front, up
        (3, 9, (-1, -1, 1), "-z"),  # left, front, down
    ],
)
def test_spz_may_name_its_axes_among_other_extensions(cli, version, system, signs, up):
    as_stored, _, _ = exported(cli, write(cli, "4.spz", SCENE), "--up=-y")
    extensions = struct.pack("<II3sIII", 0x12340001, 3, b"abc", 0xADBE0003, 4, system)
    found, _, header = exported(cli, save(cli.folder / "a.spz", spz(SCENE, version, 0, extensions)))
    assert_mirrored(found, as_stored, signs)
    assert f"comment lodestream up {up}\n" in header if up else "comment" not in header


def test_an_export_reads_back_as_it_is(cli):
    (cli.folder / "steps").mkdir()
    for step in range(2):
        save(cli.folder / f"steps/{step}.spz", spz(random_splats(40 + step, 2, step), 4, True))
    _, first, header = exported(cli, "steps", "--sequence", "time", "--up", "z")
    assert "comment SplatRenderMode: mip\n" in header
    _, second, same = exported(cli, (cli.folder / "out.ply").rename(cli.folder / "in.ply"))
    assert same == header
    for name in first.dtype.names:
        found, expected = (np.sort(rows, order=["x", "time"])[name] for rows in (second, first))
        np.testing.assert_allclose(found, expected, atol=4e-5)


def test_an_export_has_the_properties_of_the_original_program_in_order(cli):
    _, rows, _ = exported(cli, write(cli, "plain.ply", SCENE))
    rest = [f"f_rest_{index}" for index in range(45)]
    assert " ".join(rows.dtype.names) == (
        f"x y z nx ny nz f_dc_0 f_dc_1 f_dc_2 {' '.join(rest)} opacity "
        "scale_0 scale_1 scale_2 rot_0 rot_1 rot_2 rot_3"
    )


@pytest.mark.sanitized
@pytest.mark.parametrize("encoding", ["binary_little_endian", "ascii"])
def test_valid_infinities_are_kept_and_what_is_unusable_is_counted(cli, encoding):
    columns = inria_columns(random_splats(40, degree=1))
    columns["opacity"][:2] = np.inf, -np.inf
    columns["scale_1"][2] = -np.inf
    for part in range(4):
        columns[f"rot_{part}"][3:6] = 1e-30, -1e30, 0
    spoilt = {"y": np.inf, "z": np.nan, "opacity": np.nan, "scale_0": np.nan, "scale_2": np.inf}
    spoilt |= {"rot_2": np.nan, "rot_0": np.inf, "f_dc_1": np.nan, "f_rest_8": np.nan}
    for row, (name, value) in enumerate(spoilt.items(), 20):
        columns[name][row] = value
    path = save(cli.folder / "a.ply", ply({"vertex": columns}, encoding))

    layer = layer_of(cli, path)
    assert (layer["count"], layer["dropped"]) == (30, 10)
    found, rows, _ = exported(cli, path)
    assert np.array_equal(rows["x"], np.delete(columns["x"], [5, *range(20, 29)]))
    np.testing.assert_allclose(found.opacity[:2], [1, 0], atol=1e-8)
    assert found.log_scale[2, 1] <= -40
    np.testing.assert_allclose(found.rotation[3:5], 0.5, atol=1e-4)
    assert all(np.isfinite(rows[name]).all() for name in rows.dtype.names)


def test_splats_with_two_scales_are_flat(cli):
    columns = inria_columns(SCENE)
    del columns["scale_2"]
    found, _, _ = exported(cli, save(cli.folder / "a.ply", ply({"vertex": columns})))
    assert_alike(found, replace(SCENE, log_scale=SCENE.log_scale * [1, 1, 0] - [0, 0, 40]))


def test_doubles_in_map_coordinates_keep_their_precision(cli):
    scene = replace(SCENE, position=SCENE.position + np.array([609_424, 5_678_598, 264]))
    found, _, _ = exported(cli, write(cli, "double.ply", scene))
    assert_alike(found, scene, STORE + np.array([2e-5, 0, 0, 0, 0, 0]))


@pytest.mark.parametrize("name", ["plain.ply", "a.compressed.ply", "4.spz", "3.sog"])
def test_harmonics_of_degree_4_are_left_out_with_a_warning(cli, name):
    scene = random_splats(300, degree=4)
    path = write(cli, name, scene)
    assert "above degree 3 are left out" in cli("build", path, "-o", "a.zarr").stderr
    assert_alike(exported(cli, path, "--up=-y")[0], scene.with_harmonics(15), FORMATS[name][1])


def test_linear_opacities_are_read_up_to_1(cli):
    columns = inria_columns(SCENE) | {"opacity_linear": (SCENE.opacity * 1.5).astype("f4")}
    del columns["opacity"]
    found, _, _ = exported(cli, save(cli.folder / "a.ply", ply({"vertex": columns})))
    assert_alike(found, replace(SCENE, opacity=np.minimum(SCENE.opacity * 1.5, 1)))


@pytest.mark.sanitized
def test_a_folder_of_mixed_formats_takes_the_first_axes_and_the_highest_degree(cli):
    def apart(degree):
        scene = random_splats(100, degree, seed=degree)
        return replace(scene, position=scene.position + np.array([10 * degree, 0, 0]))

    paths = [
        save(cli.folder / "all/1.ply", inria(apart(1))),
        save(cli.folder / "all/2", sog_files(apart(2))),
        save(cli.folder / "all/3.spz", spz(apart(3), 3)),
    ]
    save(cli.folder / "all/notes/meta.json", b'{"camera": "a phone"}')
    first, second, third = (exported(cli, path)[0] for path in paths)
    assert_alike(exported(cli, "all")[0], first + second + third, np.zeros(6))


def test_a_sequence_of_a_thousand_files_keeps_each_step(cli):
    scene = random_splats(2000)
    for step in range(1000):
        name, writer = [("ply", inria), ("splat", dot_splat), ("spz", lambda s: spz(s, 3))][
            step % 3
        ]
        save(cli.folder / f"steps/frame{step}.{name}", writer(scene[2 * step : 2 * step + 2]))
    save(cli.folder / "steps/frame1.splat", b"")

    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))

    built = cli("build", "steps", "--sequence", "t", "-o", "a.zarr", preexec_fn=few_files)
    assert "frame1.splat: the file is empty: it holds no splats" in built.stderr
    cli("export", "a.zarr", "-o", "out.ply")
    _, rows, _ = read_inria(cli.folder / "out.ply")
    assert np.array_equal(rows["t"], np.delete(np.arange(2000) // 2, [2, 3]))


def test_the_cache_follows_the_images_of_a_scene_that_is_not_zipped(cli):
    def greatest_x():
        layer = cli("info", "scene/meta.json", "--json").json()["layers"][0]
        return layer["bounds"]["max"][0]

    save(cli.folder / "scene", sog_files(SCENE))
    assert greatest_x() == pytest.approx(3)
    save(cli.folder / "scene/means_u.webp", webp(np.zeros((300, 3))))
    assert greatest_x() < -1.9


def assert_refused(cli, path, *words, status=1):
    result = cli("build", path, "-o", "a.zarr", status=status, timeout=20)
    assert len(result.stderr.splitlines()) <= 2, result.stderr
    for word in (path.name, *words):
        assert word in result.stderr
    assert not (cli.folder / "a.zarr").exists()
    return result


@pytest.mark.sanitized
@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_truncated_file_is_refused(cli, name):
    path = write(cli, name, SCENE)
    whole = path.read_bytes()
    for length in (0, 2, 13, 40):
        assert_refused(cli, save(path, whole[:length]))
    for length in (len(whole) // 2 | 1, len(whole) - 1):
        assert_refused(cli, save(path, whole[:length]), "truncated")


def edited_sog(edit=None, **files):
    parts = sog_files(SCENE) | {f"{name}.webp": content for name, content in files.items()}
    meta = json.loads(parts["meta.json"])
    if edit:
        edit(meta)
    parts["meta.json"] = json.dumps(meta).encode()
    return {name: content for name, content in parts.items() if content is not None}


def naming(name):
    return edited_sog(lambda meta: meta["quats"].update(files=[name]))


def with_count(content, count):
    return content.replace(b"element vertex 300", b"element vertex %d" % count)


def with_byte_flipped(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


def with_false_size():
    """Both headers of an entry of 20 MB say that it has 1000 bytes."""
    archive = zipped(edited_sog(quats=bytes(20_000_000)), zipfile.ZIP_DEFLATED)
    return archive.replace(struct.pack("<I", 20_000_000), struct.pack("<I", 1000))


def huge_image():
    """The header of a lossless image of 16383 by 16383 pixels."""
    image = webp(np.zeros((300, 3)))
    return image[:21] + struct.pack("<I", 16382 | 16382 << 14) + image[25:]


def without(name):
    return ply({"vertex": {n: c for n, c in inria_columns(SCENE).items() if n != name}})


BAD_FILES = {
    "many.ply": (lambda: with_count(inria(SCENE), 10**15), "truncated"),
    "many-lines.ply": (lambda: with_count(inria(SCENE, encoding="ascii"), 10**15), "truncated"),
    "few.ply": (lambda: with_count(inria(SCENE), 200), "correct the count"),
    "word.ply": (lambda: inria(SCENE, encoding="ascii").replace(b"\n-2 ", b"\nten "), '"ten"'),
    "no-opacity.ply": (lambda: without("opacity"), 'no "opacity"'),
    "44-harmonics.ply": (lambda: without("f_rest_44"), "44 harmonics"),
    "many-packed.ply": (lambda: with_count(compressed_ply(SCENE), 2**63), "truncated"),
    "few-packed.ply": (lambda: with_count(compressed_ply(SCENE), 299), "correct the count"),
    "no-chunks.ply": (lambda: compressed_ply(SCENE).replace(b"chunk", b"lumps"), '"chunk"'),
    "ply.splat": (lambda: inria(SCENE), "is a PLY file"),
    "many-3.spz": (lambda: spz(SCENE, 3, count=2**32 - 1), "cannot hold"),
    "one-more-3.spz": (lambda: spz(SCENE, 3, count=301), "cannot hold"),
    "many-4.spz": (lambda: spz(SCENE, 4, count=2**32 - 1), "cannot hold"),
    "swelling-3.spz": (lambda: spz(SCENE, 3, surplus=bytes(20_000_000)), "inflates to more"),
    "swelling-4.spz": (lambda: spz(SCENE, 4, surplus=bytes(20_000_000)), "inflates to more"),
    "flipped.spz": (lambda: with_byte_flipped(spz(SCENE, 3)), "get another copy"),
    "5.spz": (lambda: spz(SCENE, 5), "version 5"),
    "extension.spz": (lambda: spz(SCENE, 4, 0, struct.pack("<II", 1, 2**32 - 1)), "extensions"),
    "many.sog": (lambda: zipped(edited_sog(lambda m: m.update(count=10**8))), "320 pixels"),
    "negative.sog": (lambda: zipped(edited_sog(lambda m: m.update(count=-1))), "count"),
    "4.sog": (lambda: zipped(edited_sog(lambda m: m.update(version=4))), "version"),
    "no-scales.sog": (lambda: zipped(edited_sog(lambda m: m.pop("scales"))), "scales"),
    "no-image.sog": (lambda: zipped(edited_sog(quats=None)), "missing"),
    "flipped.sog": (lambda: with_byte_flipped(zipped(edited_sog())), "damaged"),
    "long.sog": (lambda: zipped(edited_sog(quats=bytes(10**6)), zipfile.ZIP_DEFLATED), "too many"),
    "swelling.sog": (with_false_size, "inflates past its declared size"),
    "huge-image.sog": (lambda: zipped(edited_sog(sh0=huge_image())), "268402689 pixels"),
    "huge-palette.sog": (lambda: zipped(edited_sog(palette=huge_image())), "268402689 pixels"),
    "label.sog": (lambda: zipped(edited_sog(lambda m: m["shN"].update(count=299))), "entry 299"),
    "above.sog": (lambda: zipped(naming("../quats.webp")), "outside"),
    "above": (lambda: naming("../above/quats.webp"), "outside"),
    "absolute": (lambda: naming("/quats.webp"), "outside"),
    "cut-image": (lambda: edited_sog(sh0=sog_files(SCENE)["sh0.webp"][:600]), "truncated"),
    "cut-index": (lambda: {"meta.json": sog_files(SCENE)["meta.json"][:600]}, "truncated"),
    "no-image": (lambda: edited_sog(quats=None), "quats.webp"),
    "levels": (lambda: {"lod-meta.json": b"{}", "0_0": sog_files(SCENE)}, "levels of detail"),
}


@pytest.mark.sanitized
@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_with_its_cause(cli, name):
    make, cause = BAD_FILES[name]
    assert_refused(cli, save(cli.folder / name, make()), cause)


@pytest.mark.parametrize("name", [n for n in BAD_FILES if n.startswith(("many", "swell", "huge"))])
def test_a_false_size_takes_no_memory(cli, name):
    small = assert_refused(cli, save(cli.folder / "empty.splat", b""), "no splats")
    refused = assert_refused(cli, save(cli.folder / name, BAD_FILES[name][0]()))
    assert refused.peak_rss < small.peak_rss + (8 << 20)


def test_a_codebook_may_begin_with_null(cli):
    def blank(meta):
        meta["scales"]["codebook"][0] = None

    found, _, _ = exported(cli, save(cli.folder / "a.sog", zipped(edited_sog(blank))))
    assert_alike(found, SCENE, SOG * [1, 3, 1, 1, 1, 1])


def test_an_image_that_outgrows_the_memory_is_refused_with_the_way_out(cli):
    parts = edited_sog(lambda meta: meta.update(count=2**27), means_l=huge_image())
    assert_refused(cli, save(cli.folder / "a.sog", zipped(parts)), "raise --memory")


def test_files_with_and_without_anti_aliasing_are_not_merged(cli):
    save(cli.folder / "a.spz", spz(SCENE, 3, antialiased=True))
    save(cli.folder / "b.ply", inria(SCENE, comments=["postshot.anti_aliasing=1"]))
    save(cli.folder / "c.sog", zipped(edited_sog(lambda meta: meta.update(model="antialiased"))))
    save(cli.folder / "d.ply", inria(SCENE))
    assert layer_of(cli, "a.spz", "b.ply", "c.sog")["count"] == 900
    refused = cli("build", "a.spz", "d.ply", "-o", "a.zarr", status=1)
    assert "only the first was trained with anti-aliasing" in refused.stderr


@pytest.mark.parametrize(
    "option", [("--columns", "x,y,z"), ("--dim", "opacity"), ("--sequence", "opacity")]
)
def test_options_that_splats_cannot_follow_are_usage_errors(cli, option):
    refused = cli("build", write(cli, "plain.ply", SCENE), *option, "-o", "a.zarr", status=2)
    assert "splats" in refused.stderr
