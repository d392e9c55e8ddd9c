// The WebSocket: it reconnects by itself, and pairs answers with their requests.

/** @import { Frame, Made, Opening, Picked, Previewed, Problem, Progress, Scene, Status } from "./protocol.js" */
import { Events } from "./events.js";

const FIRST_RETRY_MS = 200;
const LONGEST_RETRY_MS = 2000;
const HEADER_BYTES = 16;

/** @typedef {{pick: Picked, preview: Previewed, screenshot: Made, film: Made, save: Made}} Answers */

/** @type {(data: ArrayBuffer) => Frame} */
function readFrame(data) {
  const header = new DataView(data);
  const type = header.getUint8(12) === 1 ? "image/png" : "image/jpeg";
  return {
    number: header.getUint32(0, true),
    input: header.getUint32(4, true),
    final: header.getUint8(13) === 1,
    held: header.getUint8(13) === 2,
    picture: new Blob([new Uint8Array(data, HEADER_BYTES)], { type }),
  };
}

/**
 * @extends {Events<{online: boolean, frame: Frame, opening: Opening, scene: Scene, status: Status,
 *   progress: Progress, warning: Problem, error: Problem}>}
 */
export class Connection extends Events {
  /** @type {WebSocket | undefined} */
  #socket;
  #retryMs = FIRST_RETRY_MS;
  #lastId = 0;
  /** @type {Map<number | undefined, (answer: unknown) => void>} */
  #waiting = new Map();

  open() {
    const address = new URL("socket", location.href);
    address.protocol = address.protocol.replace("http", "ws");
    const socket = new WebSocket(address);
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      this.#retryMs = FIRST_RETRY_MS;
      this.emit("online", true);
    };
    socket.onmessage = ({ data }) => this.#receive(data);
    socket.onclose = () => {
      for (const id of this.#waiting.keys()) this.#answer(id, undefined);
      this.emit("online", false);
      setTimeout(() => this.open(), this.#retryMs);
      this.#retryMs = Math.min(2 * this.#retryMs, LONGEST_RETRY_MS);
    };
    this.#socket = socket;
  }

  newId() {
    return ++this.#lastId;
  }

  /**
   * @param {string} type
   * @param {object} [keys]
   * @returns {boolean} false if there is no connection
   */
  send(type, keys) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return false;
    this.#socket.send(JSON.stringify({ type, ...keys }));
    return true;
  }

  /**
   * Gives no answer after a refusal or a lost connection. Those are events, so that they are
   * reported in one place.
   * @template {keyof Answers} Type
   * @param {Type} type
   * @param {object} keys
   * @returns {Promise<Answers[Type] | undefined>}
   */
  request(type, keys, id = this.newId()) {
    return new Promise((resolve) => {
      this.#waiting.set(id, /** @type {(answer: unknown) => void} */ (resolve));
      if (!this.send(type, { ...keys, id })) this.#answer(id, undefined);
    });
  }

  /** @param {string | ArrayBuffer} data */
  #receive(data) {
    if (typeof data !== "string") {
      this.emit("frame", readFrame(data));
      return;
    }
    const message = JSON.parse(data);
    if (["picked", "previewed", "done", "cancelled"].includes(message.type)) {
      this.#answer(message.id, message);
      return;
    }
    if (message.type === "error") this.#answer(message.id, undefined);
    this.emit(message.type, message);
  }

  /**
   * @param {number | undefined} id
   * @param {unknown} answer
   */
  #answer(id, answer) {
    this.#waiting.get(id)?.(answer);
    this.#waiting.delete(id);
  }
}
