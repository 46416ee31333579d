// Commands that have a target of their own: start-up, large models, memory, the optimiser and GPTQ.
import { statSync } from "node:fs";
import { duration, median, megabytes, realModel, scratch, timeCommand, timeNode } from "./measure.js";
import { denseModel, longModel, outsideModel } from "./models.js";
import { against, atMost } from "./rows.js";
import { randomSamples } from "./samples.js";

const output = ["-o", scratch("output.circle")];

export function* inspect() {
  const pairs = Array.from({ length: 15 }, () => [
    timeCommand("inspect", realModel("resnet8", "model.circle")),
    timeNode("-e", ""),
  ]);
  const [ms, empty] = [0, 1].map((side) => median(pairs.map((pair) => pair[side].ms)));
  yield {
    ...atMost("inspect resnet8, against an empty Node program", ms - empty, 100),
    circlet: duration(ms),
    peer: duration(empty),
    result: `${duration(ms - empty)} more`,
  };
}

export function* large() {
  const model = denseModel(400e6);
  const { ms, peakBytes } = timeCommand("optimize", model, "--no-verify", ...output);
  yield atMost("Open, optimise and save 400 MB", ms, 5000);
  yield against("Its peak memory, against the file", peakBytes, statSync(model).size, 2.5, megabytes);
}

export function* memory() {
  const peak = (model, count, shape) =>
    timeCommand("quantize", model, "--data", randomSamples(count, shape), "--jobs", "2", ...output).peakBytes;
  for (const [work, model, count, shape] of [
    ["Memory to quantize 100 MB: 300 samples, against 30", denseModel(100e6), 300, [1000]],
    ["The same for resnet8: 10,000, against 1,000", realModel("resnet8", "model.circle"), 1e4, [32, 32, 3]],
  ]) {
    yield against(work, peak(model, count, shape), peak(model, count / 10, shape), 1.25, megabytes);
  }
}

export function* optimize() {
  const time = (operators) => timeCommand("optimize", longModel(operators), "-O1", ...output).ms;
  const usual = median([time(1e4), time(1e4), time(1e4)]);
  yield atMost("optimize -O1 with its check, 10,000 operators", usual, 1000);
  yield against("100,000 operators, against 10,000", time(1e5), usual, 12);
}

export function* gptq({ models }) {
  const time = (model, shape) =>
    timeCommand(
      "quantize",
      model,
      "--weights",
      "int4",
      "--method",
      "gptq",
      "--data",
      randomSamples(100, shape),
      ...output,
    );
  const hand = time(realModel("hand_landmark_lite", "model.circle"), [224, 224, 3]);
  yield atMost("GPTQ on 100 samples: hand_landmark_lite", hand.ms, 30_000);
  const resnet = time(outsideModel(models, "resnet18.onnx"), [3, 224, 224]);
  yield atMost("GPTQ on 100 samples: ResNet-18", resnet.ms, 120_000);
  yield atMost("Its peak memory", resnet.peakBytes, 2e9, megabytes);
}
