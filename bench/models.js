// The models that the benchmarks make for themselves, and where the others are.
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch, timeCommand } from "./measure.js";

const sources = {
  "minilm.onnx": "onnx/model.onnx of huggingface.co/sentence-transformers/all-MiniLM-L6-v2",
  "resnet18.onnx": "timm/resnet18.a1_in1k, exported with torch.onnx.export for a 1×3×224×224 input",
};

/** A published model that is too large to keep in the project. */
export function outsideModel(folder, name) {
  const path = join(folder, name);
  if (!existsSync(path)) throw new Error(`it needs ${path}, which is ${sources[name]}`);
  return path;
}

/** Writes a chain of `count` blocks as a Circle file, once. block(i) is text that makes x{i + 1} from x{i}. */
function chain(name, shape, count, block) {
  const path = scratch(`${name}${count}.circle`);
  if (existsSync(path)) return path;
  const blocks = Array.from({ length: count }, (_, i) => block(i));
  writeFileSync(
    scratch("chain.cir"),
    [`input x0: float32[${shape}]`, ...blocks, `output x${count}`].join("\n"),
  );
  timeCommand("convert", scratch("chain.cir"), "-o", path);
  return path;
}

/** Dense layers of 4 MB each, every tenth with a scale that the optimiser folds in. It takes [1, 1000]. */
export function denseModel(bytes) {
  const layer = (i) => `const w${i}: float32[1000, 1000] = random(${i}, -0.05, 0.05)
    a${i} = FULLY_CONNECTED(x${i}, w${i})
    b${i} = ${i % 10 === 0 ? `MUL(a${i}, 1.5)` : `ADD(a${i}, 0.1)`}
    x${i + 1} = RELU(b${i})`;
  return chain("dense", [1, 1000], bytes / 4e6, layer);
}

/** Tiny residual blocks, with a scale, a shift and a ReLU for the optimiser to fold. It takes [1, 4, 4, 4]. */
export function longModel(operators) {
  const block = (i) => `const w${i}: float32[4, 1, 1, 4] = random(${i}, -0.1, 0.1)
    a${i} = CONV_2D(x${i}, w${i})
    b${i} = MUL(a${i}, [0.01, 0.02, 0.03, 0.04])
    c${i} = ADD(b${i}, [0.1, 0.2, 0.3, 0.4])
    d${i} = ADD(c${i}, x${i})
    x${i + 1} = RELU6(d${i})`;
  return chain("long", [1, 4, 4, 4], operators / 5, block);
}

/** Residual 3×3 convolutions. It takes [1, 16, 16, 32]. */
export function deepModel(layers) {
  const block = (i) => `const w${i}: float32[32, 3, 3, 32] = random(${i}, -0.02, 0.02)
    const b${i}: float32[32] = random(${i}, -0.1, 0.1)
    a${i} = CONV_2D(x${i}, w${i}, b${i})
    x${i + 1} = ADD(a${i}, x${i}, fused_activation_function=RELU6)`;
  return chain("deep", [1, 16, 16, 32], layers, block);
}

// A protobuf field: a number is a varint, and anything else is bytes, text or a list of fields.
const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);
function field(number, value) {
  if (typeof value === "number") return Buffer.from([...varint(8 * number), ...varint(value)]);
  const bytes = Array.isArray(value) ? Buffer.concat(value) : Buffer.from(value);
  return Buffer.concat([Buffer.from([...varint(8 * number + 2), ...varint(bytes.length)]), bytes]);
}

/** Residual blocks of Conv, Relu and Add, as an ONNX file. */
export function longOnnxModel(operators) {
  const node = (type, inputs, output) =>
    field(1, [...inputs.map((input) => field(1, input)), field(2, output), field(4, type)]);
  const shape = [1, 4, 4, 4].map((size) => field(1, [field(1, size)]));
  const described = (name) => [field(1, name), field(2, [field(1, [field(1, 1), field(2, shape)])])];
  const count = Math.round(operators / 3);
  const graph = Array.from({ length: count }, (_, i) => [
    field(5, [
      ...[4, 4, 1, 1].map((size) => field(1, size)),
      field(2, 1),
      field(8, `w${i}`),
      field(9, new Float32Array(16).map(Math.random).buffer),
    ]),
    node("Conv", [`x${i}`, `w${i}`], `a${i}`),
    node("Relu", [`a${i}`], `b${i}`),
    node("Add", [`x${i}`, `b${i}`], `x${i + 1}`),
  ]).flat();
  graph.push(field(11, described("x0")), field(12, described(`x${count}`)));
  const path = scratch(`long${count}.onnx`);
  writeFileSync(path, Buffer.concat([field(1, 8), field(7, graph), field(8, [field(2, 17)])]));
  return path;
}
