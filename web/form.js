// Labelled controls that each show a value and change it.

import { box, make } from "./dom.js";
import { roundWithin } from "./format.js";

const SPAN_STOPS = 1000;

/**
 * @template Value
 * @typedef {{get: () => Value, set: (value: Value) => void}} Binding
 */

/**
 * Binds one key of an object.
 * @type {<Holder, Key extends keyof Holder>(holder: Holder, key: Key) => Binding<Holder[Key]>}
 */
export const keyOf = (holder, key) => ({
  get: () => holder[key],
  set: (value) => {
    holder[key] = value;
  },
});

/** @type {(label: string, ...controls: Node[]) => HTMLElement} */
export const row = (label, ...controls) =>
  box("row", make("span", { className: "label" }, label), box("controls", ...controls));

/** @type {(values: string[]) => [string, string][]} */
export const named = (values) => values.map((value) => [value, value]);

/** Makes controls, and brings them all up to date on `refresh`. */
export class Form {
  /** @type {(() => void)[]} */
  #updates = [];

  refresh() {
    for (const update of this.#updates) update();
  }

  /** @param {() => void} update called now, and on each `refresh` */
  watch(update) {
    this.#updates.push(update);
    update();
  }

  /** @type {(condition: () => unknown, element: HTMLElement) => HTMLElement} */
  when(condition, element) {
    this.watch(() => element.toggleAttribute("hidden", !condition()));
    return element;
  }

  /** @type {(text: () => string) => HTMLElement} */
  readout(text) {
    const element = make("span", { className: "readout" });
    this.watch(() => element.replaceChildren(text()));
    return element;
  }

  /**
   * @template Value
   * @param {string} label
   * @param {[Value, string][]} choices each with its text
   * @param {Binding<Value>} binding
   */
  menu(label, choices, { get, set }) {
    const menu = make("select", { ariaLabel: label });
    for (const [, text] of choices) menu.append(make("option", {}, text));
    menu.onchange = () => this.#change(() => set(choices[menu.selectedIndex][0]));
    this.watch(() => {
      const chosen = get();
      const index = choices.findIndex(([value]) => value === chosen);
      // Setting it at all would move the highlight of a menu that is open.
      if (menu.selectedIndex !== index) menu.selectedIndex = index;
    });
    return menu;
  }

  /** @type {(label: string, binding: Binding<boolean>, className?: string) => HTMLElement} */
  toggle(label, { get, set }, className = "switch") {
    const input = make("input", { type: "checkbox" });
    input.onchange = () => this.#change(() => set(input.checked));
    this.watch(() => {
      input.checked = get();
    });
    return make("label", { className }, make("span", {}, label), input);
  }

  /** @type {(label: string, binding: Binding<string>) => HTMLElement} */
  color(label, { get, set }) {
    const input = make("input", { type: "color", ariaLabel: label });
    input.oninput = () => this.#change(() => set(input.value));
    this.watch(() => {
      input.value = get();
    });
    return input;
  }

  /**
   * @param {string} label
   * @param {[number, number, number]} scale the least, the most and the step
   * @param {Binding<number>} binding
   */
  slider(label, [min, max, step], { get, set }) {
    const limits = { min: String(min), max: String(max), step: String(step) };
    const input = make("input", { type: "range", ariaLabel: label, ...limits });
    input.oninput = () => this.#change(() => set(input.valueAsNumber));
    this.watch(() => {
      input.value = String(get());
      input.style.setProperty("--to", String((input.valueAsNumber - min) / (max - min || 1)));
    });
    return input;
  }

  /**
   * A slider with two thumbs, which cannot cross.
   * @param {string} label
   * @param {[number, number, number]} scale the least, the most and the step
   * @param {Binding<[number, number]>} binding
   */
  span(label, scale, { get, set }) {
    const from = this.slider(`${label} from`, scale, {
      get: () => get()[0],
      set: (low) => set([Math.min(low, get()[1]), get()[1]]),
    });
    const to = this.slider(`${label} to`, scale, {
      get: () => get()[1],
      set: (high) => set([get()[0], Math.max(high, get()[0])]),
    });
    const element = box("span", from, to);
    this.watch(() => {
      const [low, high] = [from, to].map((thumb) => thumb.style.getPropertyValue("--to"));
      element.style.setProperty("--from", low);
      element.style.setProperty("--to", high);
      element.classList.toggle("high", Number(low) > 0.5);
    });
    return element;
  }

  /**
   * The same over any range, in round numbers. Its ends are exact, so that they leave nothing out.
   * @type {(label: string, range: [number, number], binding: Binding<[number, number]>) => HTMLElement}
   */
  interval(label, [low, high], { get, set }) {
    const width = high - low;
    /** @type {(value: number) => number} */
    const stopOf = (value) => Math.round(((value - low) / (width || 1)) * SPAN_STOPS);
    /** @type {(stop: number, now: number) => number} */
    const valueAt = (stop, now) => {
      if (stop === stopOf(now)) return now;
      if (stop % SPAN_STOPS === 0) return stop === 0 ? low : high;
      return roundWithin(low + (stop / SPAN_STOPS) * width, width);
    };
    return this.span(label, [0, SPAN_STOPS, 1], {
      get: () => [stopOf(get()[0]), stopOf(get()[1])],
      set: ([from, to]) => set([valueAt(from, get()[0]), valueAt(to, get()[1])]),
    });
  }

  /**
   * Takes effect on Enter or on leaving it. What is being typed is never overwritten.
   * @type {(label: string, binding: Binding<string>) => HTMLInputElement}
   */
  text(label, { get, set }) {
    const input = make("input", { type: "text", ariaLabel: label, spellcheck: false });
    let typing = false;
    input.oninput = () => {
      typing = true;
    };
    input.onblur = () => {
      typing = false;
    };
    input.onchange = () => {
      typing = false;
      this.#change(() => set(input.value.trim()));
    };
    this.watch(() => {
      if (typing || input.value === get()) return;
      // One who is about to type over the whole text still does.
      const selected = input.selectionStart === 0 && input.selectionEnd === input.value.length;
      input.value = get();
      if (selected && document.activeElement === input) input.select();
    });
    return input;
  }

  /**
   * What is not a number is put back as it was.
   * @type {(label: string, binding: Binding<number>, show?: (value: number) => string) => HTMLInputElement}
   */
  number(label, { get, set }, show = String) {
    return this.text(label, {
      get: () => show(get()),
      set: (text) => text !== "" && Number.isFinite(Number(text)) && set(Number(text)),
    });
  }

  /** @param {() => void} change */
  #change(change) {
    change();
    this.refresh();
  }
}
