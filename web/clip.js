// The clip box: a range on each coordinate, outlined in the picture while its panel is open.

/** @import { Marks } from "./marks.js" */
/** @import { Session } from "./session.js" */
/** @import { Vector } from "./vector.js" */
import { box, byId, make, textButton } from "./dom.js";
import { Form } from "./form.js";
import { formatNumber } from "./format.js";

const COORDINATES = ["x", "y", "z"];

/** @type {(clip: number[]) => Vector[][]} */
function edgesOf(clip) {
  /** @type {(bits: number) => Vector} */
  const corner = (bits) => [clip[bits & 1 ? 3 : 0], clip[bits & 2 ? 4 : 1], clip[bits & 4 ? 5 : 2]];
  return [0, 1, 2, 3, 4, 5, 6, 7].flatMap((bits) =>
    [1, 2, 4].filter((bit) => !(bits & bit)).map((bit) => [corner(bits), corner(bits | bit)]),
  );
}

/** @type {(session: Session, marks: Marks) => void} */
export function showClipBox(session, marks) {
  const filled = session.scene.layers.filter(({ count, bounds }) => count > 0 && bounds);
  const whole = [0, 1, 2, 3, 4, 5].map((i) =>
    (i < 3 ? Math.min : Math.max)(...filled.map(({ bounds }) => bounds[i])),
  );
  const panel = byId("clip");
  panel.hidden = filled.length === 0;
  if (panel.hidden) return;

  const form = new Form();
  const clip = () => session.look.clip ?? whole;
  /** @param {number[] | undefined} corners */
  function setClip(corners) {
    session.look.clip = corners;
    session.lookChanged();
  }

  const rows = COORDINATES.map((name, axis) => {
    const slider = form.interval(`Clip ${name}`, [whole[axis], whole[axis + 3]], {
      get: () => [clip()[axis], clip()[axis + 3]],
      set: ([low, high]) =>
        setClip(
          clip()
            .with(axis, low)
            .with(axis + 3, high),
        ),
    });
    const [least, most] = ["least", "most"].map((end, side) => {
      const i = axis + 3 * side;
      return form.number(
        `Clip ${name} at ${end}`,
        { get: () => clip()[i], set: (value) => setClip(clip().with(i, value)) },
        (value) => formatNumber(value, 9),
      );
    });
    const label = make("span", { className: "axis-name" }, name);
    return box(`clip-axis axis-${axis}`, label, slider, box("controls", least, most));
  });
  const reset = textButton("Show everything", () => setClip(undefined));
  byId("clip-rows").replaceChildren(...rows, reset);

  form.watch(() => {
    reset.disabled = !session.look.clip;
    panel.classList.toggle("active", Boolean(session.look.clip));
    // The box is in the layers' own coordinates, which the picture may not be in.
    const inPlace =
      session.scene.axes.every((name, axis) => name.toLowerCase() === COORDINATES[axis]) &&
      session.look.layers.every(({ transform }) => !transform);
    const outlined = inPlace && panel.hasAttribute("open");
    marks.set("clip", outlined ? { lines: edgesOf(clip()) } : undefined);
  });
  panel.addEventListener("toggle", () => form.refresh());
  session.on("look", () => form.refresh());
}
