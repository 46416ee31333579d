// node examples/build.js FOLDER: writes the classifier as model.circle, model.tflite and model.onnx, and labelled
// samples that it has not seen as samples.npz and pictures/. Needs the built package.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import encodePng, { init as loadPng } from "@jsquash/png/encode.js";
import { zipSync } from "fflate";
import { classifierAsOnnx } from "./onnx.js";
import { CLASSES, drawPictures, SIZE, seeded } from "./shapes/draw.js";

const SAMPLES = 200;
const PICTURES = 50;

/** @type {typeof import("../wasm/index.ts")} */
const { open, toNpy } = await import(new URL("../dist/circlet.js", import.meta.url).href);

/** @param {string} name @param {Uint8Array} bytes */
function write(name, bytes) {
  const path = join(process.argv[2], name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, bytes);
}

const source = readFileSync(new URL("classifier.cir", import.meta.url));
write("model.onnx", classifierAsOnnx(source.toString()));
const model = await open(source);
write("model.circle", await model.save("circle"));
write("model.tflite", await model.save("tflite"));
model.close();

const pictures = drawPictures(SAMPLES, seeded(2));
const arrays = {
  "picture.npy": toNpy({
    shape: [SAMPLES, SIZE, SIZE, 3],
    data: Uint8Array.from(pictures.flatMap((p) => [...p.pixels])),
  }),
  "labels.npy": toNpy({ shape: [SAMPLES], data: Int32Array.from(pictures, (picture) => picture.label) }),
};
write("samples.npz", zipSync(arrays, { mtime: "2000-01-01" }));

await loadPng(readFileSync(new URL(import.meta.resolve("@jsquash/png/codec/pkg/squoosh_png_bg.wasm"))));
for (const [index, { pixels, label }] of pictures.slice(0, PICTURES).entries()) {
  const data = Uint8ClampedArray.from({ length: SIZE * SIZE * 4 }, (_, i) =>
    i % 4 === 3 ? 255 : pixels[i - (i >> 2)],
  );
  const png = await encodePng({ data, width: SIZE, height: SIZE, colorSpace: "srgb" });
  write(`pictures/${CLASSES[label]}/${index}.png`, new Uint8Array(png));
}
