// Connects, and puts the page together once there is a scene.

/** @import { Scene } from "./protocol.js" */
import { keepInAddress } from "./address.js";
import { Capture } from "./capture.js";
import { showClipBox } from "./clip.js";
import { Connection } from "./connection.js";
import { followPanels } from "./covered.js";
import { Dimensions } from "./dimensions.js";
import { showDisplay } from "./display.js";
import { byId } from "./dom.js";
import { showGizmo } from "./gizmo.js";
import { Inspector } from "./inspector.js";
import { listenToKeys } from "./keyboard.js";
import { showLayers } from "./layers.js";
import { Marks } from "./marks.js";
import { showMemory } from "./memory.js";
import { Navigation } from "./navigation.js";
import { showNotices } from "./notices.js";
import { Picture } from "./picture.js";
import { listenToPointers } from "./pointer.js";
import { Session } from "./session.js";
import { Timeline } from "./timeline.js";
import { showToolbar } from "./toolbar.js";

/** @type {(connection: Connection, scene: Scene) => void} */
function start(connection, scene) {
  const canvas = /** @type {HTMLCanvasElement} */ (byId("picture"));
  const session = new Session(connection, scene);
  const picture = new Picture(canvas, session);
  const navigation = new Navigation(session);
  const marks = new Marks(session, picture);
  const inspector = new Inspector(session, marks);
  const dimensions = new Dimensions(session, picture);
  new Timeline(session, navigation);
  new Capture(session);
  keepInAddress(session);

  document.title = `${scene.title} · Lodestream`;
  Object.assign(byId("title"), { textContent: scene.title, title: scene.title });
  showToolbar(session, navigation);
  showGizmo(session, picture, navigation);
  showLayers(session);
  showClipBox(session, marks);
  showDisplay(session);
  showMemory(session);
  byId("panels").hidden = false;
  followPanels(session);

  listenToPointers(canvas, session, navigation, marks, (picked) => inspector.take(picked));
  listenToKeys(session, navigation, {
    ",": () => dimensions.step(-1),
    ".": () => dimensions.step(1),
    h: () => byId("panels").toggleAttribute("hidden"),
    Escape: () => inspector.close(),
    Enter: async () => {
      const picked = await session.pick(session.size.width / 2, session.size.height / 2);
      if (picked) inspector.take(picked);
    },
  });
}

const connection = new Connection();
let started = false;
showNotices(connection);
connection.on("scene", (scene) => {
  if (started) return;
  started = true;
  start(connection, scene);
});
connection.open();
