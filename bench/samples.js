import { writeFileSync } from "node:fs";
import { toNpz } from "../dist/circlet.js";
import { scratch } from "./measure.js";

/** Writes an `.npz` file of random floats in [0, 1), and gives its path. */
export function randomSamples(count, shape) {
  const data = new Float32Array(shape.reduce((a, b) => a * b, count)).map(Math.random);
  const path = scratch(`${count}x${shape.join("x")}.npz`);
  writeFileSync(path, toNpz({ input0: { shape: [count, ...shape], data } }));
  return path;
}
