"""Drives `lodestream view` with seeded random input, and checks that it keeps its promises.

Every request is answered, the budget holds, the picture always comes to rest, and after each round
the first look and view give the first picture again. A line for each round tells what the process
then holds. Set LODESTREAM_BIN to soak a sanitizer's build.
"""

import argparse
import json
import os
import random
import socket
import struct
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import mesh_files
import numpy as np
import splat_scenes
from scenes import hills, write_npy
from viewer_client import Frame, Viewer

ANSWERS = {"scene", "picked", "previewed", "done", "cancelled", "error"}
# What a well-formed request may be refused for.
FAIR_REFUSALS = (
    "being made",
    "too small for even",
    "cannot hold the coarsest",
    "this view is flat",
    "every layer is hidden",
    "has no dimension",
)
AMPLE_BUDGET = 256 << 20
MOST_TABS = 5
STEPS = 6
ODD_VALUES = [None, True, -1, 0, 0.5, 1e308, -1e308, 1e-300, "", "x", "../x", [], [[]], {}, [0] * 3]


def write_scene(folder, count):
    """Points, splats, tracks and a mesh, of about `count` elements each, that change with time."""
    rng = np.random.default_rng(0)
    points = hills(2 * count)
    columns = {"time": np.arange(2 * count) % STEPS, "heat": rng.random(2 * count)}
    write_npy(folder / "points.npy", points, **columns, sort=rng.integers(0, 4, 2 * count))

    walks = hills(count // STEPS, seed=1) + rng.normal(0, 0.5, (STEPS, count // STEPS, 3)).cumsum(0)
    step, track = np.indices(walks.shape[:2]).reshape(2, -1)
    write_npy(
        folder / "tracks.npy", walks.reshape(-1, 3) + np.array([0, 0, 12]), time=step, id=track
    )

    for seed in range(2):
        splat_scenes.write(folder / f"splats{seed}.ply", splat_scenes.carpet(count // 2, seed))
    corners, faces = mesh_files.sheet(int((count / 2) ** 0.5), jitter=0.3, relief=4)
    mesh_files.write_ply(folder / "mesh.ply", corners - (0, 0, 12), faces, height=corners[:, 2])

    aloft = {"scale": 30, "translate": [50, 50, 25]}
    layers = [
        {"source": "points.npy"},
        {"source": "tracks.npy", "tracks": "id"},
        {"source": ["splats0.ply", "splats1.ply"], "sequence": "time", "transform": aloft},
        {"source": "mesh.ply"},
    ]
    (folder / "scene.json").write_text(json.dumps({"layers": layers}))
    return folder / "scene.json"


class Inputs:
    """Random, well-formed parts of messages, for the scene that a `scene` message describes."""

    def __init__(self, scene, rng):
        self.scene = scene
        self.rng = rng

    def some(self, chance, **keys):
        return {key: value for key, value in keys.items() if self.rng.random() < chance}

    def interval(self, low, high):
        return sorted(self.rng.uniform(low, high) for _ in range(2))

    def size(self):
        longest = self.rng.choices([3, 160, 640], [1, 12, 2])[0]
        return {side: self.rng.randint(1, longest) for side in ("width", "height")}

    def camera(self):
        low, high = np.reshape(self.scene["bounds"], (2, 3))
        target = np.array([self.rng.uniform(a, b) for a, b in zip(low, high, strict=True)])
        reach = np.linalg.norm(high - low) * 10 ** self.rng.uniform(-2.5, 0.5)
        position = target + [self.rng.gauss(0, reach) for _ in range(3)]
        lens = self.some(0.2, fov=self.rng.uniform(1, 170), orthographic=True)
        return {"position": [*position], "target": [*target], **lens}

    def slice(self):
        cuts = {}
        for dimension in self.scene["dimensions"]:
            ends = self.interval(*dimension["range"])
            if not dimension["displayed"] and dimension["steps"]:
                ends = sorted(self.rng.choices(dimension["steps"], k=2))
            cuts[dimension["name"]] = ends if self.rng.random() < 0.2 else self.rng.choice(ends)
        return self.some(0.8, **cuts)

    def dimension(self):
        return self.rng.choice(self.scene["dimensions"])["name"]

    def keyframes(self):
        return [{"time": i / 10, **self.camera()} for i in range(self.rng.randint(1, 3))]

    def layer_look(self, layer):
        rng = self.rng
        look = self.some(
            0.15,
            visible=False,
            opacity=rng.random(),
            blend=rng.choice(self.scene["blends"]),
            colormap=rng.choice(sorted(self.scene["colormaps"])),
            exposure=2 ** rng.uniform(-5, 5),
            point_size=rng.uniform(1, 12),
            line_width=rng.uniform(1, 4),
        )
        if numbers := [each for each in layer["attributes"] if "range" in each]:
            attribute = rng.choice(numbers)
            where = {attribute["name"]: [self.interval(*attribute["range"])]}
            look |= self.some(0.25, color_by=attribute["name"], where=where)
        return look

    def look(self, before):
        """Like a user, it mostly changes one layer of the look `before`."""
        rng, first = self.rng, self.scene["look"]["layers"]
        layers = [*before["layers"]]
        for i in rng.sample(range(len(layers)), rng.choice([0, 1, 1, 1, len(layers)])):
            layers[i] = first[i] | self.layer_look(self.scene["layers"][i])
        bounds = self.scene["bounds"]
        corners = zip(*(self.interval(*bounds[axis::3]) for axis in range(3)), strict=True)
        names = [dimension["name"] for dimension in self.scene["dimensions"]]
        whole = self.some(
            0.12,
            background=f"#{rng.getrandbits(24):06x}",
            clip=[value for corner in corners for value in corner],
            axes=rng.sample(names, rng.randint(2, min(3, len(names)))),
        )
        levels = [rng.choice([None, None, rng.randint(1, 5)]) for _ in layers]
        return {"look": {"layers": layers, **whole}, "levels": levels}

    def spoilt(self, value):
        """With one part, at any depth, replaced by something odd."""
        if not value or not isinstance(value, dict | list) or self.rng.random() < 0.2:
            return self.rng.choice(ODD_VALUES)
        copy = value.copy()
        key = self.rng.choice([*copy] if isinstance(copy, dict) else range(len(copy)))
        copy[key] = self.spoilt(copy[key])
        return copy


class Soak:
    """Most actions do not wait for their answer, so that they overlap in the server."""

    def __init__(self, viewer, seed):
        self.viewer = viewer
        self.rng = random.Random(seed)
        self.done = Counter()
        self.unfair_refusals = set()
        self.tabs = []
        self.unanswered = {}  # by tab, then by id: whether it may be refused for any cause
        self.films = []  # the endless ones, each a tab and an id
        self.open_tab(None)
        self.inputs = Inputs(self.tabs[0].scene, self.rng)
        self.look = self.inputs.scene["look"]
        self.first_picture = self.restore()

    def act(self):
        weights = {
            self.drag: 20,
            self.resize: 5,
            self.scrub: 10,
            self.play: 4,
            self.restyle: 8,
            self.set_budget: 5,
            self.pick: 8,
            self.screenshot: 2,
            self.film: 1,
            self.cancel: 2,
            self.save_or_preview: 2,
            self.send_spoilt: 4,
            self.send_garbage: 2,
            self.open_tab: 4,
            self.close_tab: 2,
            self.drop_connection: 2,
            self.catch_up: 10,
            self.come_to_rest: 8,
        }
        (action,) = self.rng.choices([*weights], [*weights.values()])
        self.done[action.__name__] += 1
        action(self.rng.choice(self.tabs))

    def restore(self):
        """Goes back to one tab with the first look and view, and gives its picture."""
        for tab in [*self.tabs]:
            self.close_tab(tab)
        (tab,) = self.tabs
        # The film of a tab that has gone may take a moment to end.
        while "being made" in tab.ask("screenshot", width=1, height=1).get("message", ""):
            time.sleep(0.05)
        tab.send("budget", bytes=AMPLE_BUDGET)
        self.look = self.inputs.scene["look"]
        # Locked, since the level that is chosen may depend on the way that a view was reached.
        finest = [max(layer["levels"], 1) for layer in self.inputs.scene["layers"]]
        assert tab.ask("look", look=self.look, levels=finest)["type"] == "scene"
        return tab.settle()

    def check_restored(self):
        assert np.array_equal(self.restore(), self.first_picture), "the first picture has changed"

    # ---- Listening

    def request(self, tab, kind, spoilt=False, **keys):
        number = tab.start(kind, **keys)
        self.unanswered[tab][number] = spoilt
        return number

    def listen(self, tab, until):
        """Checks all that comes, up to what satisfies `until`."""
        while True:
            got = tab.receive()
            self.done["frames" if isinstance(got, Frame) else "messages"] += 1
            if isinstance(got, Frame):
                assert got.pixels.shape == (got.height, got.width, 3)
            elif got["type"] == "status":
                self.check_budget(got, tab.messages["status"][-2:][0])
            elif got["type"] in ANSWERS and "id" in got:
                self.take_answer(tab, got)
            if until(got):
                del tab.frames[:-1]
                tab.messages = {kind: all[-1:] for kind, all in tab.messages.items()}
                return

    @staticmethod
    def check_budget(status, before):
        """Only loads that were under way when the budget was cut may be over it, until they end."""
        if status["resident"] > status["budget"]:
            assert status["budget"] != before["budget"] or status["resident"] <= before["resident"]

    def take_answer(self, tab, answer):
        spoilt = self.unanswered[tab].pop(answer["id"])
        cause = answer.get("message", "")
        if cause and not spoilt and not any(fair in cause for fair in FAIR_REFUSALS):
            self.unfair_refusals.add(cause)
        if answer["type"] == "done":
            response = self.viewer.get(answer["url"])
            assert response.status == 404 or len(response.body) == answer["bytes"]
            self.done["downloads"] += response.status == 200

    def catch_up(self, tab):
        number = self.request(tab, "nothing", spoilt=True)
        self.listen(tab, lambda _: number not in self.unanswered[tab])

    def come_to_rest(self, tab):
        self.cancel(tab)
        for each in self.tabs:
            self.request(each, "nothing", spoilt=True)
            self.listen(each, lambda _, each=each: not self.unanswered[each])
        tab.view(moving=False)

        def at_rest(got):
            if isinstance(got, Frame):
                return got.last and got.input == tab.state["input"]
            # Many slices at once can need more than a small budget, and nothing is drawn then.
            return "too small for even" in got.get("failure", "")

        def within_budget(_=None):
            return tab.status["resident"] <= tab.status["budget"]

        self.listen(tab, at_rest)
        if not within_budget():
            self.listen(tab, within_budget)

    # ---- Actions

    def drag(self, tab):
        camera = self.inputs.camera()
        for _ in range(self.rng.randint(1, 4)):
            camera["position"] = [value * 1.001 for value in camera["position"]]
            tab.view(camera=camera, moving=True, tint=self.rng.random() < 0.1)

    def resize(self, tab):
        covered = [self.rng.choice([0, self.rng.randrange(60)]) for _ in range(4)]
        tab.view(**self.inputs.size(), covered=covered)

    def scrub(self, tab):
        tab.view(slice=self.inputs.slice())

    def play(self, tab):
        playing = self.inputs.dimension()
        for _ in range(3):
            tab.view(playing=playing, slice=self.inputs.slice())
            self.catch_up(tab)

    def restyle(self, tab):
        keys = self.inputs.look(self.look)
        self.look = keys["look"]
        self.request(tab, "look", **keys)

    def set_budget(self, tab):
        tab.send("budget", bytes=int(AMPLE_BUDGET / 2 ** self.rng.uniform(0, 9)))
        if self.rng.random() < 0.2:
            tab.send("retry")

    def pick(self, tab):
        x, y = (self.rng.randrange(tab.state[side]) for side in ("width", "height"))
        self.request(tab, "pick", x=x, y=y)

    def screenshot(self, tab):
        figures = dict.fromkeys(["transparent", "scale_bar", "color_bar", "time_stamp"], True)
        extras = self.inputs.some(0.3, supersample=2, **figures)
        self.request(tab, "screenshot", **self.inputs.size(), **extras)

    def film(self, tab):
        motion = self.rng.choice([{"orbit": True}, {"keyframes": self.inputs.keyframes()}])
        endless = self.rng.random() < 0.4
        frames = 1_000_000 if endless else self.rng.randint(1, 4)
        number = self.request(tab, "film", width=64, height=48, frames=frames, **motion)
        if endless:
            self.films.append((tab, number))

    def cancel(self, _):
        for tab, number in self.films:
            if tab in self.tabs:
                tab.send("cancel", id=number)
        self.films.clear()

    def save_or_preview(self, tab):
        kind, keys = self.rng.choice(
            [("save", {"what": "scene"}), ("save", {"what": "path"}), ("preview", {})]
        )
        self.request(tab, kind, keyframes=self.inputs.keyframes(), **keys)

    def send_spoilt(self, tab):
        inputs = self.inputs
        view = tab.state | {"camera": inputs.camera(), "slice": inputs.slice()}
        kind, keys = self.rng.choice(
            [
                ("view", view),
                ("look", inputs.look(self.look)),
                ("pick", {"x": 1, "y": 1}),
                ("preview", {"keyframes": inputs.keyframes(), "fps": 30, "frames": 3}),
                ("screenshot", inputs.size()),
            ]
        )
        keys = inputs.spoilt(keys)
        keys = keys if isinstance(keys, dict) else {}
        if kind == "view":
            tab.send(kind, **keys)
            self.catch_up(tab)
            tab.view()
        else:
            self.request(tab, kind, spoilt=True, **keys)

    def send_garbage(self, tab):
        whole = json.dumps({"type": "view", **tab.state}).encode()
        tab.send_text(self.rng.choice([whole[: self.rng.randrange(len(whole))], b"[" * 9999]))
        tab.send("ack", frame=self.rng.getrandbits(32))

    def open_tab(self, _):
        if len(self.tabs) < MOST_TABS:
            self.tabs.append(self.viewer.tab())
            self.unanswered[self.tabs[-1]] = {}
            self.tabs[-1].view()

    def close_tab(self, tab, last_words=b""):
        if len(self.tabs) == 1:
            self.open_tab(None)
        self.catch_up(tab)  # or its look might be applied at any later time
        tab.socket.sendall(last_words)
        self.tabs.remove(tab)
        del self.unanswered[tab]
        tab.close()

    def drop_connection(self, tab):
        """With a reset, part way through a message or after bytes that are none."""
        tab.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_tab(tab, self.rng.choice([b"\x81\xfe\x10\x00abc", self.rng.randbytes(40)]))


def holdings(pid):
    process = Path(f"/proc/{pid}")
    pages = int((process / "statm").read_text().split()[1])
    threads, files = (len([*(process / name).iterdir()]) for name in ("task", "fd"))
    return (
        f"RSS {pages * os.sysconf('SC_PAGESIZE') / 2**20:.1f} MiB, {threads} threads, {files} files"
    )


def processor_seconds(pid):
    """Of this process, and of that one with its children."""
    ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:17]))
    return ticks / os.sysconf("SC_CLK_TCK") + time.process_time()


