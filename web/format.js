// Numbers as people read and write them.

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

/** @type {(value: number, digits: number) => number} */
const rounded = (value, digits) => Number(value.toPrecision(digits));

/** @type {(value: number, digits?: number) => string} */
export const formatNumber = (value, digits = 6) =>
  String(Math.abs(value) >= 10 ** digits ? Math.round(value) : rounded(value, digits));

/** @type {(value: number, unit: string, digits?: number) => string} */
export const formatQuantity = (value, unit, digits) =>
  `${formatNumber(value, digits)} ${unit}`.trim();

/** @type {(count: number) => string} */
export function formatCount(count) {
  if (count < 1e5) return count.toLocaleString("en");
  const power = Math.min(3, Math.floor(Math.log10(rounded(count, 3)) / 3));
  return `${rounded(count / 1000 ** power, 3)} ${" kMG"[power]}`;
}

/** @type {(bytes: number) => string} */
export function formatBytes(bytes) {
  const power = Math.min(BYTE_UNITS.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${formatNumber(bytes / 1024 ** power, 3)} ${BYTE_UNITS[power]}`;
}

/**
 * Reads a size as the command line does: 512MiB, 2 GB, 1.5G.
 * @type {(text: string) => number | undefined}
 */
export function parseBytes(text) {
  const match = /^\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?b)?|b)?\s*$/i.exec(text);
  if (!match) return undefined;
  const [, number, prefix, suffix = ""] = match;
  const power = prefix ? "kmgt".indexOf(prefix.toLowerCase()) + 1 : 0;
  return Math.round(Number(number) * (suffix.toLowerCase() === "b" ? 1000 : 1024) ** power);
}

/**
 * Drops the digits that are finer than a thousandth of `span`.
 * @type {(value: number, span: number) => number}
 */
export function roundWithin(value, span) {
  if (!(span > 0)) return value;
  const step = 10 ** Math.floor(Math.log10(span) - 3);
  return rounded(Math.round(value / step) * step, 15);
}
