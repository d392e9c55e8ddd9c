// The display panel: the displayed axes, the background and the tint by level.

/** @import { Session } from "./session.js" */
import { byId } from "./dom.js";
import { Form, named, row } from "./form.js";

const ORDINALS = ["First", "Second", "Third"];

/** @type {(form: Form, session: Session, place: number) => HTMLElement} */
function axisMenu(form, session, place) {
  const axes = () => session.look.axes ?? session.scene.axes;
  const names = session.scene.dimensions.map(({ name }) => name);
  /** @type {[string | undefined, string][]} */
  const choices = named(names);
  if (place === 2) choices.push([undefined, "none"]);
  return form.menu(`${ORDINALS[place]} axis`, choices, {
    get: () => axes().at(place),
    set: (name) => {
      // A dimension that is displayed already changes places with this one.
      const spare = axes().at(place) ?? names.find((other) => !axes().includes(other));
      const chosen = axes().map((other) => (other === name ? spare : other));
      chosen[place] = name;
      const kept = chosen.filter((other) => other !== undefined);
      if (kept.length < 2) return;
      session.look.axes = kept;
      session.lookChanged();
    },
  });
}

/** @param {Session} session */
export function showDisplay(session) {
  const form = new Form();
  const background = form.color("Background", {
    get: () => session.look.background ?? "#000000",
    set: (color) => {
      session.look.background = color;
      session.lookChanged();
    },
  });
  byId("display-rows").replaceChildren(
    row("Axes", ...ORDINALS.map((_, place) => axisMenu(form, session, place))),
    row("Background", background),
  );
  byId("layer-options").replaceChildren(
    form.toggle("Tint by level", {
      get: () => session.tint,
      set: (tint) => {
        session.tint = tint;
        session.viewChanged();
      },
    }),
  );
  session.on("look", () => form.refresh());
  addEventListener("hashchange", () => form.refresh());
}
