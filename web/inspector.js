// What a click finds: an element's coordinates and attributes, or the distance between two.

/** @import { Marks } from "./marks.js" */
/** @import { Picked } from "./protocol.js" */
/** @import { Session } from "./session.js" */
/** @import { Vector } from "./vector.js" */
import { byId, make, setText } from "./dom.js";
import { formatQuantity } from "./format.js";
import { length, multiply, subtract } from "./vector.js";

export class Inspector {
  #session;
  #marks;
  #measuring = false;
  /** @type {Vector[]} */
  #ends = [];

  /**
   * @param {Session} session
   * @param {Marks} marks
   */
  constructor(session, marks) {
    this.#session = session;
    this.#marks = marks;
    session.on("axes", () => this.close());
    session.on("slice", () => !this.#measuring && !byId("inspector").hidden && this.close());
    byId("inspector-close").onclick = () => this.close();
    byId("measure").onclick = () => (this.#measuring ? this.close() : this.#reset(true));
  }

  close() {
    this.#reset(false);
  }

  /** @param {Picked} picked */
  take({ layer = 0, position, exact, values = [] }) {
    if (this.#measuring) {
      if (position) this.#ends = [...(this.#ends.length === 1 ? this.#ends : []), position];
      this.#showDistance();
    } else if (position) {
      const note = exact ? "" : "Only the position is known here.";
      this.#show(this.#session.scene.layers[layer].name, values, note);
      this.#marks.set("picked", { points: [position] });
    } else {
      this.close();
    }
  }

  /** @param {boolean} measuring */
  #reset(measuring) {
    this.#measuring = measuring;
    this.#ends = [];
    this.#marks.set("picked", undefined);
    byId("inspector").hidden = true;
    byId("measure").ariaPressed = String(measuring);
    byId("picture").classList.toggle("measuring", measuring);
    if (measuring) this.#showDistance();
  }

  #showDistance() {
    const points = this.#ends;
    if (points.length < 2) {
      this.#show("Measure", [], `Click the ${points.length === 0 ? "first" : "second"} point.`);
      this.#marks.set("picked", { points });
      return;
    }
    const { axes, stretch, unit } = this.#session.scene;
    const offset = multiply(subtract(points[1], points[0]), stretch);
    offset.fill(0, axes.length);
    const label = formatQuantity(length(offset), unit, 5);
    const parts = axes.map((name, i) => [`Δ${name}`, formatQuantity(offset[i], unit, 5)]);
    this.#show("Measure", [["Distance", label], ...parts], "");
    this.#marks.set("picked", { points, lines: [points], label });
  }

  /** @type {(title: string, values: string[][], note: string) => void} */
  #show(title, values, note) {
    setText(byId("inspector-title"), title);
    setText(byId("inspector-note"), note);
    byId("inspector-values").replaceChildren(
      ...values.flatMap(([name, text]) => [
        make("dt", { title: name }, name),
        make("dd", {}, text),
      ]),
    );
    byId("inspector").hidden = false;
  }
}
