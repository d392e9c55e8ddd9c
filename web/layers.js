// The layers panel: each layer's look, and the level that it shows.

/** @import { Binding } from "./form.js" */
/** @import { LayerLook } from "./protocol.js" */
/** @import { Session } from "./session.js" */
import { box, byId, icon, iconButton, make, setIcon, setText } from "./dom.js";
import { filtersOf } from "./filters.js";
import { Form, named, row } from "./form.js";
import { formatCount, formatNumber } from "./format.js";

/** @type {Record<string, string | undefined>} */
const ELEMENTS = { lines: "segments", mesh: "triangles" };
const FIRST_SOLID_COLOR = "#f0a848";
/** Stand in the menu beside attributes, whatever those are named. */
const OWN = Symbol("own colour");
const SOLID = Symbol("solid colour");

/**
 * A menu for a key that a store can set differently for each of its parts.
 * @type {(form: Form, editor: LayerEditor, label: string, key: "blend" | "colormap", names: string[]) => HTMLElement}
 */
function lookMenu(form, editor, label, key, names) {
  return form.menu(label, [["", "default"], ...named(names)], {
    get: editor.bind(key, "").get,
    set: (name) => editor.edit({ [key]: name || undefined }),
  });
}

/** One layer's part of the session's look. */
export class LayerEditor {
  /**
   * @param {Session} session
   * @param {number} index
   */
  constructor(session, index) {
    this.session = session;
    this.index = index;
  }

  get layer() {
    return this.session.scene.layers[this.index];
  }

  /** What has been asked for. */
  get look() {
    return this.session.look.layers[this.index];
  }

  /** @param {LayerLook} changes an undefined value goes back to its default */
  edit(changes) {
    Object.assign(this.look, changes);
    this.session.lookChanged();
  }

  /**
   * @template {keyof LayerLook} Key
   * @param {Key} key
   * @param {NonNullable<LayerLook[Key]>} fallback if neither the look nor the server says
   * @returns {Binding<NonNullable<LayerLook[Key]>>}
   */
  bind(key, fallback) {
    return {
      get: () => this.look[key] ?? this.layer.shown[key] ?? fallback,
      set: (value) => this.edit({ [key]: value }),
    };
  }
}

/** @type {(form: Form, editor: LayerEditor) => HTMLElement[]} */
function colorRows(form, editor) {
  const { colormaps } = editor.session.scene;
  const attributes = editor.layer.attributes.map(({ name }) => name);
  /** @type {Binding<string | symbol>} */
  const source = {
    get: () =>
      editor.look.color ? SOLID : (editor.look.color_by ?? editor.layer.shown.color_by ?? OWN),
    set: (choice) =>
      editor.edit({
        color: choice === SOLID ? FIRST_SOLID_COLOR : undefined,
        color_by: typeof choice === "string" ? choice : undefined,
        colormap: undefined,
        color_range: undefined,
      }),
  };
  const first = source.get();
  const names = [...new Set([...attributes, ...(typeof first === "string" ? [first] : [])])];
  /** @type {[string | symbol, string][]} */
  const sources = [[OWN, "default"], ...named(names), [SOLID, "solid colour"]];
  const solid = form.color("Solid colour", editor.bind("color", FIRST_SOLID_COLOR));

  const mapped = () => typeof source.get() === "string" && source.get() !== "rgb";
  const colormap = editor.bind("colormap", "");
  const inBands = () => ["classes", "labels"].includes(colormap.get());
  const ramp = box("ramp");
  form.watch(() => {
    const colors = colormaps[colormap.get()] ?? [];
    const bands = colors.map((color, i) => `${color} 0 ${(100 * (i + 1)) / colors.length}%`);
    const stops = inBands() ? bands : colors;
    ramp.hidden = colors.length === 0;
    ramp.style.backgroundImage = `linear-gradient(to right, ${stops})`;
  });

  const range = editor.bind("color_range", [0, 1]);
  const isKnown = () => editor.look.color_range ?? editor.layer.shown.color_range;
  const ends = ["from", "to"].map((end, i) =>
    form.number(
      `Colour range ${end}`,
      {
        get: () => range.get()[i],
        set: (value) => range.set(i === 0 ? [value, range.get()[1]] : [range.get()[0], value]),
      },
      (value) => (isKnown() ? formatNumber(value) : ""),
    ),
  );
  for (const end of ends) end.placeholder = "auto";
  const reset = iconButton("reset", "Automatic range", () =>
    editor.edit({ color_range: undefined }),
  );
  form.watch(() => reset.toggleAttribute("disabled", !editor.look.color_range));

  const maps = lookMenu(form, editor, "Colormap", "colormap", Object.keys(colormaps));
  return [
    row(
      "Colour",
      form.menu("Colour by", sources, source),
      form.when(() => source.get() === SOLID, solid),
    ),
    form.when(mapped, row("Colormap", maps, ramp)),
    form.when(() => mapped() && !inBands(), row("Range", ...ends, reset)),
  ];
}

