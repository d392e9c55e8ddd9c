// The capture panel: screenshots, films, and the files that `lodestream render` takes.

/** @import { Made } from "./protocol.js" */
/** @import { Session } from "./session.js" */
import { box, byId, make, setProgress, setText, textButton } from "./dom.js";
import { Form, keyOf, named, row } from "./form.js";
import { formatBytes } from "./format.js";
import { notify } from "./notices.js";
import { clamp } from "./vector.js";

const LARGEST_SIDE = 16384;
const MOST_FRAMES = 1e6;
const SIZES = ["1280 × 720", "1920 × 1080", "3840 × 2160", "1080 × 1080"];

/** @type {(numbers: number[], suffix: string) => [number, string][]} */
const numbered = (numbers, suffix) => numbers.map((number) => [number, `${number}${suffix}`]);

export class Capture {
  #session;
  #form = new Form();
  #picture = {
    width: 1920,
    height: 1080,
    supersample: 1,
    transparent: false,
    scale_bar: false,
    color_bar: false,
    time_stamp: false,
  };
  #film = { motion: "orbit", play: "", frames: 0, fps: 30, format: "mp4" };
  /** @type {number | undefined} the id of the screenshot or film under way */
  #job;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    const { connection } = session;
    this.#build();
    session.on("axes", () => this.#build());
    let hadPath = false;
    session.on("keyframes", () => {
      if (this.#hasPath !== hadPath)
        this.#film.motion = this.#hasPath ? "keyframes" : this.#motions[0];
      hadPath = this.#hasPath;
      this.#form.refresh();
    });
    byId("cancel").onclick = () => connection.send("cancel", { id: this.#job });
    // A job ends with its connection.
    addEventListener("beforeunload", (event) => this.#job !== undefined && event.preventDefault());
    connection.on("online", (online) => {
      if (!online && this.#job !== undefined) notify("The capture ended with the connection.");
    });
    connection.on("progress", ({ id, done, total }) => {
      if (id !== this.#job) return;
      setProgress(byId("job-progress"), done, total);
      if (total > 1) setText(byId("job-text"), `Frame ${done} of ${total}`);
    });
  }

  get #hasPath() {
    return this.#session.keyframes.length > 1;
  }

  /** A flat view cannot orbit. */
  get #motions() {
    return this.#session.scene.flat ? ["still", "keyframes"] : ["orbit", "keyframes", "still"];
  }

  #build() {
    const form = new Form();
    this.#form = form;
    this.#film.play = "";
    this.#film.motion = this.#hasPath ? "keyframes" : this.#motions[0];
    const screenshot = textButton("Save screenshot", () => this.#make("screenshot", {}), "primary");
    const film = textButton("Render film", () => this.#make("film", this.#filmKeys()), "primary");
    const scene = textButton("Scene file", () => this.#save({ what: "scene" }));
    const path = textButton("Path file", () =>
      this.#save({ what: "path", keyframes: this.#session.keyframes }),
    );
    form.watch(() => {
      screenshot.disabled = this.#job !== undefined;
      film.disabled = screenshot.disabled || (this.#film.motion === "keyframes" && !this.#hasPath);
      path.disabled = this.#session.keyframes.length === 0;
      byId("job").hidden = this.#job === undefined;
    });
    byId("capture-rows").replaceChildren(
      box("rows", ...this.#pictureRows(), screenshot),
      box("rows", ...this.#filmRows(), film),
      box("rows", row("For render", scene, path)),
    );
  }

  #pictureRows() {
    const form = this.#form;
    const picture = this.#picture;
    /** @type {(label: string, key: "width" | "height") => HTMLElement} */
    const side = (label, key) =>
      form.number(label, {
        get: () => picture[key],
        set: (pixels) => {
          picture[key] = clamp(Math.round(pixels), 1, LARGEST_SIDE);
        },
      });
    const presets = form.menu("Common sizes", named([...SIZES, "window"]), {
      get: () => `${picture.width} × ${picture.height}`,
      set: (size) => {
        const { width, height } = this.#session.pixels;
        const sides = size === "window" ? [width, height] : size.split("×").map(Number);
        [picture.width, picture.height] = sides;
      },
    });
    presets.className = "presets";
    const samples = form.menu(
      "Supersampling",
      numbered([1, 2, 3, 4], "×"),
      keyOf(picture, "supersample"),
    );
    return [
      row("Size", side("Width", "width"), side("Height", "height"), presets),
      row("Antialias", samples),
      box(
        "chips",
        form.toggle("Scale bar", keyOf(picture, "scale_bar"), "chip"),
        form.toggle("Colour bar", keyOf(picture, "color_bar"), "chip"),
        form.toggle("Time stamp", keyOf(picture, "time_stamp"), "chip"),
        form.toggle("Transparent", keyOf(picture, "transparent"), "chip"),
      ),
    ];
  }

  #filmRows() {
    const form = this.#form;
    const film = this.#film;
    const playable = this.#session.sliced.map(({ name }) => name);
    const frames = form.text("Frames", {
      get: () => String(film.frames || ""),
      set: (text) => {
        film.frames = clamp(Math.round(Number(text)) || 0, 0, MOST_FRAMES);
      },
    });
    frames.placeholder = "auto";
    const play = form.menu(
      "Dimension to play",
      [["", "nothing"], ...named(playable)],
      keyOf(film, "play"),
    );
    return [
      row("Camera", form.menu("Camera", named(this.#motions), keyOf(film, "motion"))),
      form.when(() => playable.length > 0, row("Play", play)),
      row(
        "Frames",
        frames,
        form.menu("Frame rate", numbered([24, 25, 30, 60], "/s"), keyOf(film, "fps")),
      ),
      row("Format", form.menu("Format", named(["mp4", "webm"]), keyOf(film, "format"))),
    ];
  }

  #filmKeys() {
    const { motion, play, frames, fps, format } = this.#film;
    return {
      fps,
      format,
      frames: frames || undefined,
      play: play || undefined,
      orbit: motion === "orbit" || undefined,
      keyframes: motion === "keyframes" ? this.#session.keyframes : undefined,
    };
  }

  /** @type {(type: "screenshot" | "film", keys: object) => Promise<void>} */
  async #make(type, keys) {
    const { connection } = this.#session;
    this.#job = connection.newId();
    setText(byId("job-text"), `Making the ${type}`);
    setProgress(byId("job-progress"), 0, 0);
    byId("made").replaceChildren();
    this.#form.refresh();
    const made = await connection.request(type, { ...this.#picture, ...keys }, this.#job);
    this.#job = undefined;
    this.#form.refresh();
    this.#download(made);
  }

  /** @param {object} keys */
  async #save(keys) {
    this.#download(await this.#session.connection.request("save", keys));
  }

  /**
   * The link stays, since a browser may hold back a download that starts long after its click.
   * @param {Made | undefined} made
   */
  #download(made) {
    if (made?.type === "cancelled") byId("made").replaceChildren("Cancelled.");
    if (made?.type !== "done") return;
    const link = make("a", { href: made.url, download: made.name }, made.name);
    byId("made").replaceChildren(link, ` · ${formatBytes(made.bytes)}`);
    link.click();
  }
}