def run(soak, options):
    pid = soak.viewer.process.pid
    start, used = time.monotonic(), processor_seconds(pid)
    actions = 0
    while time.monotonic() - start < 60 * options.minutes:
        for _ in range(options.round):
            soak.act()
            due = start + (processor_seconds(pid) - used) / options.cores
            if due > time.monotonic() + 1:
                soak.cancel(None)
                time.sleep(due - time.monotonic())
        actions += options.round
        soak.check_restored()
        elapsed = time.monotonic() - start
        print(f"{elapsed / 60:5.1f} min, {actions} actions: {holdings(pid)}", flush=True)
    print(", ".join(f"{name} {count}" for name, count in soak.done.most_common()))
    assert not soak.unfair_refusals, soak.unfair_refusals


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", help="default: a made-up scene of all four kinds")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cores", type=float, default=1, help="how many to use, on average")
    parser.add_argument("--round", type=int, default=200, help="actions in a round")
    parser.add_argument("--elements", type=int, default=200_000, help="in each made-up layer")
    options = parser.parse_args()
    program = Path(__file__).parents[2] / os.environ.get("LODESTREAM_BIN", "build/bin/lodestream")
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        sources = options.sources or [write_scene(Path(folder), options.elements)]
        env = {**os.environ, "XDG_CACHE_HOME": folder, "TMPDIR": folder}
        command = [program, "view", *sources, "--no-open"]
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=log) as process:
            try:
                run(Soak(Viewer(process), options.seed), options)
            finally:
                process.terminate()
                print(f"The viewer ended with status {process.wait()}.")
                log.seek(0)
                print(said := log.read(), end="")
    assert "Sanitizer" not in said
    assert "runtime error:" not in said


if __name__ == "__main__":
    main()
