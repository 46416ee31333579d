// seeds.js FOLDER: writes the seeds of the JavaScript fuzzers, and bundles the command's parsers for them.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { zipSync } from "fflate";
import { open, toNpy, toNpz } from "../../dist/circlet.js";
import { smallModel } from "./attempt.js";

function write(kind, files) {
  const folder = join(process.argv[2], kind);
  mkdirSync(folder, { recursive: true });
  for (const [index, bytes] of files.entries()) writeFileSync(join(folder, `seed${index}`), bytes);
}

const ramp = (Type, shape) => ({
  shape,
  data: Type.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => i % 7),
});
const [one, two] = [ramp(Float32Array, [1, 4, 4, 3]), ramp(Uint8Array, [2, 4, 4, 3])];
const model = await open(Buffer.from(smallModel));
const picture = readFileSync(join(process.argv[2], "example/pictures/cross/0.png"));
write("data", [
  toNpy(one),
  toNpy(ramp(Float64Array, [4, 4, 3])),
  Buffer.from(Buffer.from(toNpy(two)).toString("latin1").replace("False", "True "), "latin1"),
  toNpz({ picture: two, labels: ramp(Int32Array, [2]) }),
  zipSync({ "a/0.npy": toNpy(one), "b/1.png": picture, "b/.DS_Store": new Uint8Array(4) }),
  picture,
  await (await model.calibrate({ data: two, hessian: true })).save(),
  '# samples\r\n"first one.raw"\r\nsecond.npy\r\n',
]);

const config = { layers: [{ name: "y", dtype: "int16", granularity: "channel" }] };
const steps = [
  { step: "optimize", level: 2, passes: ["fold_cast"] },
  { step: "quantize", dtype: "int8", weights: "int4", granularity: "channel", targetSqnr: 30, config },
  { step: "extract", inputs: ["picture"], outputs: ["y"] },
];
const commands = { input_path: "a.circle", output_path: "b.circle", fold_cast: true };
const workflow = { steps: ["s"], s: { "one-cmd": "one-optimize", commands }, "run-after": [] };
write("recipe", [
  ...steps.map((step) =>
    JSON.stringify({ version: 1, model: "a", data: "d", steps: [step], output: "b.cir" }),
  ),
  JSON.stringify({ workflows: ["first"], first: workflow }),
  "[DEFAULT]\nname: a\n[onecc]\none-optimize=True\ninclude=O1\n[one-optimize]\ninput_path=%(name)s.circle ; x\n",
]);

await build({
  stdin: {
    contents: 'export * from "./command/one/steps.ts"; export { parseJson } from "./recipe.ts";',
    resolveDir: "wasm",
  },
  alias: { circlet: "./wasm/index.ts" },
  external: ["./glue.js"],
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
  outfile: "build/fuzz/one.js",
});
