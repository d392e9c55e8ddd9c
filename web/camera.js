// Camera moves, as functions from a camera to a new one. All are in stretched coordinates.

/** @import { Camera } from "./protocol.js" */
/** @import { Vector } from "./vector.js" */
import * as v from "./vector.js";

/** @typedef {{width: number, height: number}} Size */

/** A view from straight above leans by this much, in radians, so that it keeps its heading. */
const POLE_GAP = 1e-4;
const STEEPEST = Math.PI / 2 - POLE_GAP;

/** @type {(camera: Camera, move: (point: Vector) => Vector) => Camera} */
const moved = (camera, move) => ({
  ...camera,
  position: move(camera.position),
  target: move(camera.target),
});

/** @type {(camera: Camera, stretch: Vector) => Camera} */
export const stretched = (camera, stretch) => moved(camera, (p) => v.multiply(p, stretch));

/** @type {(camera: Camera, stretch: Vector) => Camera} */
export const unstretched = (camera, stretch) => moved(camera, (p) => v.divide(p, stretch));

/** @type {(camera: Camera, offset: Vector) => Camera} */
export const shifted = (camera, offset) => moved(camera, (p) => v.add(p, offset));

/** @type {(camera: Camera) => number} */
export const distanceOf = (camera) => v.length(v.subtract(camera.target, camera.position));

/** @type {(camera: Camera) => {right: Vector, up: Vector, forward: Vector}} */
export function basisOf(camera) {
  const forward = v.normalize(v.subtract(camera.target, camera.position));
  const right = v.normalize(v.cross(forward, camera.up));
  return { right, up: v.cross(right, forward), forward };
}

/** @type {(camera: Camera, point: Vector) => number} */
export const depthOf = (camera, point) =>
  v.dot(v.subtract(point, camera.position), basisOf(camera).forward);

/**
 * The length that one pixel covers at `depth`.
 * @type {(camera: Camera, size: Size, depth?: number) => number}
 */
function pixelLength(camera, size, depth) {
  const distance = depth === undefined || camera.orthographic ? distanceOf(camera) : depth;
  return (2 * distance * Math.tan((camera.fov * Math.PI) / 360)) / size.height;
}

/**
 * Where a point is in the picture; nowhere if it is behind the eye.
 * @type {(camera: Camera, size: Size, point: Vector) => [number, number] | undefined}
 */
export function project(camera, size, point) {
  const { right, up, forward } = basisOf(camera);
  const offset = v.subtract(point, camera.position);
  const pixel = pixelLength(camera, size, v.dot(offset, forward));
  if (pixel <= 0) return undefined;
  return [
    size.width / 2 + v.dot(offset, right) / pixel,
    size.height / 2 - v.dot(offset, up) / pixel,
  ];
}

/**
 * Moves what is at the target's depth by so many pixels, to the right and down.
 * @type {(camera: Camera, size: Size, dx: number, dy: number) => Camera}
 */
export function panned(camera, size, dx, dy) {
  const { right, up } = basisOf(camera);
  const pixel = pixelLength(camera, size);
  return shifted(camera, v.add(v.scale(right, -dx * pixel), v.scale(up, dy * pixel)));
}

/**
 * Multiplies the distance by `factor`, keeping still what is at pixel (x, y).
 * @type {(camera: Camera, size: Size, x: number, y: number, factor: number) => Camera}
 */
export function zoomed(camera, size, x, y, factor) {
  const anchor = panned(camera, size, size.width / 2 - x, size.height / 2 - y).target;
  return moved(camera, (point) => v.mix(anchor, point, factor));
}

/**
 * The same picture, with the target as deep as `point`, so that moves have the scale of that point.
 * @type {(camera: Camera, point: Vector) => Camera}
 */
export function targetingDepthOf(camera, point) {
  const depth = depthOf(camera, point);
  const offset = v.scale(basisOf(camera).forward, depth - distanceOf(camera));
  if (camera.orthographic) return shifted(camera, offset);
  return depth > 0 ? { ...camera, target: v.add(camera.target, offset) } : camera;
}

/** @type {(camera: Camera) => number} */
const elevationOf = (camera) =>
  Math.asin(v.clamp(-v.dot(basisOf(camera).forward, v.normalize(camera.up)), -1, 1));

/**
 * Turns about `pivot` as on a turntable: the horizon stays level, and the poles stop it.
 * @type {(camera: Camera, pivot: Vector, yaw: number, rise: number) => Camera}
 */
export function orbited(camera, pivot, yaw, rise) {
  const elevation = elevationOf(camera);
  const pitch = elevation - v.clamp(elevation + rise, -STEEPEST, STEEPEST);
  const { right } = basisOf(camera);
  const up = v.normalize(camera.up);
  return moved(camera, (point) =>
    v.add(pivot, v.rotate(v.rotate(v.subtract(point, pivot), right, pitch), up, yaw)),
  );
}

/**
 * Looks at the same target from the side that `direction`, an axis, points to. From above or below,
 * the first of the other axes runs to the right.
 * @type {(camera: Camera, direction: Vector) => Camera}
 */
export function seenFrom(camera, direction) {
  const lean = v.cross(v.unit(direction[0] === 0 ? 0 : 1), camera.up);
  const vertical = Math.abs(v.dot(direction, camera.up));
  const side = v.normalize(v.add(direction, v.scale(lean, vertical * POLE_GAP)));
  return { ...camera, position: v.add(camera.target, v.scale(side, distanceOf(camera))) };
}

/**
 * Part of the way from one camera to another, swinging round the target rather than through it.
 * @type {(from: Camera, to: Camera, share: number) => Camera}
 */
export function between(from, to, share) {
  if (share >= 1) return to;
  const [a, b] = [basisOf(from).right, basisOf(to).right];
  const yaw = Math.atan2(v.dot(v.cross(a, b), v.normalize(from.up)), v.dot(a, b));
  const rise = elevationOf(to) - elevationOf(from);
  const { forward } = basisOf(orbited(from, from.target, share * yaw, share * rise));
  const [first, last] = [distanceOf(from), distanceOf(to)];
  const distance = first * (last / first) ** share;
  // The target keeps pace with the distance, or it would sweep across the picture when near.
  const way = Math.abs(last / first - 1) < 0.01 ? share : (distance - first) / (last - first);
  const target = v.mix(from.target, to.target, way);
  return {
    ...to,
    up: from.up,
    fov: from.fov + share * (to.fov - from.fov),
    target,
    position: v.subtract(target, v.scale(forward, distance)),
  };
}
