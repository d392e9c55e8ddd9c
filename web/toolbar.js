// The buttons that switch the camera's mode and show or hide panels.

/** @import { Navigation } from "./navigation.js" */
/** @import { Session } from "./session.js" */
import { byId } from "./dom.js";

/** As in layout.css. */
const NARROW = "(max-width: 760px)";

/** @type {(button: Element) => HTMLElement} */
const panelOf = (button) => byId(button.getAttribute("aria-controls") ?? "");

/** @type {(button: Element, shown: boolean) => void} */
function showPanel(button, shown) {
  panelOf(button).hidden = !shown;
  button.ariaExpanded = String(shown);
}

/** @type {(session: Session, navigation: Navigation) => void} */
export function showToolbar(session, navigation) {
  const openers = [...document.querySelectorAll("button[aria-controls]")];
  for (const button of openers) {
    button.addEventListener("click", () => {
      const shown = panelOf(button).hidden === true;
      // A phone has room for one at a time.
      if (matchMedia(NARROW).matches) for (const other of openers) showPanel(other, false);
      showPanel(button, shown);
    });
  }
  showPanel(byId("show-sidebar"), !matchMedia(NARROW).matches);

  const help = /** @type {HTMLDialogElement} */ (byId("help"));
  byId("show-help").onclick = () => help.showModal();
  byId("help-close").onclick = () => help.close();
  help.onclick = (event) => event.target === help && help.close();

  byId("fit").onclick = () => navigation.fit();
  byId("fly").onclick = () => navigation.toggleFlying();
  byId("orthographic").onclick = () => navigation.toggleOrthographic();
  /** @type {(id: string, pressed: boolean) => void} */
  const showMode = (id, pressed) => {
    if (byId(id).ariaPressed !== String(pressed)) byId(id).ariaPressed = String(pressed);
    byId(id).toggleAttribute("disabled", session.scene.flat);
  };
  session.on("view", () => {
    showMode("fly", navigation.flying);
    showMode("orthographic", Boolean(session.pose?.orthographic));
  });
}
