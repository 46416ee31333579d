// Labelled pictures of shapes, in random places, sizes, angles and colours.

export const SIZE = 32;

/** @typedef {() => number} Random Uniform in [0, 1). */
/** @typedef {{ pixels: Uint8Array, label: number }} Picture RGB, row by row. */

/**
 * The distance of (x, y) from each shape's outline, negative inside. In alphabetical order, as class folders are.
 * @type {Record<string, (x: number, y: number) => number>}
 */
const OUTLINES = {
  cross: (x, y) =>
    Math.max(Math.min(Math.abs(x), Math.abs(y)) - 0.25, Math.max(Math.abs(x), Math.abs(y)) - 1),
  disc: (x, y) => Math.hypot(x, y) - 0.9,
  ring: (x, y) => Math.abs(Math.hypot(x, y) - 0.78) - 0.2,
  square: (x, y) => Math.max(Math.abs(x), Math.abs(y)) - 0.75,
  triangle: (x, y) => Math.max(y, Math.abs(x) * Math.cos(Math.PI / 6) - y / 2) - 0.52,
};

export const CLASSES = Object.keys(OUTLINES);

/**
 * A linear congruential generator modulo 2³².
 * @param {number} seed
 * @returns {Random}
 */
export function seeded(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

/**
 * The classes take turns.
 * @param {number} count
 * @param {Random} random
 * @returns {Picture[]}
 */
export function drawPictures(count, random) {
  return Array.from({ length: count }, (_, index) => drawPicture(index % CLASSES.length, random));
}

/** @param {number} label @param {Random} random */
function drawPicture(label, random) {
  /** @param {number} low @param {number} high */
  const between = (low, high) => low + (high - low) * random();
  const outline = OUTLINES[CLASSES[label]];
  const radius = between(7, 12);
  const [centreX, centreY] = [between(radius, SIZE - radius), between(radius, SIZE - radius)];
  const angle = between(0, 2 * Math.PI);
  const [cos, sin] = [Math.cos(angle) / radius, Math.sin(angle) / radius];
  const paper = [0, 1, 2].map(() => between(10, 110));
  const ink = [0, 1, 2].map(() => between(100, 245));

  const pixels = new Uint8Array(SIZE * SIZE * 3);
  for (let at = 0; at < SIZE * SIZE; at++) {
    const x = (at % SIZE) + 0.5 - centreX;
    const y = Math.floor(at / SIZE) + 0.5 - centreY;
    const distance = radius * outline(x * cos - y * sin, x * sin + y * cos);
    const coverage = Math.min(1, Math.max(0, 0.5 - distance));
    for (let c = 0; c < 3; c++)
      pixels[at * 3 + c] = paper[c] + coverage * (ink[c] - paper[c]) + between(-10, 10);
  }
  return { pixels, label };
}
