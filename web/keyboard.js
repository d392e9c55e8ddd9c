// Keys. One that has a button presses it, and is named by the button's `aria-keyshortcuts`.

/** @import { Navigation } from "./navigation.js" */
/** @import { Session } from "./session.js" */
/** @import { Vector } from "./vector.js" */
import { add, scale, unit } from "./vector.js";

const ARROW_PIXELS = 24;
const ZOOM_STEP = 1.25;
/** In distances to the target a second. */
const FLYING_SPEED = 0.5;
const HURRY = 4;

/** @type {Record<string, [number, number] | undefined>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * Across, upward and ahead. These go by their place on the keyboard, whatever its layout.
 * @type {Record<string, Vector>}
 */
const FLIGHT = {
  KeyW: [0, 0, 1],
  KeyS: [0, 0, -1],
  KeyA: [-1, 0, 0],
  KeyD: [1, 0, 0],
  KeyQ: [0, -1, 0],
  KeyE: [0, 1, 0],
};

/** @type {(event: KeyboardEvent) => boolean} */
function belongsElsewhere({ target, key, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey || !(target instanceof Element)) return true;
  if (target.matches("select, input[type=text], input[type=number], dialog, dialog *")) return true;
  const operates = key === " " || key === "Enter" || key in ARROWS;
  return operates && target.matches("input, button, summary, a, [role=button]");
}

/**
 * @param {Session} session
 * @param {Navigation} navigation
 * @param {Record<string, (() => void) | undefined>} actions for keys that have no button
 */
export function listenToKeys(session, navigation, actions) {
  const fly = flightControls(session, navigation);

  /** @type {(event: KeyboardEvent) => (() => void) | undefined} */
  function actionOf({ key, code, shiftKey }) {
    const { width, height } = session.size;
    /** @type {(move: () => void) => () => void} */
    const aboutTheTarget = (move) => () => {
      navigation.stop();
      move();
    };
    const arrow = ARROWS[key];
    if (arrow) {
      const [dx, dy] = arrow.map((sign) => sign * ARROW_PIXELS);
      return aboutTheTarget(() => (shiftKey ? navigation.pan(dx, dy) : navigation.turn(dx, dy)));
    }
    if (["+", "=", "-"].includes(key)) {
      const factor = key === "-" ? ZOOM_STEP : 1 / ZOOM_STEP;
      return aboutTheTarget(() => navigation.zoom(width / 2, height / 2, factor));
    }
    if (code in FLIGHT) return () => fly(code);
    const axis = ["Digit1", "Digit2", "Digit3"].indexOf(code);
    if (axis >= 0) return () => navigation.lookFrom(unit(axis, shiftKey ? -1 : 1));
    const name = key === " " ? "Space" : key.toUpperCase();
    const button = [...document.querySelectorAll("button")].find(
      (candidate) => candidate.getAttribute("aria-keyshortcuts") === name,
    );
    return button ? () => button.click() : actions[key];
  }

  addEventListener("keydown", (event) => {
    const action = !belongsElsewhere(event) && actionOf(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}

/**
 * Gives the function to call when a flight key goes down. The camera moves until it comes up.
 * @type {(session: Session, navigation: Navigation) => (code: string) => void}
 */
function flightControls(session, navigation) {
  /** @type {Set<string>} */
  const held = new Set();
  let hurried = false;
  /** @type {number | undefined} */
  let last;

  function step() {
    const now = performance.now();
    const seconds = Math.min(0.1, (now - (last ?? now)) / 1000);
    last = held.size > 0 ? now : undefined;
    session.setMoving("flight", held.size > 0);
    if (held.size === 0) return;
    const way = [...held].map((code) => FLIGHT[code]).reduce(add);
    navigation.fly(...scale(way, seconds * FLYING_SPEED * (hurried ? HURRY : 1)));
    requestAnimationFrame(step);
  }

  addEventListener("keydown", (event) => {
    hurried = event.shiftKey;
  });
  addEventListener("keyup", (event) => {
    hurried = event.shiftKey;
    held.delete(event.code);
  });
  addEventListener("blur", () => held.clear());
  return (code) => {
    held.add(code);
    if (last !== undefined) return;
    navigation.stop();
    last = performance.now() - 1000 / 60; // the briefest tap moves a little
    step();
  };
}
