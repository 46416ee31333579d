// Each other feature at ten times its usual size, against that size.
import { realModel, scratch, timeCommand } from "./measure.js";
import { deepModel, denseModel, longModel, longOnnxModel } from "./models.js";
import { against } from "./rows.js";
import { pictures, randomSamples } from "./samples.js";

const to = (name) => ["-o", scratch(name)];
const resnet8 = realModel("resnet8", "model.circle");
const cifarData = (count) => ["--data", randomSamples(count, [32, 32, 3])];
const longData = () => ["--data", randomSamples(20, [4, 4, 4])];
const deepData = () => ["--data", randomSamples(50, [16, 16, 32])];

/** Runs a command for the file that it writes. */
function made(name, ...command) {
  timeCommand(...command, ...to(name));
  return scratch(name);
}

// [feature, the usual size, its unit, the command for a size]
const features = [
  ["Convert", 2000, "operators", (n) => ["convert", longModel(n), ...to("a.tflite")]],
  ["Convert", 40, "MB", (n) => ["convert", denseModel(n * 1e6), ...to("a.tflite")]],
  ["Write text", 2000, "operators", (n) => ["convert", longModel(n), ...to("a.cir")]],
  ["Read text", 2000, "operators", (n) => ["inspect", made("a.cir", "convert", longModel(n))]],
  ["Write text", 4, "MB", (n) => ["convert", denseModel(n * 1e6), ...to("a.cir")]],
  ["Read text", 4, "MB", (n) => ["inspect", made("a.cir", "convert", denseModel(n * 1e6))]],
  ["Import ONNX", 2000, "operators", (n) => ["convert", longOnnxModel(n), ...to("a.circle")]],
  ["Lay out and draw", 2000, "operators", (n) => ["draw", longModel(n), ...to("a.svg")]],
  ["Run", 1000, "samples", (n) => ["run", resnet8, ...cifarData(n), ...to("a.npz")]],
  [
    "Decode and run",
    200,
    "pictures",
    (n) => ["run", resnet8, "--data", pictures(n), "--pixels", "0..255", ...to("a.npz")],
  ],
  [
    "Record Hessians",
    100,
    "samples",
    (n) => ["calibrate", resnet8, "--hessian", ...cifarData(n), ...to("a.npz")],
  ],
  ["Quantize", 500, "operators", (n) => ["quantize", longModel(n), ...longData(), ...to("a.circle")]],
  [
    "Quantize",
    4,
    "MB",
    (n) => ["quantize", denseModel(n * 1e6), "--data", randomSamples(30, [1000]), ...to("a.circle")],
  ],
  [
    "Compare",
    500,
    "operators",
    (n) => [
      "compare",
      longModel(n),
      made("b.circle", "quantize", longModel(n), "--ranges", "minmax", ...longData()),
      ...longData(),
    ],
  ],
  [
    "Compare",
    100,
    "samples",
    (n) => ["compare", resnet8, made("b.circle", "quantize", resnet8, ...cifarData(100)), ...cifarData(n)],
  ],
  [
    "GPTQ",
    8,
    "layers",
    (n) => ["quantize", deepModel(n), "--weights", "int4", ...deepData(), ...to("a.circle")],
  ],
  [
    "Precision search",
    8,
    "layers",
    (n) => ["quantize", deepModel(n), "--target-sqnr", "45", ...deepData(), ...to("a.circle")],
  ],
];

export function* growth() {
  for (const [feature, size, unit, command] of features) {
    const [usual, tenfold] = [size, 10 * size].map((n) => timeCommand(...command(n)).ms);
    const count = (n) => n.toLocaleString("en");
    yield against(`${feature}: ${count(10 * size)} ${unit}, against ${count(size)}`, tenfold, usual, 12);
  }
}
