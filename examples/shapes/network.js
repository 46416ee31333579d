// The classifier: its layers as they are trained, and as they are written in .cir text.

import { Maps } from "./autograd.js";
import { CLASSES, SIZE } from "./draw.js";

/** @import { Tape } from "./autograd.js" */
/** @import { Picture, Random } from "./draw.js" */

/** A 3×3 convolution, batch norm and ReLU. A residual block adds its input before the ReLU. */
const BLOCKS = [
  { name: "stem", inputs: 3, outputs: 8, stride: 2, residual: false },
  { name: "down", inputs: 8, outputs: 16, stride: 2, residual: false },
  { name: "block", inputs: 16, outputs: 16, stride: 1, residual: true },
  { name: "head", inputs: 16, outputs: 32, stride: 2, residual: false },
];
const FEATURES = 32;

export class Network {
  /** @param {Random} random */
  constructor(random) {
    /** He's initialisation. @param {number} outputs @param {number} size @param {number} inputs */
    const weights = (outputs, size, inputs) =>
      filled(
        new Maps(outputs, size, inputs),
        () => (2 * random() - 1) * Math.sqrt(6 / (size * size * inputs)),
      );
    this.blocks = BLOCKS.map((block) => ({
      ...block,
      filter: weights(block.outputs, 3, block.inputs),
      gain: filled(new Maps(1, 1, block.outputs), () => 1),
      shift: new Maps(1, 1, block.outputs),
      // Moving averages, which replace the batch's own statistics once training is over.
      mean: new Float64Array(block.outputs),
      deviation: new Float64Array(block.outputs),
    }));
    this.weights = weights(CLASSES.length, 1, FEATURES);
    this.bias = new Maps(1, 1, CLASSES.length);
    this.parameters = [...this.blocks.flatMap((b) => [b.filter, b.gain, b.shift]), this.weights, this.bias];
  }

  /** The logits of a batch. @param {Tape} tape @param {Picture[]} pictures */
  forward(tape, pictures) {
    let x = new Maps(pictures.length, SIZE, 3);
    for (const [index, { pixels }] of pictures.entries()) x.values.set(pixels, index * pixels.length);
    for (const block of this.blocks) {
      const { y, mean, deviation } = tape.normalize(tape.convolve(x, block.filter, block.stride));
      block.mean = block.mean.map((old, c) => old + 0.02 * (mean[c] - old));
      block.deviation = block.deviation.map((old, c) => old + 0.02 * (deviation[c] - old));
      const normalized = tape.add(tape.multiply(y, block.gain), block.shift);
      x = tape.relu(block.residual ? tape.add(normalized, x) : normalized);
    }
    return tape.add(tape.convolve(tape.pool(x), this.weights, 1), this.bias);
  }

  /** Batch norm and ReLU stay operators of their own, as a converter would leave them. */
  toText() {
    const lines = [
      "# Tells five shapes apart, in RGB pictures of 0..255. Written by shapes/train.js.",
      "circlet 1",
      `input picture: float32[1, ${SIZE}, ${SIZE}, 3]`,
    ];
    let x = "picture";
    for (const { name, inputs, outputs, stride, residual, filter, gain, shift, mean, deviation } of this
      .blocks) {
      const scale = gain.values.map((value, c) => value / deviation[c]);
      const offset = shift.values.map((value, c) => value - mean[c] * scale[c]);
      lines.push(
        "",
        constant(`${name}/filter`, [outputs, 3, 3, inputs], filter.values),
        `const ${name}/bias: float32[${outputs}] = 0`,
        constant(`${name}/scale`, [outputs], scale),
        constant(`${name}/offset`, [outputs], offset),
        `${name}/conv = CONV_2D(${x}, ${name}/filter, ${name}/bias, padding=SAME, stride_w=${stride}, stride_h=${stride})`,
        `${name}/scaled = MUL(${name}/conv, ${name}/scale)`,
        `${name}/norm = ADD(${name}/scaled, ${name}/offset)`,
        ...(residual ? [`${name}/sum = ADD(${name}/norm, ${x})`] : []),
        `${name}/relu = RELU(${name}/${residual ? "sum" : "norm"})`,
      );
      x = `${name}/relu`;
    }
    lines.push(
      "",
      constant("dense/weights", [CLASSES.length, FEATURES], this.weights.values),
      constant("dense/bias", [CLASSES.length], this.bias.values),
      `pooled = MEAN(${x}, [1, 2])`,
      "logits = FULLY_CONNECTED(pooled, dense/weights, dense/bias)",
      "scores = SOFTMAX(logits)",
      "output scores\n",
    );
    return lines.join("\n");
  }
}

/** @param {Maps} maps @param {() => number} value */
function filled(maps, value) {
  maps.values.set(maps.values.map(value));
  return maps;
}

/** @param {string} name @param {number[]} shape @param {Float64Array} values */
function constant(name, shape, values) {
  const numbers = Array.from(values, (value) => Number(value.toPrecision(4)));
  return `const ${name}: float32[${shape.join(", ")}] = [${numbers.join(", ")}]`;
}
