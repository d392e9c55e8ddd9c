// What this tab shows, kept in step with the server. Panels change it and listen to it.

/** @import { Connection } from "./connection.js" */
/** @import { Camera, Cut, Dimension, Keyframe, Picked, Scene, Slice, Status } from "./protocol.js" */
import { stretched, unstretched } from "./camera.js";
import { Events } from "./events.js";
import { clamp } from "./vector.js";

const LARGEST_SIDE = 8192;

/**
 * `scene` is the server's word; `look` also has the edits that it has not confirmed yet.
 * @extends {Events<{look: void, axes: void, status: Status, view: void, slice: void,
 *   keyframes: void}>}
 */
export class Session extends Events {
  /** @type {Status | undefined} */
  status;
  /**
   * In source coordinates. Absent until the server has fitted one to the scene.
   * @type {Camera | undefined}
   */
  camera;
  /** @type {Slice} */
  slice = {};
  /** @type {string | undefined} */
  playing;
  tint = false;
  /** @type {Keyframe[]} */
  keyframes = [];
  /** Of the picture, in CSS pixels. */
  size = { width: 1, height: 1 };
  /** The CSS pixels that panels hide at its left, top, right and bottom. */
  covered = [0, 0, 0, 0];
  /** The number of the newest view. */
  input = 0;

  /** @type {Set<string>} */
  #motions = new Set();
  #viewIsDue = false;
  #viewIsIdle = false;
  #fitFromInput = 0;
  /** @type {number | undefined} */
  #lookUnderWay;
  #lookIsDue = false;

  /**
   * @param {Connection} connection
   * @param {Scene} scene the first
   */
  constructor(connection, scene) {
    super();
    this.connection = connection;
    this.scene = scene;
    this.look = structuredClone(scene.look);
    this.levels = [...scene.levels];
    connection.on("scene", (next) => this.#takeScene(next));
    connection.on("status", (status) => this.#takeStatus(status));
    connection.on("online", () => this.#forgetEdits());
    connection.on("error", ({ request }) => request === "look" && this.#forgetEdits());
  }

  /** The camera in stretched coordinates, where lengths and angles are true. */
  get pose() {
    return this.camera && this.poseOf(this.camera);
  }

  /** @param {Camera} camera */
  poseOf(camera) {
    const pose = stretched(camera, this.scene.stretch);
    return this.scene.flat ? { ...pose, orthographic: true } : pose;
  }

  /** @param {Camera} pose */
  setPose(pose) {
    const orthographic = !this.scene.flat && Boolean(pose.orthographic);
    this.camera = { ...unstretched(pose, this.scene.stretch), orthographic };
    this.viewChanged();
  }

  /** The size of the picture in the screen's own pixels. */
  get pixels() {
    const { width, height } = this.size;
    const ratio = Math.min(devicePixelRatio, LARGEST_SIDE / Math.max(width, height));
    const side = (/** @type {number} */ css) => clamp(Math.round(css * ratio), 1, LARGEST_SIDE);
    return { width: side(width), height: side(height), ratio };
  }

  /** True while the server has yet to hear of a change, or to confirm one. */
  get changing() {
    return this.#viewIsDue || this.#lookUnderWay !== undefined || this.#motions.size > 0;
  }

  get sliced() {
    return this.scene.dimensions.filter(({ displayed }) => !displayed);
  }

  /** @type {(dimension: Dimension) => Cut} */
  cutOf({ name, start, range }) {
    return Object.hasOwn(this.slice, name) ? this.slice[name] : (start ?? range);
  }

  /** @param {Slice} cuts */
  cut(cuts) {
    this.slice = { ...this.slice, ...cuts };
    this.emit("slice");
    this.viewChanged();
  }

  /**
   * Tells the server that more views will follow at once, for as long as any cause lasts.
   * @param {string} cause
   * @param {boolean} moving
   */
  setMoving(cause, moving) {
    if (moving) this.#motions.add(cause);
    else if (this.#motions.delete(cause)) this.viewChanged();
  }

  /**
   * Sends the view once, however many changes the current event makes.
   * @param {boolean} [idle] if this tab's user has done nothing
   */
  viewChanged(idle = false) {
    this.#viewIsIdle = idle && (this.#viewIsIdle || !this.#viewIsDue);
    if (this.#viewIsDue) return;
    this.#viewIsDue = true;
    queueMicrotask(() => {
      this.#viewIsDue = false;
      const { camera, slice, playing, tint } = this;
      const { width, height, ratio } = this.pixels;
      const covered = this.covered.map((css) => Math.round(css * ratio));
      const view = { width, height, covered, camera, slice, playing, tint };
      const manner = { moving: this.#motions.size > 0, idle: this.#viewIsIdle };
      this.connection.send("view", { input: ++this.input, ...view, ...manner });
      this.emit("view");
    });
  }

  /** Call after changing `look` or `levels`. Edits wait for the one before, so none queue up. */
  lookChanged() {
    this.#lookIsDue = true;
    this.#sendLook();
    this.emit("look");
  }

  /**
   * What is at a point of the picture, given in CSS pixels.
   * @type {(x: number, y: number) => Promise<Picked | undefined>}
   */
  async pick(x, y) {
    if (this.status?.paused) return undefined;
    const { width, height, ratio } = this.pixels;
    return this.connection.request("pick", {
      x: clamp(Math.floor(x * ratio), 0, width - 1),
      y: clamp(Math.floor(y * ratio), 0, height - 1),
    });
  }

  #sendLook() {
    if (this.#lookUnderWay !== undefined || !this.#lookIsDue) return;
    const id = this.connection.newId();
    this.#lookIsDue = false;
    if (this.connection.send("look", { id, look: this.look, levels: this.levels })) {
      this.#lookUnderWay = id;
    }
  }

  #forgetEdits() {
    this.#lookUnderWay = undefined;
    this.#lookIsDue = false;
  }

  /** @param {Scene} scene */
  #takeScene(scene) {
    const axesChanged = JSON.stringify(scene.axes) !== JSON.stringify(this.scene.axes);
    this.scene = scene;
    if (scene.id === this.#lookUnderWay) this.#lookUnderWay = undefined;
    this.#sendLook();
    if (this.#lookUnderWay === undefined) {
      this.look = structuredClone(scene.look);
      this.levels = [...scene.levels];
    }
    if (axesChanged) {
      this.camera = undefined;
      this.playing = undefined;
      this.#fitFromInput = this.input + 1;
      this.emit("axes");
    }
    this.viewChanged(scene.id === undefined);
    this.emit("look");
  }

  /** @param {Status} status */
  #takeStatus(status) {
    this.status = status;
    // From here on the camera is the tab's own, so clipping or hiding a layer does not move it.
    if (!this.camera && status.fit && status.input >= Math.max(1, this.#fitFromInput)) {
      this.camera = status.fit;
      this.viewChanged(true);
    }
    this.emit("status", status);
  }
}
