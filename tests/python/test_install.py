"""The wheel, the archive and pip's own build, each installed outside the checkout and used there.

They reuse what build/ holds and need no network. With LODESTREAM_TEST_PYPI=1, the wheel is also
tried beside the builds of NumPy, pyarrow, pandas and polars that pip downloads.
"""

import json
import os
import re
import shutil
import ssl
import subprocess
import sys
import sysconfig
from pathlib import Path

import numcodecs
import numpy as np
import pytest
from places import ROOT
from servers import NO_PROXY, serve

import zarr

TOOLS = ROOT / ".env/bin"
GLIBC = re.compile(r"(lib(c|m|mvec|dl|rt|pthread|resolv|util|nss_\w+)|ld-linux-x86-64)\.so\.\d")
TABLE = "x,y,z\n0,0,0\n1,2,3\n3,1,2\n"
SMALL_FILM = ["--orbit", "--frames", 3, "--size", "64x48"]


def run(*command, status=0, **variables):
    """Runs with nothing activated and nothing of this process's Python; gives all its output."""
    bare = {"PATH": "/usr/bin:/bin", "XDG_CACHE_HOME": Path(".cache").resolve(), **NO_PROXY}
    result = subprocess.run(
        list(map(str, command)),
        env=bare | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode == status, result.stdout
    return result.stdout


def make(*arguments, **variables):
    run("make", "-C", ROOT, "-o", "configure-release", *arguments, **variables)


def new_venv(folder, borrowed=("numpy", "tqdm")):
    """An empty virtual environment, but for links to the packages `borrowed` from this one."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    for name in borrowed:
        for path in Path(sysconfig.get_path("platlib")).glob(name + "*"):
            (packages_of(folder) / path.name).symlink_to(path)
    return folder


def packages_of(venv):
    return next(venv.glob("lib/python3*/site-packages"))


def pip(venv, *arguments, **options):
    quiet = ["--no-cache-dir", "--disable-pip-version-check"]
    return run(TOOLS / "pip", "--python", venv / "bin/python", *quiet, *arguments, **options)


def frames_in(film):
    count = ["-count_frames", "-show_entries", "stream=nb_read_frames", "-of", "csv=p=0"]
    return int(run(TOOLS / "ffprobe", "-v", "error", *count, film))


def run_alone(root, *arguments, **variables):
    """Runs root/bin/lodestream, and checks that all its processes load only glibc from outside."""
    logs = Path("loaded")
    shutil.rmtree(logs, ignore_errors=True)
    logs.mkdir()
    tracing = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": logs / "log"}
    output = run(root / "bin/lodestream", *arguments, **tracing, **variables)
    log = "".join(path.read_text() for path in logs.iterdir())
    loaded = {Path(path).resolve() for path in re.findall(r"calling init: (.+)", log)}
    outside = {path for path in loaded if not path.is_relative_to(root)}
    assert outside < loaded
    assert {path for path in outside if not GLIBC.fullmatch(path.name)} == set()
    return output


@pytest.fixture(scope="module")
def uncompressed(tmp_path_factory):
    """Variables with which Python's zipfile does not compress: that is most of a wheel's time."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "sitecustomize.py").write_text("import zlib; zlib.Z_DEFAULT_COMPRESSION = 0")
    return {"PYTHONPATH": folder}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory, uncompressed):
    folder = tmp_path_factory.mktemp("dist")
    make("wheel", f"DIST={folder}", **uncompressed)
    [wheel] = folder.iterdir()
    yield wheel
    wheel.unlink()


@pytest.fixture(scope="module")
def venv(tmp_path_factory, wheel):
    venv = new_venv(tmp_path_factory.mktemp("with a space").resolve())
    pip(venv, "install", "--no-index", wheel)
    yield venv
    shutil.rmtree(venv)


@pytest.mark.parametrize("film", ["a.mp4", "a.webm"])
def test_the_wheels_command_films_a_table(venv, film):
    Path("a.csv").write_text(TABLE)
    run_alone(venv, "render", "a.csv", *SMALL_FILM, "-o", film)
    assert frames_in(film) == 3


def test_the_wheels_command_runs_through_a_link_and_without_python(venv):
    Path("link").symlink_to(venv / "bin/lodestream")
    version = next(packages_of(venv).glob("lodestream-*.dist-info")).stem.split("-")[1]
    assert version in run("./link", "--version", PYTHONHOME="/nowhere")


@pytest.mark.parametrize(
    "name",
    [
        "points/las14_pf9.laz",
        "points/old_laszip_1.2r0.laz",
        "tables/autzen_geoparquet.parquet",
        "meshes/house.glb",
        "splats/narcissus.sog",
    ],
)
def test_the_wheel_holds_the_libraries_of_each_format(venv, data, name):
    [layer] = json.loads(run_alone(venv, "info", data[name].path, "--json"))["layers"]
    assert layer["count"] == data[name].count


