// Tells the session what the panels hide of the picture, so that fitting keeps the scene clear.

/** @import { Session } from "./session.js" */
import { byId } from "./dom.js";

/** @param {Session} session */
export function followPanels(session) {
  const panels = ["sidebar", "tools", "dock"].map(byId);

  function measure() {
    const [sidebar, tools, dock] = panels.map((panel) => panel.getBoundingClientRect());
    const covered = [
      // On a phone it is a sheet, which is put away to see anything.
      sidebar.right < innerWidth / 2 ? sidebar.right : 0,
      0,
      tools.width > 0 ? innerWidth - tools.left : 0,
      dock.height > 0 ? innerHeight - dock.top : 0,
    ].map((side) => Math.max(0, side));
    if (covered.every((side, i) => side === session.covered[i])) return;
    session.covered = covered;
    session.viewChanged(true);
  }

  const observer = new ResizeObserver(measure);
  for (const panel of [...panels, byId("panels")]) observer.observe(panel);
  // The observer would come too late for the view that asks for a fit.
  session.on("axes", measure);
  measure();
}
