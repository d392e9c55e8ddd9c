// Makes and finds elements. Strings only ever become text, never markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {(Node | string)[]} children
 */
export function make(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

/** @type {(className: string, ...children: (Node | string)[]) => HTMLElement} */
export const box = (className, ...children) => make("div", { className }, ...children);

/** @type {(element: Element, attributes: Record<string, string | number>) => void} */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
export function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  setAttributes(element, attributes);
  element.append(...children);
  return element;
}

/** @param {string} name of a symbol in index.html */
export const icon = (name) =>
  shape("svg", { class: "icon", "aria-hidden": "true" }, shape("use", { href: `#i-${name}` }));

/** @type {(button: Element, name: string) => void} */
export const setIcon = (button, name) =>
  button.querySelector("use")?.setAttribute("href", `#i-${name}`);

/** @type {(name: string, label: string, onclick: () => void) => HTMLButtonElement} */
export const iconButton = (name, label, onclick) =>
  make("button", { className: "tool", title: label, ariaLabel: label, onclick }, icon(name));

/** @type {(label: string, onclick: () => void, className?: string) => HTMLButtonElement} */
export const textButton = (label, onclick, className = "") =>
  make("button", { className: `button ${className}`, onclick }, label);

/** @type {(id: string) => HTMLElement} */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`index.html has no #${id}`);
  return element;
}

/**
 * Leaves the element alone if it says so already, which spares a layout on every frame.
 * @type {(element: Element, text: string) => void}
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @type {(bar: HTMLElement, done: number, total: number) => void} */
export function setProgress(bar, done, total) {
  if (total > 0) setAttributes(bar, { value: done, max: total });
  else bar.removeAttribute("value");
}