def test_the_wheel_reads_every_codec_of_a_luxar_store_over_https(venv):
    axes = [{"name": name, "display": True} for name in "xyz"]
    header = {"type": "scene", "format_version": "0.2", "scene_dimensions": {"dimensions": axes}}
    root = zarr.create_group("a.luxar.zarr", zarr_format=2, attributes=header)
    points = np.random.default_rng(0).random((100, 3), "f4")
    bounds = {"min": [0, 0, 0], "max": [1, 1, 1]}
    for codec in numcodecs.Blosc(), numcodecs.BZ2(), numcodecs.LZ4(), numcodecs.LZMA():
        attributes = {"type": "points", "n_points": 100, "position_bounds": bounds}
        cloud = root.create_group(codec.codec_id, attributes=attributes)
        cloud.create_array("positions", data=points, compressors=codec)
    zarr.consolidate_metadata("a.luxar.zarr")

    request = "req -x509 -newkey ed25519 -noenc -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    run(TOOLS / "openssl", *request.split(), "-keyout", "both.pem", "-out", "both.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("both.pem")
    with serve(Path.cwd(), tls) as server:
        render = ["render", server.url("a.luxar.zarr"), "-o", "a.png", "--report", "a.json"]
        assert "certificate" in run(venv / "bin/lodestream", *render, status=1)
        run_alone(venv, *render, SSL_CERT_FILE="both.pem")
    assert json.loads(Path("a.json").read_text())["frames"][0]["drawn"] == 400


def test_the_wheel_needs_only_the_glibc_of_its_tag_and_names_no_folder_of_the_build(wheel, venv):
    package = packages_of(venv) / "lodestream"
    binaries = [*package.glob("*.so"), *package.glob("bin/*"), *package.glob("lib/*")]
    listing = run(TOOLS / "x86_64-conda-linux-gnu-readelf", "-WdV", *binaries)

    needed = set(re.findall(r"Shared library: \[(.+)\]", listing))
    outside = needed - {binary.name for binary in binaries}
    assert {name for name in outside if not GLIBC.fullmatch(name)} == set()
    assert set(re.findall(r"path: \[(.+)\]", listing)) == {
        "$ORIGIN",
        "$ORIGIN/lib",
        "$ORIGIN/../lib",
    }
    newest = max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)", listing)))
    assert newest <= int(re.search(r"-cp312-abi3-manylinux_2_(\d+)_x86_64", wheel.name)[1])
    environment = os.fsencode(TOOLS.resolve().parent)
    assert [binary.name for binary in binaries if environment in binary.read_bytes()] == []


def test_the_wheel_holds_every_library_that_the_sources_name(venv):
    code = "".join(path.read_text() for path in ROOT.glob("src/**/*.cpp"))
    named = set(re.findall(r'"(lib\w+\.so[.\d]*)"', code))
    held = (packages_of(venv) / "lodestream/lib").iterdir()
    assert "libcurl.so.4" in named
    assert named - {path.name.removeprefix("lodestream-") for path in held} == set()


def test_the_wheel_holds_the_licences_of_what_it_bundles(venv):
    folder = packages_of(venv) / "lodestream/licenses"
    rows = (row.split("\t") for row in (folder / "packages.tsv").read_text().splitlines())
    licences = {row[0]: row[-1] for row in rows}
    assert licences["ffmpeg"].startswith("GPL")
    assert {"laszip", "libarrow", "nlohmann_json", "wgpu-native", "x264"} <= licences.keys()
    assert "GCC RUNTIME LIBRARY" in (folder / "libstdcxx/RUNTIME.LIBRARY.EXCEPTION").read_text()


# Prints the files that filming has mapped. The arguments are modules, imported in that order.
FILM = """
import importlib, pathlib, sys
import numpy

def mapped():
    lines = pathlib.Path("/proc/self/maps").read_text().splitlines()
    return {line.split(maxsplit=5)[-1] for line in lines if ".so" in line}

def film():
    import lodestream
    lodestream.build("a.csv", "a.zarr").movie("a.mp4", orbit=True, frames=3, size=(64, 48))
    scene = lodestream.build(numpy.eye(3), "b.zarr")
    assert scene.render(size=(64, 48)).any()

def read(name):
    table = importlib.import_module(name).read_csv("a.csv")
    assert numpy.asarray(table["z"]).tolist() == [0, 3, 2]

for name in sys.argv[1:]:
    if name == "lodestream":
        before = mapped()
        film()
        print(*mapped() - before, sep="\\n")
    else:
        read(name)
"""


def film_in_python(venv, *modules):
    """Gives the libraries that it loaded for that, but for glibc and Python's own modules."""
    Path("a.csv").write_text(TABLE)
    mapped = map(Path, run(venv / "bin/python", "-c", FILM, *modules).splitlines())
    assert frames_in("a.mp4") == 3
    return [
        path for path in mapped if not GLIBC.fullmatch(path.name) and "cpython" not in path.name
    ]


