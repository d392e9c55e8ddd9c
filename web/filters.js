// A layer's attribute filters: the `where` of its look.

/** @import { Binding } from "./form.js" */
/** @import { LayerEditor } from "./layers.js" */
/** @import { Attribute, Cut } from "./protocol.js" */
import { box, iconButton, make } from "./dom.js";
import { Form, named, row } from "./form.js";

/** More labels than this are typed rather than ticked. */
const MOST_CHIPS = 40;
/** The range that leaves nothing out. */
const ALL = ":";

/**
 * An element passes if any item allows it. Ranges are written as on the command line, `A:B`.
 * @typedef {{name: string, items: string[]}} Filter
 */

/** @type {(item: Cut | null) => string} */
const itemText = (item) => (Array.isArray(item) ? item.join(":") : String(item));

/** @type {(editor: LayerEditor) => Filter[]} */
const filtersIn = ({ look }) =>
  [look.where ?? []]
    .flat()
    .flatMap((conditions) => Object.entries(conditions))
    .map(([name, items]) => ({
      name,
      items: (Array.isArray(items) ? items : [items]).map(itemText),
    }));

/** @type {(editor: LayerEditor, filters: Filter[]) => void} */
function store(editor, filters) {
  const where = filters.map(({ name, items }) => ({ [name]: items }));
  editor.edit({ where: where.length > 0 ? where : undefined });
}

/** @type {(form: Form, labels: string[], items: Binding<string[]>) => HTMLElement} */
function chips(form, labels, { get, set }) {
  /** @type {(label: string) => Binding<boolean>} */
  const ticked = (label) => ({
    get: () => get().includes(label),
    set: (on) => {
      const kept = on ? [...get(), label] : get().filter((item) => item !== label);
      if (kept.length > 0) set(kept);
    },
  });
  return box("chips", ...labels.map((label) => form.toggle(label, ticked(label), "chip")));
}

/** @type {(form: Form, attribute: Attribute, items: Binding<string[]>) => HTMLElement[]} */
function controlsFor(form, { name, range, labels }, items) {
  if (labels.length > 0 && labels.length <= MOST_CHIPS) return [chips(form, labels, items)];
  const text = form.text(`${name} values`, {
    get: () => (String(items.get()) === ALL ? "" : items.get().join(", ")),
    set: (typed) => items.set((typed || ALL).split(",").map((item) => item.trim())),
  });
  text.placeholder = labels.length > 0 ? "all" : "all, or such as 2, 6, 10:20";
  text.title = "Values and ranges, such as 2, 6, 10:20";
  if (!range || labels.length > 0) return [text];
  const slider = form.interval(name, range, {
    get: () => {
      const [first, last] = [items.get()[0].split(":")[0], items.get().at(-1)?.split(":").at(-1)];
      return [first ? Number(first) : range[0], last ? Number(last) : range[1]];
    },
    // The range is that of a sample, so a thumb at its end leaves that end open.
    set: (ends) => items.set([ends.map((end, i) => (end === range[i] ? "" : end)).join(":")]),
  });
  return [slider, text];
}

/** @type {(form: Form, editor: LayerEditor, index: number) => HTMLElement} */
function filterCard(form, editor, index) {
  const { name } = filtersIn(editor)[index];
  /** @type {(...replacement: Filter[]) => void} */
  const replace = (...replacement) =>
    store(editor, filtersIn(editor).toSpliced(index, 1, ...replacement));
  const attribute = editor.layer.attributes.find((candidate) => candidate.name === name);
  const controls = controlsFor(form, attribute ?? { name, labels: [] }, {
    get: () => filtersIn(editor)[index].items,
    set: (items) => replace({ name, items }),
  });
  const remove = iconButton("close", `Remove the filter on ${name}`, () => replace());
  return box("filter", box("head", make("span", { className: "name" }, name), remove), ...controls);
}

/** @param {LayerEditor} editor */
export function filtersOf(editor) {
  const attributes = editor.layer.attributes.filter(({ name }) => name !== "rgb");
  const adder = new Form().menu(
    "Add a filter",
    [["", "add…"], ...named(attributes.map((a) => a.name))],
    {
      get: () => "",
      set: (name) => {
        const labels = attributes.find((attribute) => attribute.name === name)?.labels ?? [];
        const items = labels.length > 0 && labels.length <= MOST_CHIPS ? labels : [ALL];
        store(editor, [...filtersIn(editor), { name, items }]);
      },
    },
  );

  const list = box("rows");
  let form = new Form();
  let built = "[]";
  function refresh() {
    const names = filtersIn(editor).map(({ name }) => name);
    if (JSON.stringify(names) !== built) {
      built = JSON.stringify(names);
      form = new Form();
      list.replaceChildren(...names.map((_, index) => filterCard(form, editor, index)));
    }
    form.refresh();
  }
  refresh();
  editor.session.on("look", refresh);
  return box("rows", row("Filter", adder), list);
}
