import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { unzipSync } from "fflate";
import { open } from "../../dist/circlet.js";
import { counting, exampleFolder, floats } from "./fixtures.js";

const folder = exampleFolder();
const data = join(folder, "samples.npz");
const model = await (await open(readFileSync(join(folder, "model.circle")))).optimize();

test("the main job keeps the classifier's accuracy, in fewer bytes", async () => {
  const progress = [];
  const small = await model.quantize({ data, onProgress: (event) => progress.push(event) });
  const { accuracy, samples } = await model.compare(small, { data });
  assert.equal(samples, 200);
  assert.ok(accuracy.first > 0.9 && accuracy.second > accuracy.first - 0.02);
  assert.ok((await small.fileSize()) < (await model.fileSize()) / 2);
  assert.deepEqual([small.inputs, small.quantization.error.on], [model.inputs, "calibration"]);
  const calibrating = progress.filter(({ stage }) => stage === "Calibrating").map(({ done }) => done);
  assert.deepEqual([calibrating[0], calibrating.at(-1)], [0, 200]);
  assert.deepEqual(
    calibrating,
    calibrating.toSorted((a, b) => a - b),
  );
});

test("statistics hold each sample's extremes", async () => {
  const doubling = await open("input x: float32[1, 2]\ny = MUL(x, 2.0)\noutput y");
  const arrays = unzipSync(
    await (await doubling.calibrate({ data: floats([3, 2], [1, -2, 3, 4, 0, 5]) })).save(),
  );
  const valuesOf = (name) => [...new Float32Array(arrays[name].slice(128).buffer)];
  assert.deepEqual(
    [valuesOf("min/y.npy"), valuesOf("max/y.npy")],
    [
      [-4, 6, 0],
      [2, 8, 10],
    ],
  );
});

test("the result does not depend on the number of workers", async () => {
  const results = async (jobs) => [
    await model.runAll({ data, jobs }),
    await (await model.calibrate({ data, jobs, hessian: true })).save(),
    await (await model.quantize({ data, jobs })).save(),
  ];
  assert.deepEqual(await results(3), await results(1));
});

test("shards merge into the statistics of the whole", async () => {
  const shards = [];
  for (const index of [1, 2, 3])
    shards.push(await (await model.calibrate({ data, shard: { index, count: 3 } })).save());
  const quantized = async (statistics) =>
    (await model.quantize({ statistics, ranges: "moving-average" })).save();
  assert.deepEqual(await quantized(shards), await quantized(await model.calibrate({ data })));
  const other = await open("input x: float32[1]\ny = ABS(x)\noutput y");
  await assert.rejects(other.quantize({ statistics: shards }), /another model/);
});

test("a job stops when it is cancelled, and the model goes on working", async () => {
  const many = floats([5000, 32, 32, 3], { length: 5000 * 3072 });
  many.data.fill(1);
  for (const jobs of [1, 2]) {
    const controller = new AbortController();
    let latest = 0;
    const onProgress = ({ done }) => {
      latest = done;
      if (done > 0) controller.abort();
    };
    await assert.rejects(model.quantize({ data: many, jobs, signal: controller.signal, onProgress }), {
      name: "AbortError",
    });
    assert.ok(latest < 1000);
  }
  await assert.rejects(model.optimize({ signal: AbortSignal.abort() }), { name: "AbortError" });
  assert.deepEqual((await model.runAll({ data, limit: 3 }))[0].shape, [3, 5]);
});

test("a killed worker fails the job cleanly", async () => {
  const samples = counting(20000).fill(floats([1, 32, 32, 3], counting(3072)));
  once(process, "worker").then(([worker]) => worker.once("message", () => worker.terminate()));
  await assert.rejects(model.calibrate({ data: samples, jobs: 2 }), /the engine stopped/);
  assert.equal((await model.calibrate({ data, jobs: 2 })).samples, 200);
});
