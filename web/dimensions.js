// A slider or menu for each dimension that is not displayed, and playing through one.

/** @import { Picture } from "./picture.js" */
/** @import { Cut, Dimension } from "./protocol.js" */
/** @import { Session } from "./session.js" */
import { box, byId, iconButton, make, setIcon } from "./dom.js";
import { Form } from "./form.js";
import { formatNumber, roundWithin } from "./format.js";
import { clamp } from "./vector.js";

/** A continuous dimension gets as many stops as a film of it has frames. */
const SWEEP_STOPS = 240;
const RATES = [2, 5, 10, 20, 30, 60];

/** One dimension's cut, as one or two of its stops. */
class Scrubber {
  /**
   * @param {Session} session
   * @param {Dimension} dimension
   */
  constructor(session, dimension) {
    this.session = session;
    this.dimension = dimension;
    const { labels, steps, range } = dimension;
    const width = range[1] - range[0];
    const sweep = Array.from({ length: SWEEP_STOPS }, (_, i) =>
      roundWithin(range[0] + (i * width) / SWEEP_STOPS, width),
    );
    this.stops = steps.length > 0 ? steps : labels.map((_, i) => i);
    if (this.stops.length === 0) this.stops = [range[0], ...sweep.slice(1), range[1]];
    this.last = this.stops.length - 1;
  }

  get cut() {
    return this.session.cutOf(this.dimension);
  }

  /** @returns {[number, number]} the nearest stops; equal unless the cut is a range */
  get span() {
    const { cut } = this;
    if (Array.isArray(cut)) {
      const [from, to] = cut;
      return [from === null ? 0 : this.#stopOf(from), to === null ? this.last : this.#stopOf(to)];
    }
    const stop = typeof cut === "string" ? this.dimension.labels.indexOf(cut) : this.#stopOf(cut);
    return [stop, stop];
  }

  get text() {
    const { labels, unit } = this.dimension;
    const { cut, span } = this;
    const [from, to] = span.map((stop) => labels[stop] ?? formatNumber(this.stops[stop]));
    if (!Array.isArray(cut)) return `${from} ${unit}`.trim();
    return span[0] === 0 && span[1] === this.last ? "all" : `${from} – ${to} ${unit}`.trim();
  }

  /** @param {number} stop */
  show(stop) {
    this.#set(this.dimension.labels[stop] ?? this.stops[stop]);
  }

  /** @param {[number, number]} span */
  showSpan([from, to]) {
    this.#set([this.stops[from], this.stops[to]]);
  }

  /**
   * Moves on, and round at the ends. A range keeps its width, unless it has nowhere to go.
   * @param {number} by
   */
  step(by) {
    const [from, to] = this.span;
    const places = this.last + 1 - (to - from);
    const next = (from + by + places) % places;
    if (Array.isArray(this.cut) && places > 1) this.showSpan([next, next + to - from]);
    else this.show(next);
  }

  /** @param {Cut} cut */
  #set(cut) {
    this.session.cut({ [this.dimension.name]: cut });
  }

  /** @param {number} value */
  #stopOf(value) {
    const above = this.stops.findIndex((stop) => stop >= value);
    if (above <= 0) return above < 0 ? this.last : 0;
    return value - this.stops[above - 1] < this.stops[above] - value ? above - 1 : above;
  }
}

export class Dimensions {
  #session;
  #picture;
  #form = new Form();
  /** @type {Scrubber[]} */
  #scrubbers = [];
  #stepsPerSecond = 20;
  #animation = 0;

  /**
   * @param {Session} session
   * @param {Picture} picture
   */
  constructor(session, picture) {
    this.#session = session;
    this.#picture = picture;
    this.#build();
    session.on("axes", () => {
      this.#play(undefined);
      this.#build();
    });
    session.on("slice", () => this.#form.refresh());
  }

  /** @param {number} by stops of the first dimension */
  step(by) {
    this.#scrubbers.at(0)?.step(by);
  }

  #build() {
    this.#form = new Form();
    this.#scrubbers = this.#session.sliced
      .map((dimension) => new Scrubber(this.#session, dimension))
      .sort((a, b) => Math.sign(a.dimension.labels.length) - Math.sign(b.dimension.labels.length));
    const rows = this.#scrubbers.map((scrubber) => this.#rowOf(scrubber));
    rows.at(0)?.querySelector("button")?.setAttribute("aria-keyshortcuts", "Space");
    byId("dimensions").replaceChildren(...rows);
    byId("dimensions").hidden = rows.length === 0;
  }

  /** @param {Scrubber} scrubber */
  #rowOf(scrubber) {
    const form = this.#form;
    const { name, labels } = scrubber.dimension;
    const playing = () => this.#session.playing === name;
    const ranged = () => Array.isArray(scrubber.cut);
    const play = iconButton("play", `Play ${name}`, () =>
      this.#play(playing() ? undefined : scrubber),
    );
    const widen = iconButton("range", `Show a range of ${name}`, () =>
      ranged() ? scrubber.show(scrubber.span[0]) : scrubber.showSpan([0, scrubber.last]),
    );
    form.watch(() => {
      play.ariaPressed = String(playing());
      widen.ariaPressed = String(ranged());
      setIcon(play, playing() ? "pause" : "play");
    });

    const stop = { get: () => scrubber.span[0], set: scrubber.show.bind(scrubber) };
    const span = { get: () => scrubber.span, set: scrubber.showSpan.bind(scrubber) };
    /** @type {[number, string][]} */
    const choices = labels.map((label, i) => [i, label]);
    const single =
      choices.length > 0
        ? form.menu(name, choices, stop)
        : form.slider(name, [0, scrubber.last, 1], stop);
    const rate = form.menu(
      `Steps of ${name} a second`,
      RATES.map((steps) => [steps, `${steps}/s`]),
      {
        get: () => this.#stepsPerSecond,
        set: (steps) => {
          this.#stepsPerSecond = steps;
        },
      },
    );
    rate.className = "rate";
    return box(
      "dimension",
      play,
      make("span", { className: "name", title: name }, name),
      box(
        "controls",
        form.when(() => !ranged(), single),
        form.when(ranged, form.span(name, [0, scrubber.last, 1], span)),
      ),
      form.readout(() => scrubber.text),
      rate,
      widen,
    );
  }

  /**
   * Takes the next step only once the last has been shown, so a slow link or store plays slowly and
   * skips nothing.
   * @param {Scrubber | undefined} scrubber
   */
  #play(scrubber) {
    const session = this.#session;
    cancelAnimationFrame(this.#animation);
    session.playing = scrubber?.dimension.name;
    session.setMoving("play", Boolean(scrubber));
    this.#form.refresh();
    let due = 0;
    let awaited = 0;
    const advance = () => {
      const now = performance.now();
      if (now >= due && this.#picture.arrived >= awaited) {
        const interval = 1000 / this.#stepsPerSecond;
        due = clamp(due + interval, now + interval / 2, now + interval);
        awaited = session.input + 1;
        scrubber?.step(1);
      }
      this.#animation = requestAnimationFrame(advance);
    };
    if (scrubber) advance();
  }
}
