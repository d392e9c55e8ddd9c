// Arithmetic on three numbers. They are doubles, so map coordinates keep their precision.

/** @typedef {[number, number, number]} Vector */

/** @type {(a: Vector, b: Vector) => Vector} */
export const add = (a, b) => [a[0] + b[0], a[1] + b[1], a[2] + b[2]];

/** @type {(a: Vector, b: Vector) => Vector} */
export const subtract = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];

/** @type {(a: Vector, factor: number) => Vector} */
export const scale = (a, factor) => [a[0] * factor, a[1] * factor, a[2] * factor];

/** @type {(a: Vector, b: Vector) => Vector} */
export const multiply = (a, b) => [a[0] * b[0], a[1] * b[1], a[2] * b[2]];

/** @type {(a: Vector, b: Vector) => Vector} */
export const divide = (a, b) => [a[0] / b[0], a[1] / b[1], a[2] / b[2]];

/** @type {(a: Vector, b: Vector) => number} */
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/** @type {(a: Vector, b: Vector) => Vector} */
export const cross = (a, b) => [
  a[1] * b[2] - a[2] * b[1],
  a[2] * b[0] - a[0] * b[2],
  a[0] * b[1] - a[1] * b[0],
];

/** @type {(a: Vector) => number} */
export const length = (a) => Math.hypot(...a);

/** @type {(a: Vector) => Vector} */
export const normalize = (a) => scale(a, 1 / length(a));

/** @type {(a: Vector, b: Vector, share: number) => Vector} */
export const mix = (a, b, share) => add(a, scale(subtract(b, a), share));

/**
 * By the right-hand rule, about an `axis` of length 1.
 * @type {(a: Vector, axis: Vector, radians: number) => Vector}
 */
export const rotate = (a, axis, radians) => {
  const along = scale(axis, dot(a, axis));
  const across = scale(subtract(a, along), Math.cos(radians));
  return add(along, add(across, scale(cross(axis, a), Math.sin(radians))));
};

/** @type {(index: number, sign?: number) => Vector} */
export const unit = (index, sign = 1) => [
  index === 0 ? sign : 0,
  index === 1 ? sign : 0,
  index === 2 ? sign : 0,
];

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
