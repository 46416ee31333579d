import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { toNpz } from "../dist/circlet.js";
import { realData, scratch } from "./measure.js";

/** Writes an `.npz` file of random floats in [0, 1), once, and gives its path. */
export function randomSamples(count, shape) {
  const path = scratch(`${count}x${shape.join("x")}.npz`);
  if (existsSync(path)) return path;
  const data = new Float32Array(shape.reduce((a, b) => a * b, count));
  for (let i = 0; i < data.length; i++) data[i] = Math.random();
  writeFileSync(path, toNpz({ input0: { shape: [count, ...shape], data } }));
  return path;
}

/** A folder of JPEG files of 32×32 pixels. */
export function pictures(count) {
  const folder = scratch(`pictures${count}`);
  mkdirSync(folder);
  for (let i = 0; i < count; i++) {
    const name = `${String(i % 20).padStart(4, "0")}.jpg`;
    symlinkSync(realData(join("cifar10_images/cat", name)), join(folder, `${i}.jpg`));
  }
  return folder;
}
