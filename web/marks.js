// Points, lines and labels that are drawn over the picture, and move with it.

/** @import { Picture } from "./picture.js" */
/** @import { Camera } from "./protocol.js" */
/** @import { Session } from "./session.js" */
/** @import { Vector } from "./vector.js" */
import { depthOf, distanceOf, project } from "./camera.js";
import { byId, shape } from "./dom.js";
import { mix, multiply } from "./vector.js";

/**
 * In source coordinates. The label goes half way along the first line.
 * @typedef {{points?: Vector[], lines?: Vector[][], label?: string}} Figure
 */

/**
 * The part of a line that is in front of the eye.
 * @type {(pose: Camera, line: Vector[]) => Vector[]}
 */
function inFront(pose, [a, b]) {
  const near = 1e-3 * distanceOf(pose);
  const [first, last] = [depthOf(pose, a), depthOf(pose, b)];
  if (pose.orthographic || (first >= near && last >= near)) return [a, b];
  if (first < near && last < near) return [];
  return [first < near ? b : a, mix(a, b, (near - first) / (last - first))];
}

export class Marks {
  /** @type {Map<string, Figure>} */
  #figures = new Map();
  #session;
  #picture;

  /**
   * @param {Session} session
   * @param {Picture} picture
   */
  constructor(session, picture) {
    this.#session = session;
    this.#picture = picture;
    picture.on("shown", () => this.#figures.size > 0 && this.#draw());
  }

  /**
   * @param {string} name also its class in the style sheet
   * @param {Figure | undefined} figure
   */
  set(name, figure) {
    if (figure) this.#figures.set(name, figure);
    else this.#figures.delete(name);
    this.#draw();
  }

  #draw() {
    const { pose } = this.#picture;
    if (!pose) return;
    const groups = [...this.#figures].map(([name, figure]) =>
      shape("g", { class: name }, ...this.#shapesOf(pose, figure)),
    );
    byId("marks").replaceChildren(...groups);
  }

  /** @type {(pose: Camera, figure: Figure) => Element[]} */
  #shapesOf(pose, { points = [], lines = [], label }) {
    const { size, scene } = this.#session;
    /** @type {(points: Vector[]) => Vector[]} */
    const stretched = (points) => points.map((point) => multiply(point, scene.stretch));
    /** @type {(points: Vector[]) => [number, number][]} */
    const pixels = (points) => points.map((p) => project(pose, size, p)).filter((p) => !!p);
    const drawn = lines
      .map((line) => pixels(inFront(pose, stretched(line))))
      .filter((ends) => ends.length === 2);
    const d = drawn.map(([a, b]) => `M${a}L${b}`).join("");
    const shapes = [shape("path", { class: "halo", d }), shape("path", { d })];
    for (const [cx, cy] of pixels(stretched(points)))
      shapes.push(shape("circle", { cx, cy, r: 5 }));
    if (label && drawn.length > 0) {
      const [[x0, y0], [x1, y1]] = drawn[0];
      shapes.push(shape("text", { x: (x0 + x1) / 2, y: (y0 + y1) / 2 - 12 }, label));
    }
    return shapes;
  }
}
