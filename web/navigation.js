// The moves that mouse, touch, keys and buttons ask for, applied to the session's camera.

/** @import { Camera } from "./protocol.js" */
/** @import { Session } from "./session.js" */
/** @import { Vector } from "./vector.js" */
import * as camera from "./camera.js";
import * as v from "./vector.js";

const GLIDE_MS = 380;
/** A drag over the picture's height turns by this many radians. */
const ORBIT_TURN = 1.2 * Math.PI;
const LOOK_TURN = 0.45 * Math.PI;
/** The nearest and the farthest that the target may be, over the scene's diagonal. */
const NEAREST = 1e-7;
const FARTHEST = 200;

export class Navigation {
  /** Drags turn the head, rather than the scene. */
  flying = false;
  /**
   * What was under the pointer when the gesture began.
   * @type {Vector | undefined}
   */
  pivot;

  #session;
  #gesture = 0;
  #glide = 0;
  /** @type {Camera | undefined} */
  #destination;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    session.on("axes", () => this.stop());
  }

  /**
   * Begins a gesture at a pixel. It need not wait: moves go by the target until the answer comes.
   * @param {number} x
   * @param {number} y
   */
  async grab(x, y) {
    this.stop();
    const gesture = this.#gesture;
    const session = this.#session;
    const picked = await session.pick(x, y);
    if (gesture !== this.#gesture || !picked?.position || session.scene.flat) return picked;
    this.pivot = v.multiply(picked.position, session.scene.stretch);
    return picked;
  }

  /** Ends any glide or gesture. */
  stop() {
    cancelAnimationFrame(this.#glide);
    this.#session.setMoving("glide", false);
    this.#destination = undefined;
    this.#gesture += 1;
    this.pivot = undefined;
  }

  /** @type {(dx: number, dy: number) => void} */
  turn(dx, dy) {
    const { scene, size } = this.#session;
    if (scene.flat) {
      this.pan(dx, dy);
      return;
    }
    const perPixel = (this.flying ? LOOK_TURN : ORBIT_TURN) / size.height;
    this.#move((pose) => {
      const pivot = this.flying ? pose.position : (this.pivot ?? pose.target);
      return camera.orbited(pose, pivot, -dx * perPixel, dy * perPixel);
    });
  }

  /** @type {(dx: number, dy: number) => void} */
  pan(dx, dy) {
    this.#move((pose) => camera.panned(pose, this.#session.size, dx, dy));
  }

  /** @type {(x: number, y: number, factor: number) => void} */
  zoom(x, y, factor) {
    const { bounds, stretch } = this.#session.scene;
    const diagonal = Math.hypot(...stretch.map((s, i) => s * (bounds[i + 3] - bounds[i]))) || 1;
    this.#move((pose) => {
      const share = camera.distanceOf(pose) / diagonal;
      // Nearer than this, doubles could no longer tell the eye from the target.
      const nearest = Math.max(NEAREST, (1e-10 * v.length(pose.target)) / diagonal);
      const kept = v.clamp(factor, Math.min(1, nearest / share), Math.max(1, FARTHEST / share));
      return camera.zoomed(pose, this.#session.size, x, y, kept);
    });
  }

  /**
   * Moves eye and target alike, by shares of the distance between them.
   * @type {(across: number, upward: number, ahead: number) => void}
   */
  fly(across, upward, ahead) {
    const { scene, size } = this.#session;
    if (scene.flat) {
      this.pan(-across * size.height, (upward + ahead) * size.height);
      return;
    }
    this.#move((pose) => {
      const { right, forward } = camera.basisOf(pose);
      const level = v.add(v.scale(right, across), v.scale(forward, ahead));
      const way = v.add(level, v.scale(pose.up, upward));
      return camera.shifted(pose, v.scale(way, camera.distanceOf(pose)));
    });
  }

  /** @type {(x: number, y: number) => Promise<void>} */
  async focus(x, y) {
    const { position } = (await this.#session.pick(x, y)) ?? {};
    if (!position) return;
    const point = v.multiply(position, this.#session.scene.stretch);
    this.#glideBy((pose) => {
      const seated = camera.targetingDepthOf(pose, point);
      const back = v.subtract(seated.position, seated.target);
      return { ...pose, target: point, position: v.add(point, v.scale(back, 0.5)) };
    });
  }

  fit() {
    const fit = this.#session.status?.fit;
    if (fit) this.#glideBy(({ orthographic }) => ({ ...this.#session.poseOf(fit), orthographic }));
  }

  /** @param {Vector} direction */
  lookFrom(direction) {
    const { flat, up } = this.#session.scene;
    if (!flat) this.#glideBy((pose) => camera.seenFrom({ ...pose, up }, direction));
  }

  /** @param {Camera} destination in source coordinates */
  goTo(destination) {
    this.#glideBy(() => this.#session.poseOf(destination));
  }

  toggleOrthographic() {
    this.flying = false;
    this.#jump((pose) => ({ ...pose, orthographic: !pose.orthographic }));
  }

  toggleFlying() {
    this.flying = !this.flying && !this.#session.scene.flat;
    this.#jump((pose) => ({ ...pose, orthographic: false }));
  }

  /** @param {(pose: Camera) => Camera} change */
  #move(change) {
    const { pose } = this.#session;
    if (!pose) return;
    this.#session.setPose(change(this.pivot ? camera.targetingDepthOf(pose, this.pivot) : pose));
  }

  /** @param {(pose: Camera) => Camera} change of where the camera is, or is gliding to */
  #jump(change) {
    const pose = this.#destination ?? this.#session.pose;
    this.stop();
    if (pose) this.#session.setPose(change(pose));
  }

  /** @param {(pose: Camera) => Camera} change of where the camera is, or is gliding to */
  #glideBy(change) {
    const from = this.#session.pose;
    if (!from || matchMedia("(prefers-reduced-motion: reduce)").matches) {
      this.#jump(change);
      return;
    }
    const to = change(this.#destination ?? from);
    this.stop();
    this.#destination = to;
    this.#session.setMoving("glide", true);
    const start = performance.now();
    const step = () => {
      const share = Math.min(1, (performance.now() - start) / GLIDE_MS);
      this.#session.setPose(camera.between(from, to, 1 - (1 - share) ** 3));
      if (share < 1) this.#glide = requestAnimationFrame(step);
      else this.stop();
    };
    this.#glide = requestAnimationFrame(step);
  }
}
