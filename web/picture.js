// Shows the server's frames on the canvas, and keeps the view as large as the window.

/** @import { Camera, Frame } from "./protocol.js" */
/** @import { Session } from "./session.js" */
import { Events } from "./events.js";

/**
 * The canvas is `aria-busy` until it shows the last frame of the newest view, and has the number of
 * the view that it shows as `data-input`.
 * @extends {Events<{shown: void}>}
 */
export class Picture extends Events {
  /**
   * The camera of the frame on show, which marks drawn over it must go by.
   * @type {Camera | undefined}
   */
  pose;
  /** The number of the view on show. */
  input = 0;
  /** That of the newest one that has been shown with its own slices, and not the last step's. */
  arrived = 0;

  #canvas;
  #session;
  #context;
  #final = false;
  #received = 0;
  #shown = 0;
  /** @type {Map<number, Camera | undefined>} */
  #poses = new Map();

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Session} session
   */
  constructor(canvas, session) {
    super();
    this.#canvas = canvas;
    this.#session = session;
    this.#context = canvas.getContext("bitmaprenderer", { alpha: false });
    session.connection.on("frame", (frame) => this.#show(frame));
    session.on("look", () => this.#markBusy());
    session.on("view", () => {
      this.#poses.set(session.input, session.pose);
      this.#markBusy();
    });
    addEventListener("resize", () => this.#resize());
    // A Luxar store holds the slice of the tab that spoke last.
    addEventListener("focus", () => session.viewChanged());
    this.#followDensity();
  }

  #resize() {
    this.#session.size = { width: innerWidth || 1, height: innerHeight || 1 };
    this.#session.viewChanged();
  }

  /** A window that moves to another screen can change density and keep its size. */
  #followDensity() {
    this.#resize();
    const density = matchMedia(`(resolution: ${devicePixelRatio}dppx)`);
    density.addEventListener("change", () => this.#followDensity(), { once: true });
  }

  /** @param {Frame} frame */
  async #show(frame) {
    const order = ++this.#received;
    try {
      const bitmap = await createImageBitmap(frame.picture, { colorSpaceConversion: "none" });
      if (order < this.#shown) {
        bitmap.close(); // a later frame was quicker to decode
        return;
      }
      this.#shown = order;
      this.#context?.transferFromImageBitmap(bitmap);
    } finally {
      this.#session.connection.send("ack", { frame: frame.number });
    }
    this.input = frame.input;
    if (!frame.held) this.arrived = frame.input;
    this.#final = frame.final;
    this.pose = this.#poses.get(frame.input) ?? this.#session.pose;
    for (const input of this.#poses.keys()) if (input < frame.input) this.#poses.delete(input);
    this.#canvas.dataset.input = String(frame.input);
    this.#markBusy();
    this.emit("shown");
  }

  #markBusy() {
    const { input, changing } = this.#session;
    this.#canvas.setAttribute("aria-busy", String(changing || !this.#final || this.input < input));
  }
}
