/**
 * Calls listeners by the name of an event.
 * @template Payloads what each event carries
 */
export class Events {
  /** @type {Map<keyof Payloads, ((payload: never) => void)[]>} */
  #listeners = new Map();

  /**
   * @template {keyof Payloads} Name
   * @param {Name} name
   * @param {(payload: Payloads[Name]) => void} listener
   */
  on(name, listener) {
    this.#listeners.set(name, [...(this.#listeners.get(name) ?? []), listener]);
  }

  /**
   * @template {keyof Payloads} Name
   * @param {Name} name
   * @param {Payloads[Name]} [payload]
   */
  emit(name, payload) {
    for (const listener of this.#listeners.get(name) ?? []) {
      listener(/** @type {never} */ (payload));
    }
  }
}