/** @type {(form: Form, editor: LayerEditor, label: string, key: "point_size" | "line_width") => HTMLElement} */
function sizeRow(form, editor, label, key) {
  const pixels = () => Number(editor.look[key]) || 0;
  return row(
    label,
    form.slider(label, [0, 20, 0.5], {
      get: pixels,
      set: (size) => editor.edit({ [key]: size || undefined }),
    }),
    form.readout(() => (pixels() ? `${pixels()} px` : "auto")),
  );
}

/** @type {(form: Form, editor: LayerEditor) => HTMLElement[]} */
function surfaceRows(form, editor) {
  const { kind } = editor.layer;
  const opacity = editor.bind("opacity", 1);
  const blend = editor.bind("blend", "");
  const exposure = editor.bind("exposure", 1);
  const stops = form.slider("Exposure", [-5, 5, 0.25], {
    get: () => Math.log2(exposure.get()),
    set: (stop) => exposure.set(2 ** stop),
  });
  return [
    row(
      "Opacity",
      form.slider("Opacity", [0, 1, 0.01], opacity),
      form.readout(() => `${Math.round(100 * opacity.get())}%`),
    ),
    ...(["points", "elements"].includes(kind)
      ? [sizeRow(form, editor, "Point size", "point_size")]
      : []),
    ...(["lines", "elements"].includes(kind)
      ? [sizeRow(form, editor, "Line width", "line_width")]
      : []),
    row("Blend", lookMenu(form, editor, "Blend", "blend", editor.session.scene.blends)),
    form.when(
      () => ["additive", "luminous", ""].includes(blend.get()),
      row(
        "Exposure",
        stops,
        form.readout(() => `×${formatNumber(exposure.get(), 2)}`),
      ),
    ),
  ];
}

/** @type {(form: Form, editor: LayerEditor) => HTMLElement} */
function levelRow(form, { session, index, layer }) {
  /** @type {[number | null, string][]} */
  const locks = Array.from({ length: layer.levels }, (_, i) => [i + 1, String(i + 1)]);
  const menu = form.menu("Level", [[null, "auto"], ...locks], {
    get: () => session.levels[index] && Math.min(session.levels[index], layer.levels),
    set: (level) => {
      session.levels[index] = level;
      session.lookChanged();
    },
  });
  return form.when(() => layer.levels > 1, row("Level", menu));
}

/** @type {(form: Form, editor: LayerEditor) => HTMLElement} */
function layerCard(form, editor) {
  const { session, index, layer } = editor;
  const visible = editor.bind("visible", true);
  const eye = iconButton("eye", "Visible", () => visible.set(!visible.get()));
  const level = make("span", { className: "level" });
  session.on("status", ({ layers }) => setText(level, layers[index]?.readout ?? ""));

  const count = `${formatCount(layer.count)} ${ELEMENTS[layer.kind] ?? layer.kind}`;
  const heading = box(
    "heading",
    make("span", { className: "name", title: layer.name }, layer.name),
    box("facts", make("span", {}, count), level),
  );
  const body = box(
    "rows",
    ...colorRows(form, editor),
    ...surfaceRows(form, editor),
    levelRow(form, editor),
    filtersOf(editor),
  );
  const details = make("details", {}, make("summary", {}, heading, icon("chevron")), body);
  details.open = session.scene.layers.length === 1;
  const card = make("section", { className: "layer", ariaLabel: layer.name }, eye, details);
  form.watch(() => {
    eye.ariaPressed = String(visible.get());
    setIcon(eye, visible.get() ? "eye" : "eye-off");
    card.classList.toggle("off", !visible.get());
  });
  return card;
}

/** @param {Session} session */
export function showLayers(session) {
  const form = new Form();
  const cards = session.scene.layers.map((_, i) => layerCard(form, new LayerEditor(session, i)));
  byId("layer-list").replaceChildren(...cards);
  session.on("look", () => form.refresh());
}
