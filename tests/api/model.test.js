import assert from "node:assert/strict";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { CircletError, open, passes } from "../../dist/circlet.js";
import { fixture, floats, folderWith, root } from "./fixtures.js";

const dense = `input x: float32[?, 2]
  a = FULLY_CONNECTED(x, [[1.0, 2], [-3, 0]], [0.5, 0])
  y = RELU(a)
  output y`;

test("a model runs, again and again, on any fitting arrays", async () => {
  const model = await open(dense);
  const run = async (sample) => (await model.run(sample)).map(({ shape, data }) => [shape, [...data]]);
  const [first] = await model.run([floats([1, 2], [1, 1])]);
  assert.deepEqual(await run([floats([1, 2], [-1, 2])]), [
    [
      [1, 2],
      [3.5, 3],
    ],
  ]);
  assert.deepEqual(await run([floats([2, 2], [0, 0, 1, 0])]), [
    [
      [2, 2],
      [0.5, 0, 1.5, 0],
    ],
  ]);
  for (const level of [2, 3]) {
    assert.deepEqual(await run({ x: { shape: [1, 2], data: Uint8Array.of(level, 0) } }), [
      [
        [1, 2],
        [level + 0.5, 0],
      ],
    ]);
  }
  assert.deepEqual(first, { type: "float32", shape: [1, 2], data: Float32Array.of(3.5, 0) });
  await assert.rejects(
    run([floats([1, 3], [1, 2, 3])]),
    /"x" takes float32\[\?, 2\], but got float32\[1, 3\]/,
  );
});

test("a repeated run follows named inputs, shapes that depend on data, and errors", async () => {
  const model = await open("input n: int32[]\ninput step: int32[]\ny = RANGE(0, n, step)\noutput y");
  const scalar = (value) => ({ shape: [], data: Int32Array.of(value) });
  const range = async (n, step) => [...(await model.run({ step: scalar(step), n: scalar(n) }))[0].data];
  assert.deepEqual(await range(4, 2), [0, 2]);
  assert.deepEqual(await range(6, 3), [0, 3]);
  assert.deepEqual(await range(3, 1), [0, 1, 2]);
  await assert.rejects(range(3, 0), /RANGE/);
  assert.deepEqual(await range(3, 1), [0, 1, 2]);
});

test("a transformation gives a new model, which outlives the old one", async () => {
  const model = await open(dense);
  const optimized = await model.optimize();
  assert.deepEqual((await model.inspect()).operators, { FULLY_CONNECTED: 1, RELU: 1 });
  model.close();
  await assert.rejects(model.inspect(), /closed/);
  assert.deepEqual((await optimized.inspect()).operators, { FULLY_CONNECTED: 1 });
  assert.equal(optimized.optimization.check.verdict, "passed");
  assert.deepEqual(optimized.steps, [{ step: "optimize" }]);
});

test("what is saved opens again, from bytes or a Blob", async () => {
  const model = await open(dense);
  for (const format of ["circle", "tflite", "cir"]) {
    const file = await model.save(format);
    assert.equal(await model.fileSize(format), file.length);
    const again = await open(format === "tflite" ? new Blob([file]) : file);
    assert.deepEqual(
      [again.format, again.inputs],
      [format, [{ name: "x", type: "float32", shape: [-1, 2] }]],
    );
  }
});

test("a part is cut out between named tensors", async () => {
  const part = await (await open(dense)).extract({ outputs: ["a"] });
  assert.deepEqual([...(await part.run([floats([1, 2], [1, 1])]))[0].data], [3.5, -3]);
});

test("edited text keeps the constants that were left out of it", async () => {
  const model = await open(pathToFileURL(join(root, "examples/shuffle.cir")));
  const edited = await model.edit((await model.text({ elide: true })).replace("=RELU", "=RELU6"));
  assert.deepEqual(await edited.constant("hidden/weights"), await model.constant("hidden/weights"));
  assert.equal((await edited.graphs())[0].nodes[0].options.fused_activation_function, "RELU6");
});

test("mistakes are CircletErrors that say what to do", async () => {
  const model = await open(dense);
  await assert.rejects(
    open("input x: float32[1]\ny = NOPE(x)"),
    (error) => error instanceof CircletError && error.position.line === 2,
  );
  await assert.rejects(open("model.circle"), /pass the file's bytes/);
  await assert.rejects(open((await model.save()).subarray(0, 100)), /cut off|damaged/);
  await assert.rejects(model.quantize({ dtpye: "int8" }), /no setting "dtpye"/);
  await assert.rejects(model.quantize({ dtype: "int7" }), /one of uint8, int8, int16/);
  await assert.rejects(model.quantize(), /come from samples/);
  await assert.rejects(model.optimize({ passes: ["fuse_activation"] }), /fuse_activation_function/);
});

test("ONNX external data comes from the model's folder or the given files, and from nowhere else", async () => {
  const [onnx, weights] = ["external.onnx", "external.data"].map((name) => readFileSync(fixture(name)));
  const externalData = [new File([weights], "external.data")];
  for (const model of [
    await open(pathToFileURL(fixture("external.onnx"))),
    await open(onnx, { externalData }),
  ]) {
    assert.deepEqual([...(await model.run([floats([2], [1, 2])]))[0].data], [11, 22]);
  }
  await assert.rejects(open(onnx), /give that file with the model/);
  const folder = folderWith({ "model.onnx": onnx });
  symlinkSync(fixture("external.data"), join(folder, "external.data"));
  await assert.rejects(open(pathToFileURL(join(folder, "model.onnx"))), /outside the model's folder/);
});

test("passes say what they are", async () => {
  const all = new Map((await passes()).map((pass) => [pass.name, pass]));
  assert.deepEqual(
    [all.get("fuse_activation_function").inO1, all.get("shuffle_weight_to_16x1float32").inO1],
    [true, false],
  );
});
