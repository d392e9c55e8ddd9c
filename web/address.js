// Keeps the view in the address's fragment, so that a reload or a bookmark comes back to it.

/** @import { Camera, Keyframe, Slice } from "./protocol.js" */
/** @import { Session } from "./session.js" */
import { basisOf } from "./camera.js";
import { notify } from "./notices.js";

/** Browsers limit how often the address may change. */
export const WRITE_EVERY_MS = 350;

/**
 * @typedef {Partial<Pick<Session, "camera" | "slice" | "tint" | "look" | "levels" | "keyframes">> &
 *   {axes?: string[]}} Saved
 */

/** @type {(a: unknown, b: unknown) => boolean} */
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** @type {(camera: Camera) => boolean} */
const isCamera = (camera) =>
  [camera.position, camera.target, camera.up].every(
    (vector) => vector.length === 3 && vector.every(Number.isFinite),
  ) &&
  basisOf(camera).right.every(Number.isFinite) &&
  camera.fov > 0 &&
  camera.fov < 180;

/** @type {(slice: Slice, session: Session) => boolean} */
const isSlice = (slice, { scene }) =>
  Object.entries(slice).every(([name, cut]) => {
    const labels = scene.dimensions.find((dimension) => dimension.name === name)?.labels ?? [];
    if (!Array.isArray(cut)) return Number.isFinite(cut) || labels.includes(String(cut));
    return cut.length === 2 && cut.every((end) => end === null || Number.isFinite(end));
  });

/**
 * The look is left for the server to judge.
 * @type {(session: Session, fragment: string) => Saved}
 */
function read(session, fragment) {
  if (!fragment) return {};
  try {
    /** @type {Saved} */
    const saved = JSON.parse(decodeURIComponent(fragment));
    const { camera, slice = {}, keyframes = [], look, levels = session.levels } = saved;
    /** @type {(key: Keyframe) => boolean} */
    const isKeyframe = (key) => isCamera(key) && key.time >= 0 && isSlice(key.slice ?? {}, session);
    const count = session.scene.layers.length;
    const fits = levels.length === count && (!look || look.layers.filter(Boolean).length === count);
    if (fits && (!camera || isCamera(camera)) && isSlice(slice, session)) {
      if (keyframes.every(isKeyframe)) return saved;
    }
  } catch {
    // Whatever its fault, such as having been cut short, the address is reported below.
  }
  notify("The view in this address is damaged or of another scene, so it was left out.");
  return {};
}

/** @param {Session} session */
export function keepInAddress(session) {
  /** @type {Saved} */
  let saved = {};
  let writeIsDue = false;

  /** Cameras are of certain axes, so they wait until those are displayed. */
  function restoreCameras() {
    if (saved.axes && !same(saved.axes, session.scene.axes)) return;
    session.camera = saved.camera ?? session.camera;
    session.keyframes = saved.keyframes ?? session.keyframes;
    session.emit("keyframes");
    saved = {};
  }

  /** @param {string} address */
  function restore(address) {
    saved = read(session, new URL(address).hash.slice(1));
    const { slice = session.slice, tint, look = session.look, levels = session.levels } = saved;
    session.tint = tint === true;
    session.slice = {};
    session.cut(slice);
    restoreCameras();
    if (same([look, levels], [session.look, session.levels])) return;
    Object.assign(session, { look, levels });
    session.lookChanged();
  }

  function write() {
    writeIsDue = false;
    const { camera, slice, tint, look, levels, keyframes, scene } = session;
    const text = JSON.stringify({ camera, axes: scene.axes, slice, tint, look, levels, keyframes });
    history.replaceState(null, "", `#${encodeURI(text).replaceAll("#", "%23")}`);
  }

  function writeSoon() {
    if (!writeIsDue) setTimeout(write, WRITE_EVERY_MS);
    writeIsDue = true;
  }

  restore(location.href);
  addEventListener("hashchange", ({ newURL }) => restore(newURL));
  session.on("axes", restoreCameras);
  session.on("view", writeSoon);
  session.on("keyframes", writeSoon);
}
