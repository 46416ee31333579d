// Trains the classifier and writes classifier.cir. The result is committed, so no build runs this.

import { writeFileSync } from "node:fs";
import { Tape } from "./autograd.js";
import { drawPictures, seeded } from "./draw.js";
import { Network } from "./network.js";

/** @import { Maps } from "./autograd.js" */
/** @import { Picture } from "./draw.js" */

const STEPS = 900;
const BATCH = 15;
const PEAK_RATE = 0.02;

/**
 * Sets the gradient of the cross-entropy, softmax(logits) − onehot(label), and counts the right answers.
 * @param {Maps} logits @param {Picture[]} pictures
 */
function score({ values, gradient, channels }, pictures) {
  let right = 0;
  for (const [index, { label }] of pictures.entries()) {
    const row = values.subarray(index * channels, (index + 1) * channels);
    const largest = Math.max(...row);
    const weights = row.map((logit) => Math.exp(logit - largest));
    const total = weights.reduce((a, b) => a + b);
    gradient.set(
      weights.map((weight, c) => weight / total - Number(c === label)),
      index * channels,
    );
    right += Number(row[label] === largest);
  }
  return right;
}

/** Returns one step of Adam, which also clears the gradient. @param {Maps} parameter */
function adam({ values, gradient }) {
  const [mean, square] = [new Float64Array(values.length), new Float64Array(values.length)];
  /** @param {number} rate */
  return (rate) => {
    for (let i = 0; i < values.length; i++) {
      mean[i] += 0.1 * (gradient[i] - mean[i]);
      square[i] += 0.01 * (gradient[i] ** 2 - square[i]);
      values[i] -= (rate * mean[i]) / (Math.sqrt(square[i]) + 1e-8);
    }
    gradient.fill(0);
  };
}

const random = seeded(1);
const network = new Network(random);
const updates = network.parameters.map(adam);
let right = 0;
for (let step = 1; step <= STEPS; step++) {
  const tape = new Tape();
  const pictures = drawPictures(BATCH, random);
  right += score(network.forward(tape, pictures), pictures);
  tape.backpropagate();
  for (const update of updates) update(PEAK_RATE * Math.min(step / 30, 1 - step / STEPS));
  if (step % 100 === 0) {
    console.log(`step ${step}: ${(right / BATCH).toFixed(1)}% right`);
    right = 0;
  }
}
writeFileSync(new URL("../classifier.cir", import.meta.url), network.toText());
