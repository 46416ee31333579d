// A row of the table is { work, circlet, peer, result, target, met }. One that only informs has no target.
import { duration } from "./measure.js";

/** A figure that must not exceed `most`. */
export const atMost = (work, value, most, show = duration) => ({
  work,
  circlet: show(value),
  target: `≤ ${show(most)}`,
  met: value <= most,
});

/** A figure as a multiple of another, which must not exceed `most`. */
export const against = (work, value, other, most, show = duration) => ({
  work,
  circlet: show(value),
  peer: show(other),
  result: `${(value / other).toFixed(2)}×`,
  target: `≤ ${most}×`,
  met: value / other <= most,
});

export function printRow({ work, circlet = "", peer = "", result = "", target = "", met }) {
  const cells = [work.padEnd(56), circlet.padStart(10), peer.padStart(10), result.padStart(14)];
  console.log([...cells, target + (met === false ? "  SHORT" : "")].join("  ").trimEnd());
}
