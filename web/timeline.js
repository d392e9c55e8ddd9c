// Keyframes on a timeline, and a preview of the film that goes through them.

/** @import { Navigation } from "./navigation.js" */
/** @import { Keyframe, Previewed } from "./protocol.js" */
/** @import { Session } from "./session.js" */
import { box, byId, make, setIcon, setText } from "./dom.js";
import { Form } from "./form.js";
import { clamp } from "./vector.js";

const SECONDS_APART = 3;
/** Times are multiples of this. */
const TICK = 0.1;
const PREVIEW_FPS = 60;
const MOST_PREVIEW_FRAMES = 6000;

/** @type {(seconds: number) => number} */
const snapped = (seconds) => Number((Math.round(seconds / TICK) * TICK).toFixed(3));

export class Timeline {
  #session;
  #navigation;
  #form = new Form();
  /** @type {Keyframe | undefined} */
  #selected;
  /** @type {Promise<Previewed | undefined> | undefined} */
  #path;
  #seconds = 0;
  /** @type {number | undefined} when the preview was at time 0, while it plays */
  #started;

  /**
   * @param {Session} session
   * @param {Navigation} navigation
   */
  constructor(session, navigation) {
    this.#session = session;
    this.#navigation = navigation;
    byId("add-keyframe").onclick = () => this.#add();
    byId("update-keyframe").onclick = () => this.#replaceSelected((key) => this.#here(key.time));
    byId("delete-keyframe").onclick = () => this.#replaceSelected(() => undefined);
    byId("preview").onclick = () => (this.#started === undefined ? this.#play() : this.#pause());
    byId("picture").addEventListener("pointerdown", () => this.#pause());

    const time = this.#form.number("Time of the keyframe", {
      get: () => this.#selected?.time ?? 0,
      set: (seconds) => this.#replaceSelected((key) => this.#retimed(key, seconds)),
    });
    const playhead = this.#form.slider("Playhead", [0, 1, 0.001], {
      get: () => this.#seconds / this.#length,
      set: (share) => {
        this.#pause();
        this.#seek(share * this.#length);
      },
    });
    byId("keyframe-time").prepend(time);
    byId("track").prepend(playhead);
    this.#form.watch(() => {
      const { keyframes } = session;
      const end = keyframes.at(-1)?.time ?? 0;
      setText(byId("clock"), `${this.#seconds.toFixed(1)} / ${end.toFixed(1)} s`);
      setIcon(byId("preview"), this.#started === undefined ? "play" : "pause");
      byId("preview").ariaPressed = String(this.#started !== undefined);
      byId("preview").toggleAttribute("disabled", keyframes.length < 2);
      playhead.disabled = keyframes.length < 2;
      byId("keyframe-tools").hidden = !this.#selected;
      byId("timeline-hint").hidden = keyframes.length > 1;
    });
    session.on("keyframes", () => this.#redraw());
    session.on("axes", () => this.#setKeyframes([], undefined));
  }

  get #length() {
    return this.#session.keyframes.at(-1)?.time || SECONDS_APART;
  }

  /** @type {(time: number) => Keyframe | undefined} */
  #here(time) {
    const session = this.#session;
    const cuts = session.sliced.map((dimension) => [dimension.name, session.cutOf(dimension)]);
    return session.camera && { time, ...session.camera, slice: Object.fromEntries(cuts) };
  }

  #add() {
    const { keyframes } = this.#session;
    const key = this.#here(snapped((keyframes.at(-1)?.time ?? -SECONDS_APART) + SECONDS_APART));
    if (key) this.#setKeyframes([...keyframes, key], key);
    if (byId("timeline").hidden) byId("show-timeline").click();
  }

  /**
   * Two keyframes cannot have the same time, so one that would is left where it is.
   * @type {(key: Keyframe, seconds: number) => Keyframe}
   */
  #retimed(key, seconds) {
    const time = snapped(Math.max(0, seconds));
    return this.#session.keyframes.some((other) => other.time === time) ? key : { ...key, time };
  }

  /** @param {(selected: Keyframe) => Keyframe | undefined} change */
  #replaceSelected(change) {
    const key = this.#selected && change(this.#selected);
    const others = this.#session.keyframes.filter((other) => other !== this.#selected);
    this.#setKeyframes(key ? [...others, key] : others, key);
  }

  /** @type {(keyframes: Keyframe[], selected: Keyframe | undefined) => void} */
  #setKeyframes(keyframes, selected) {
    this.#session.keyframes = keyframes.toSorted((a, b) => a.time - b.time);
    this.#selected = selected;
    this.#seconds = selected?.time ?? 0;
    this.#session.emit("keyframes");
  }

  #redraw() {
    const list = byId("keyframes");
    const focused = list.contains(document.activeElement);
    this.#path = undefined;
    this.#pause();
    this.#selected = this.#session.keyframes.find((key) => key === this.#selected);
    list.replaceChildren(...this.#session.keyframes.map((key, i) => this.#markerOf(key, i)));
    const marker = list.querySelector("[aria-pressed=true]");
    if (focused && marker instanceof HTMLElement) marker.focus();
    this.#form.refresh();
  }

  /** @type {(key: Keyframe, index: number) => HTMLElement} */
  #markerOf(key, index) {
    const label = `Keyframe ${index + 1} at ${key.time} s`;
    const marker = make(
      "button",
      { className: "keyframe", title: label, ariaLabel: label },
      box(""),
    );
    marker.ariaPressed = String(key === this.#selected);
    marker.style.left = `${(100 * key.time) / this.#length}%`;
    /** @param {number} seconds */
    const moveTo = (seconds) => {
      this.#selected = key;
      this.#replaceSelected(() => this.#retimed(key, seconds));
    };
    /** @type {number | undefined} */
    let draggedTo;
    marker.onpointerdown = (press) => {
      const { left, width } = byId("keyframes").getBoundingClientRect();
      marker.setPointerCapture(press.pointerId);
      marker.onpointermove = ({ clientX, buttons }) => {
        if (!buttons || (draggedTo === undefined && Math.abs(clientX - press.clientX) < 4)) return;
        const share = clamp((clientX - left) / width, 0, 1);
        draggedTo = share * this.#length;
        marker.style.left = `${100 * share}%`;
      };
    };
    marker.onpointerup = () => draggedTo !== undefined && moveTo(draggedTo);
    marker.onkeydown = ({ key: name }) => {
      if (name === "ArrowLeft") moveTo(key.time - TICK);
      if (name === "ArrowRight") moveTo(key.time + TICK);
    };
    marker.onclick = () => {
      if (draggedTo !== undefined) return;
      const { time: _, slice = {}, ...camera } = key;
      this.#setKeyframes(this.#session.keyframes, key);
      this.#navigation.goTo(camera);
      this.#session.cut(slice);
    };
    return marker;
  }

  /**
   * The server works the path out, so the preview is the film's own.
   * @type {(seconds: number) => Promise<boolean>}
   */
  async #seek(seconds) {
    const session = this.#session;
    const { keyframes } = session;
    this.#seconds = seconds;
    const frames = Math.min(MOST_PREVIEW_FRAMES, Math.ceil(this.#length * PREVIEW_FPS) + 1);
    this.#path ??= session.connection.request("preview", { keyframes, frames });
    const path = await this.#path;
    if (!path) this.#path = undefined;
    if (!path || keyframes !== session.keyframes) return false;
    const [first, last] = [keyframes[0].time, this.#length];
    const share = clamp((seconds - first) / (last - first), 0, 1);
    const { camera, slice } = path.frames[Math.round(share * (path.frames.length - 1))];
    this.#navigation.stop();
    session.camera = camera;
    session.cut(slice);
    this.#form.refresh();
    return true;
  }

  async #play() {
    const from = this.#seconds < this.#length ? this.#seconds : this.#session.keyframes[0].time;
    const started = performance.now() - 1000 * from;
    this.#started = started;
    this.#session.setMoving("preview", true);
    while (this.#started === started) {
      const seconds = Math.min(this.#length, (performance.now() - started) / 1000);
      if (!(await this.#seek(seconds)) || seconds === this.#length) this.#pause();
      await new Promise(requestAnimationFrame);
    }
  }

  #pause() {
    this.#started = undefined;
    this.#session.setMoving("preview", false);
    this.#form.refresh();
  }
}
