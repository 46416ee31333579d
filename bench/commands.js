// Start-up, large models, and how time and memory grow.
import { statSync, writeFileSync } from "node:fs";
import { duration, median, megabytes, realModel, scratch, timeCommand, timeNode } from "./measure.js";
import { randomSamples } from "./samples.js";

const output = scratch("output.circle");

/** Writes a chain of `count` blocks as a Circle file. block(i) is text that makes x{i + 1} from x{i}. */
function chain(name, shape, count, block) {
  const blocks = Array.from({ length: count }, (_, i) => block(i));
  writeFileSync(
    scratch("chain.cir"),
    [`input x0: float32[${shape}]`, ...blocks, `output x${count}`].join("\n"),
  );
  timeCommand("convert", scratch("chain.cir"), "-o", scratch(name));
  return scratch(name);
}

/** Dense layers of 4 MB each, every tenth with a scale that the optimiser folds in. */
function denseModel(size) {
  const layer = (i) => `const w${i}: float32[1000, 1000] = random(${i}, -0.05, 0.05)
    a${i} = FULLY_CONNECTED(x${i}, w${i})
    b${i} = ${i % 10 === 0 ? `MUL(a${i}, 1.5)` : `ADD(a${i}, 0.1)`}
    x${i + 1} = RELU(b${i})`;
  return chain(`dense${size}.circle`, [1, 1000], size / 4e6, layer);
}

function residualModel(operators) {
  const block = (i) => `const w${i}: float32[4, 1, 1, 4] = random(${i}, -0.1, 0.1)
    a${i} = CONV_2D(x${i}, w${i})
    b${i} = MUL(a${i}, [0.01, 0.02, 0.03, 0.04])
    c${i} = ADD(b${i}, [0.1, 0.2, 0.3, 0.4])
    d${i} = ADD(c${i}, x${i})
    x${i + 1} = RELU6(d${i})`;
  return chain(`residual${operators}.circle`, [1, 4, 4, 4], operators / 5, block);
}

export function* inspect() {
  const pairs = Array.from({ length: 15 }, () => [
    timeCommand("inspect", realModel("resnet8", "model.circle")),
    timeNode("-e", ""),
  ]);
  const [ms, empty] = [0, 1].map((side) => median(pairs.map((pair) => pair[side].ms)));
  const work = "inspect, against an empty Node program";
  yield {
    work,
    circlet: duration(ms),
    peer: duration(empty),
    result: `${duration(ms - empty)} more`,
    target: "≤ 100 ms",
    met: ms - empty <= 100,
  };
}

export function* large() {
  const model = denseModel(400e6);
  const { ms, peakBytes } = timeCommand("optimize", model, "--no-verify", "-o", output);
  const ratio = peakBytes / statSync(model).size;
  yield { work: "Open, optimise and save 400 MB", circlet: duration(ms), target: "≤ 5 s", met: ms <= 5000 };
  yield {
    work: "Its peak memory",
    circlet: megabytes(peakBytes),
    result: `${ratio.toFixed(2)}× the file`,
    target: "≤ 2.5×",
    met: ratio <= 2.5,
  };
}

/** The larger case against the one that is a tenth of it. */
const tenfold = (work, [small, big], show, most) => ({
  work,
  circlet: show(big),
  peer: show(small),
  result: `${(big / small).toFixed(2)}×`,
  target: `≤ ${most}×`,
  met: big / small <= most,
});

export function* memory() {
  const peaks = (model, shape, counts) =>
    counts.map(
      (count) =>
        timeCommand("quantize", model, "--data", randomSamples(count, shape), "--jobs", "2", "-o", output)
          .peakBytes,
    );
  yield tenfold(
    "Quantize 100 MB: 300 samples, against 30",
    peaks(denseModel(100e6), [1000], [30, 300]),
    megabytes,
    1.25,
  );
  yield tenfold(
    "Quantize resnet8: 10,000, against 1,000",
    peaks(realModel("resnet8", "model.circle"), [32, 32, 3], [1e3, 1e4]),
    megabytes,
    1.25,
  );
}

export function* growth() {
  const times = [1e4, 1e5].map(
    (operators) => timeCommand("optimize", residualModel(operators), "-o", output).ms,
  );
  yield {
    work: "optimize 10,000 operators, with the check",
    circlet: duration(times[0]),
    target: "≤ 1 s",
    met: times[0] <= 1000,
  };
  yield tenfold("optimize 100,000 operators, against 10,000", times, duration, 12);
}