@pytest.mark.parametrize("order", ["lodestream pyarrow.csv", "pyarrow.csv lodestream"])
def test_the_wheel_films_from_python_on_its_own_libraries_beside_another_arrow(venv, order):
    link = packages_of(venv) / "pyarrow"
    if not link.exists():
        link.symlink_to(Path(sysconfig.get_path("platlib"), "pyarrow"))
    loaded = film_in_python(venv, *order.split())
    own = {path.name for path in loaded if path.is_relative_to(venv)}
    assert any("libarrow" in name for name in own)
    # Python's own modules may load a library too, which must not stand in for the wheel's.
    assert "lodestream-libstdc++.so.6" in own


@pytest.mark.skipif("LODESTREAM_TEST_PYPI" not in os.environ, reason="set LODESTREAM_TEST_PYPI=1")
def test_the_wheel_films_beside_the_packages_of_pypi(wheel, tmp_path):
    venv = new_venv(tmp_path / "venv", borrowed=())
    settings = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    pip(venv, "install", "--no-compile", wheel, "pyarrow", "pandas", "polars", **settings)
    others = ["pyarrow.csv", "pandas", "polars"]
    film_in_python(venv, "lodestream", *others)
    run("rm", "-r", "a.zarr", "b.zarr", "a.mp4")
    film_in_python(venv, *others, "lodestream")


def test_the_archive_films_wherever_it_is_unpacked(tmp_path):
    make(
        "package",
        f"DIST={tmp_path / 'dist'}",
        "CPACK_ARGS=-D CPACK_ARCHIVE_COMPRESSION_LEVEL=1 -G TZST",
    )
    [archive] = Path("dist").iterdir()
    run(TOOLS / "cmake", "-E", "tar", "xf", archive)
    root = Path(archive.name.removesuffix(".tar.zst")).rename("moved").resolve()
    assert [path.name for path in (root / "bin").iterdir()] == ["lodestream"]
    Path("a.csv").write_text(TABLE)
    run_alone(root, "render", "a.csv", *SMALL_FILM, "-o", "a.mp4")
    assert frames_in("a.mp4") == 3


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The URL of a repository that holds the working tree, with what is not yet committed."""
    folder = tmp_path_factory.mktemp("repository")
    run("git", "init", "-q", folder)
    git = ["git", "-C", folder, f"--work-tree={ROOT}", "-c", "user.name=a", "-c", "user.email=a@b"]
    run(*git, "add", "--all")
    run(*git, "commit", "-qm", "All")
    return "git+" + folder.as_uri()


BUILD_TOOLS = ("nanobind", "scikit_build_core", "packaging", "pathspec")
FROM_SOURCE = ("install", "--no-index", "--no-deps", "--no-build-isolation")


def test_pip_builds_it_from_git_in_the_environment(repository, tmp_path):
    venv = new_venv(tmp_path / "venv", ("numpy", "tqdm", *BUILD_TOOLS))
    cache = (ROOT / "build/CMakeCache.txt").read_text()
    unity = re.findall(r"^CMAKE_UNITY_BUILD:\w+=(.*)", cache, re.MULTILINE)
    launcher = f"{Path(__file__).with_name('reuse_object.sh')};{ROOT / 'build'}"
    settings = [f"-Ccmake.define.CMAKE_CXX_COMPILER_LAUNCHER={launcher}"]
    settings += [f"-Ccmake.define.CMAKE_UNITY_BUILD={value}" for value in unity]
    # As `make python` and the conda recipe install it; the tests above cover bundling.
    settings += ["-Cinstall.components=python"]
    pip(venv, *FROM_SOURCE, repository, *settings, PATH=f"{TOOLS}:/usr/bin:/bin")

    assert any(path.is_relative_to(venv) for path in film_in_python(venv, "lodestream"))
    run(venv / "bin/lodestream", "render", "a.csv", *SMALL_FILM, "-o", "b.mp4")
    assert frames_in("b.mp4") == 3


def test_without_the_libraries_pip_stops_and_says_what_to_do(repository, tmp_path):
    venv = new_venv(tmp_path / "venv", BUILD_TOOLS)
    # As with a Python that is not the environment's.
    (packages_of(venv) / "sitecustomize.py").write_text(
        "import sys\nif sys.argv[0] == '-c': sys.base_prefix = '/nowhere'"
    )
    output = pip(venv, *FROM_SOURCE, repository, status=1, PATH=f"{TOOLS}:/usr/bin:/bin")
    assert "native libraries are not installed" in output
    assert "make wheel" in output
    assert "compiler identification" not in output


def test_the_conda_recipe_has_this_version_and_the_environments_libraries():
    recipe = (ROOT / "packaging/conda/recipe.yaml").read_text()
    [version] = re.findall(r"lodestream VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert f"version: {version}\n" in recipe
    section = (ROOT / "environment.yml").read_text().split("# Libraries\n")[1].split("\n  #")[0]
    libraries = set(re.findall(r"^  - ([\w.-]+)", section, re.MULTILINE))
    assert "libarrow" in libraries
    assert libraries - set(re.findall(r"^ +- ([\w.-]+)", recipe, re.MULTILINE)) == set()
