// Mouse, trackpad and touch on the picture.

/** @import { Marks } from "./marks.js" */
/** @import { Navigation } from "./navigation.js" */
/** @import { Picked } from "./protocol.js" */
/** @import { Session } from "./session.js" */
import { clamp } from "./vector.js";

/** A press that moves less than this many pixels is a click. */
const CLICK_SLOP = 4;
const TAP_SLOP = 10;
const DOUBLE_TAP_MS = 350;
const DOUBLE_TAP_SLOP = 30;
/** Scrolling is one gesture until it pauses for this long, or the pointer moves. */
const SCROLL_PAUSE_MS = 200;
/** Pixels in each unit of `WheelEvent.deltaMode`. */
const SCROLL_UNITS = [1, 33, 400];

/** @typedef {{x: number, y: number}} Point */

/**
 * Browsers cannot be relied on for a `dblclick` from fingers.
 * @type {(first: PointerEvent, second: PointerEvent) => boolean}
 */
const isDoubleTap = (first, second) =>
  second.pointerType === "touch" &&
  second.timeStamp - first.timeStamp < DOUBLE_TAP_MS &&
  Math.hypot(second.clientX - first.clientX, second.clientY - first.clientY) < DOUBLE_TAP_SLOP;

/**
 * @param {HTMLElement} surface
 * @param {Session} session
 * @param {Navigation} navigation
 * @param {Marks} marks
 * @param {(picked: Picked) => void} onClick
 */
export function listenToPointers(surface, session, navigation, marks, onClick) {
  /** @type {Map<number, Point>} */
  const pressed = new Map();
  /** @type {Promise<Picked | undefined> | undefined} */
  let click;
  /** @type {PointerEvent | undefined} */
  let lastClick;

  /** The middle of the fingers, and how far apart they are. */
  function grip() {
    const [a, b = a] = [...pressed.values()];
    return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, spread: Math.hypot(a.x - b.x, a.y - b.y) };
  }

  surface.addEventListener("pointerdown", async (event) => {
    surface.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, { x: event.clientX, y: event.clientY });
    const { x, y } = grip();
    const picked = navigation.grab(x, y);
    click = pressed.size === 1 && event.button === 0 ? picked : undefined;
    const { position } = (await picked) ?? {};
    if (position && navigation.pivot && !navigation.flying)
      marks.set("pivot", { points: [position] });
  });

  surface.addEventListener("pointermove", (event) => {
    if (!pressed.has(event.pointerId)) return;
    const before = grip();
    const slop = event.pointerType === "touch" ? TAP_SLOP : CLICK_SLOP;
    if (click && Math.hypot(event.clientX - before.x, event.clientY - before.y) < slop) return;
    click = undefined;
    pressed.set(event.pointerId, { x: event.clientX, y: event.clientY });
    const now = grip();
    const [dx, dy] = [now.x - before.x, now.y - before.y];
    const pans = event.buttons !== 1 || event.shiftKey || event.ctrlKey || event.metaKey;
    surface.classList.add("dragging");
    session.setMoving("drag", true);
    if (pressed.size > 1 || pans) navigation.pan(dx, dy);
    else navigation.turn(dx, dy);
    if (before.spread > 0 && now.spread > 0) {
      navigation.zoom(now.x, now.y, before.spread / now.spread);
    }
  });

  /** @param {PointerEvent} event */
  async function release(event) {
    if (!pressed.delete(event.pointerId) || pressed.size > 0) return;
    surface.classList.remove("dragging");
    session.setMoving("drag", false);
    navigation.stop();
    marks.set("pivot", undefined);
    if (event.type !== "pointerup" || !click) return;
    if (lastClick && isDoubleTap(lastClick, event)) navigation.focus(event.clientX, event.clientY);
    lastClick = event;
    const picked = await click;
    if (picked) onClick(picked);
  }
  surface.addEventListener("pointerup", release);
  surface.addEventListener("pointercancel", release);
  surface.addEventListener("dblclick", (event) => {
    if (lastClick?.pointerType !== "touch") navigation.focus(event.clientX, event.clientY);
  });
  surface.addEventListener("contextmenu", (event) => event.preventDefault());
  listenToWheel(surface, navigation);
}

/** @type {(surface: HTMLElement, navigation: Navigation) => void} */
function listenToWheel(surface, navigation) {
  let last = { x: 0, y: 0, time: Number.NEGATIVE_INFINITY };
  /** @param {WheelEvent} event */
  function scroll(event) {
    event.preventDefault();
    const { clientX: x, clientY: y, timeStamp: time } = event;
    if (time - last.time > SCROLL_PAUSE_MS || Math.hypot(x - last.x, y - last.y) > CLICK_SLOP) {
      navigation.grab(x, y);
    }
    last = { x, y, time };
    const unit = SCROLL_UNITS[event.deltaMode];
    if (event.shiftKey) {
      navigation.pan(-event.deltaX * unit, -event.deltaY * unit);
      return;
    }
    // A pinch on a trackpad comes as small steps with Ctrl held.
    const rate = event.ctrlKey ? 0.01 : 0.0018;
    navigation.zoom(x, y, Math.exp(clamp(event.deltaY * unit * rate, -0.5, 0.5)));
  }
  surface.addEventListener("wheel", scroll, { passive: false });
}
