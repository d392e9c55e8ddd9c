// The axes in the corner. They turn with the picture, and a click on one looks along it.

/** @import { Navigation } from "./navigation.js" */
/** @import { Picture } from "./picture.js" */
/** @import { Session } from "./session.js" */
import { basisOf } from "./camera.js";
import { box, byId, make } from "./dom.js";
import { dot, unit } from "./vector.js";

const ARM_PIXELS = 29;

/** @type {(session: Session, picture: Picture, navigation: Navigation) => void} */
export function showGizmo(session, picture, navigation) {
  const makeEnds = () =>
    session.scene.axes.flatMap((name, axis) =>
      [1, -1].map((sign) => {
        const direction = unit(axis, sign);
        const label = `View from ${sign > 0 ? "+" : "−"}${name}`;
        const className = `end axis-${axis} ${sign > 0 ? "positive" : "negative"}`;
        const button = make("button", { className, title: label, ariaLabel: label });
        button.append(sign > 0 ? [...name][0] : "");
        button.disabled = session.scene.flat;
        button.onclick = () => navigation.lookFrom(direction);
        return { direction, button, arm: box(sign > 0 ? `arm axis-${axis}` : "") };
      }),
    );

  /** @type {ReturnType<makeEnds>} */
  let ends = [];

  function build() {
    ends = makeEnds();
    byId("gizmo").replaceChildren(...ends.flatMap(({ arm, button }) => [arm, button]));
  }

  build();
  session.on("axes", build);
  picture.on("shown", () => {
    if (!picture.pose) return;
    const { right, up, forward } = basisOf(picture.pose);
    for (const { direction, button, arm } of ends) {
      const [x, y] = [dot(direction, right), -dot(direction, up)];
      button.style.transform = `translate(${x * ARM_PIXELS}px, ${y * ARM_PIXELS}px)`;
      button.style.zIndex = String(Math.round(3 - 2 * dot(direction, forward)));
      arm.style.transform = `rotate(${Math.atan2(y, x)}rad) scaleX(${Math.hypot(x, y)})`;
    }
  });
}
