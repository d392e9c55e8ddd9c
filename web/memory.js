// The memory panel: the state, what is resident against the budget, and the budget itself.

/** @import { Status } from "./protocol.js" */
/** @import { Session } from "./session.js" */
import { byId, setAttributes, setText } from "./dom.js";
import { Form, row } from "./form.js";
import { formatBytes, formatCount, parseBytes } from "./format.js";
import { notify } from "./notices.js";

const MIB = 2 ** 20;

/** @type {(status: Status) => string} */
function adviceFor({ state, failure, wanted }) {
  if (state === "budget-limited") return `Full detail wants ${formatBytes(wanted)}.`;
  return state === "failed" ? failure : "";
}

/** @param {Session} session */
export function showMemory(session) {
  /** @param {number | undefined} bytes */
  function setBudget(bytes) {
    if (bytes === undefined) notify("Write the budget like 512 MiB or 2 GB.");
    else session.connection.send("budget", { bytes });
    session.viewChanged();
  }

  const form = new Form();
  const budget = form.text("Budget", {
    get: () => (session.status ? formatBytes(session.status.budget) : ""),
    set: (text) => setBudget(parseBytes(text)),
  });
  const drawn = form.readout(() => `${formatCount(session.status?.drawn ?? 0)} elements`);
  byId("memory-rows").replaceChildren(row("Budget", budget), row("Drawn", drawn));
  byId("raise-budget").onclick = () =>
    setBudget(Math.ceil((session.status?.wanted ?? 0) / MIB) * MIB);
  byId("retry").onclick = () => {
    session.connection.send("retry");
    session.viewChanged();
  };

  session.on("status", (status) => {
    const { state, resident } = status;
    byId("memory").dataset.state = state;
    setText(byId("state"), state);
    setText(byId("resident"), `${formatBytes(resident)} of ${formatBytes(status.budget)}`);
    setAttributes(byId("memory-bar"), { value: resident, max: status.budget });
    setText(byId("advice-text"), adviceFor(status));
    byId("advice").hidden = adviceFor(status) === "";
    byId("raise-budget").hidden = state !== "budget-limited";
    byId("retry").hidden = state !== "failed";
    form.refresh();
  });
}
