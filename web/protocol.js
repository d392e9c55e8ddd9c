// The shapes of the server's messages. docs/viewer-protocol.md gives their meaning.

/** @import { Vector } from "./vector.js" */

/**
 * @typedef {object} Camera
 * @property {Vector} position
 * @property {Vector} target
 * @property {Vector} up
 * @property {number} fov vertical, in degrees
 * @property {boolean} [orthographic]
 */

/** @typedef {number | string | [number | null, number | null]} Cut a value, label or range */
/** @typedef {Record<string, Cut>} Slice */
/** @typedef {Camera & {time: number, slice?: Slice}} Keyframe */
/** @typedef {Record<string, Cut | Cut[]>} Conditions */

/**
 * @typedef {object} LayerLook
 * @property {boolean} [visible]
 * @property {string} [color]
 * @property {string} [color_by]
 * @property {string} [colormap]
 * @property {[number, number]} [color_range]
 * @property {number} [opacity]
 * @property {number} [exposure]
 * @property {string} [blend]
 * @property {string} [shading]
 * @property {number | "auto"} [point_size]
 * @property {number | "auto"} [line_width]
 * @property {Conditions | Conditions[]} [where]
 * @property {object} [transform]
 */

/** @typedef {{background?: string, axes?: string[], clip?: number[], layers: LayerLook[]}} Look */
/** @typedef {{name: string, range?: [number, number], labels: string[]}} Attribute */

/**
 * @typedef {object} Layer
 * @property {string} name
 * @property {string} kind
 * @property {number} count
 * @property {number} levels
 * @property {number[]} bounds
 * @property {Attribute[]} attributes
 * @property {LayerLook} shown
 */

/**
 * @typedef {object} Dimension
 * @property {string} name
 * @property {string} unit
 * @property {"discrete" | "categorical" | "continuous"} kind
 * @property {boolean} displayed
 * @property {[number, number]} range
 * @property {number[]} steps
 * @property {string[]} labels
 * @property {Cut} [start]
 */

/**
 * @typedef {object} Scene
 * @property {string} title
 * @property {number} [id]
 * @property {Look} look
 * @property {(number | null)[]} levels
 * @property {string[]} axes
 * @property {boolean} flat
 * @property {Vector} up
 * @property {Vector} stretch
 * @property {string} unit
 * @property {number[]} bounds
 * @property {Record<string, string[]>} colormaps
 * @property {string[]} blends
 * @property {Dimension[]} dimensions
 * @property {Layer[]} layers
 */

/**
 * @typedef {object} Status
 * @property {number} input
 * @property {"loading" | "settled" | "budget-limited" | "failed" | "capturing"} state
 * @property {boolean} paused
 * @property {string} failure
 * @property {number} budget
 * @property {number} resident
 * @property {number} wanted
 * @property {number} drawn
 * @property {Camera} [fit]
 * @property {{readout: string}[]} layers
 */

/** @typedef {{title: string, stage: string, done: number, total: number, failure?: string}} Opening */
/** @typedef {{layer?: number, position?: Vector, exact?: boolean, values?: [string, string][]}} Picked */
/** @typedef {{fps: number, frames: {camera: Camera, slice: Slice}[]}} Previewed */
/** @typedef {{id: number, done: number, total: number}} Progress */
/** @typedef {{type: "done", url: string, name: string, bytes: number} | {type: "cancelled"}} Made */
/** @typedef {{message: string, request?: string, id?: number}} Problem */
/** @typedef {{number: number, input: number, final: boolean, held: boolean, picture: Blob}} Frame */

export {};
