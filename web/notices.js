// Messages over the picture: the opening of the scene, a lost connection, warnings and errors.

/** @import { Connection } from "./connection.js" */
import { box, byId, iconButton, make, setProgress, setText } from "./dom.js";

const NOTICE_MS = 9000;
const MOST_NOTICES = 3;

/** @type {(message: string, kind?: "error" | "warning") => void} */
export function notify(message, kind = "error") {
  const list = byId("notices");
  const close = iconButton("close", "Dismiss", () => notice.remove());
  const notice = box(`panel notice ${kind}`, make("p", {}, message), close);
  const others = [...list.children].filter((other) => other.textContent !== message);
  list.replaceChildren(...others.slice(1 - MOST_NOTICES), notice);
  if (kind !== "error") setTimeout(() => notice.remove(), NOTICE_MS);
}

/** @param {Connection} connection */
export function showNotices(connection) {
  connection.on("error", ({ message }) => notify(message));
  connection.on("warning", ({ message }) => notify(message, "warning"));
  connection.on("online", (online) => byId("offline").toggleAttribute("hidden", online));
  connection.on("scene", () => byId("opening").toggleAttribute("hidden", true));
  connection.on("opening", ({ title, stage, done, total, failure }) => {
    const share = total > 0 ? ` · ${Math.floor((100 * done) / total)}%` : "";
    setText(byId("opening-title"), title);
    setText(byId("opening-stage"), failure || `${stage || "Opening"}${share}`);
    setProgress(byId("opening-progress"), done, total);
    byId("opening-progress").hidden = Boolean(failure);
    byId("opening-retry").hidden = !failure;
    byId("opening").classList.toggle("failed", Boolean(failure));
  });
  byId("opening-retry").onclick = () => connection.send("retry");
}
