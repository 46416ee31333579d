import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { unzipSync } from "fflate";
import { toNpy, toNpz } from "../../dist/circlet.js";
import { exampleFolder, floats } from "../api/fixtures.js";
import { commandIn, layerTypes } from "./circlet.js";

const hostile = "\\x1b]0;x\\x07\u009b2J\u202e<script>";
const folder = exampleFolder({
  "tiny.cir": "input x: float32[1, 2]\na = FULLY_CONNECTED(x, [[1.0, 2], [-3, 0]])\ny = RELU(a)\noutput y",
  "codes.cir": `input x: int8[2] {scale=0.5, zero_point=1}
    y: int8[2] {scale=0.25, zero_point=-3} = ADD(x, x)\noutput y`,
  "tiny.npz": toNpz({ anything: floats([2, 2], [1, 1, -1, 0]) }),
  "hostile.cir": `input "${hostile}": float32[1, 2]\ny: float32[1] = "${hostile}"("${hostile}")\noutput y`,
  "page.circle": "<!DOCTYPE html>",
  "untyped.json": '{"layers": [{"name": "stem/relu"}]}',
  "qconf.json": '\uFEFF{"layers": [{"name": "stem/relu", "dtype": "int16", "granularity": "channel"}]}',
});
const { attempt, succeed, read, model } = commandIn(folder);

describe("each command", { concurrency: 2 }, () => {
  test("inspect", async () => {
    const { operators, weightBytes, multiplyAdds, inputs } = JSON.parse(
      await succeed("inspect tiny.cir --json"),
    );
    assert.deepEqual([operators, weightBytes, multiplyAdds], [{ FULLY_CONNECTED: 1, RELU: 1 }, 16, 4]);
    assert.deepEqual(inputs, [{ name: "x", type: "float32", shape: [1, 2] }]);
    assert.match(
      await succeed("inspect model.tflite"),
      /TFLite.*picture +float32\[1, 32, 32, 3\].*CONV_2D +4/s,
    );
  });

  test("convert follows the suffix, and loses nothing", async () => {
    await succeed("convert model.tflite -o text.CIR");
    await succeed("convert text.CIR -o back.tflite");
    assert.deepEqual(read("back.tflite"), read("model.tflite"));
  });

  test("extract", async () => {
    await succeed("extract model.circle --inputs stem/relu --outputs down/conv,down/relu -o part.circle");
    const { inputs, outputs } = await model("part.circle");
    assert.deepEqual(
      [...inputs, ...outputs].map(({ name }) => name),
      ["stem/relu", "down/conv", "down/relu"],
    );
  });

  test("optimize is -O1, unless passes are named", async () => {
    const counts = async (flags, file) => {
      await succeed(`optimize model.circle ${flags} -o ${file}`);
      const { MUL = 0, RELU = 0 } = (await (await model(file)).inspect()).operators;
      return [MUL, RELU];
    };
    assert.deepEqual(await counts("", "o1.circle"), [0, 0]);
    assert.deepEqual(await counts("--fuse_activation_function --no-verify", "fused.circle"), [4, 0]);
    assert.deepEqual(await counts("--O1 --without fuse_activation_function", "unfused.circle"), [0, 4]);
  });

  test("passes", async () => {
    const pass = JSON.parse(await succeed("passes --json")).find(
      ({ name }) => name === "fuse_activation_function",
    );
    assert.deepEqual([pass.inO1, pass.changesResults, typeof pass.summary], [true, false, "string"]);
  });

  test("run", async () => {
    await succeed("run tiny.cir --data tiny.npz -o outputs.npz");
    assert.deepEqual(Object.entries(unzipSync(read("outputs.npz"))), [
      ["output0.npy", toNpy(floats([2, 2], [3, 0, 0, 3]))],
    ]);
  });

  test("calibrate in shards, then quantize", async () => {
    for (const k of [1, 2])
      await succeed(`calibrate model.circle -O1 --data samples.npz --shard ${k}/2 -o ${k}.npz`);
    const said = await succeed(
      "quantize model.circle -O1 --stats 1.npz 2.npz --dtype int16 -o sharded.circle",
    );
    assert.match(said, /not measured/);
    assert.deepEqual(await layerTypes(await model("sharded.circle")), Array(4).fill("int16"));
    assert.match(
      (await attempt("quantize model.circle --stats 1.npz -o other.circle")).stderr,
      /another model/,
    );
  });

  test("quantize is uint8 for Circle and int8 for TFLite, and says what it cost", async () => {
    for (const [file, type] of [
      ["q.circle", "uint8"],
      ["q.tflite", "int8"],
    ]) {
      const said = await succeed(
        `quantize model.circle -O1 --data pictures --pixels 0..255 --test-data samples.npz -o ${file}`,
      );
      assert.match(said, /on 200 test samples: \d+\.\d dB.*Accuracy.*Size: /s);
      const quantized = await model(file);
      assert.deepEqual(
        [await layerTypes(quantized), quantized.inputs[0].type],
        [Array(4).fill(type), "float32"],
      );
    }
  });

  test("quantize takes qconf and ONE's spelling", async () => {
    await succeed(
      "quantize model.circle -O1 --data samples.npz --config qconf.json --output_type uint8 -o mixed.circle",
    );
    const mixed = await model("mixed.circle");
    assert.deepEqual(
      [await layerTypes(mixed), mixed.outputs[0].type],
      [["int16", "uint8", "uint8", "uint8"], "uint8"],
    );
  });

  test("quantize edits a quantized model", async () => {
    const gridOf = async (file, name) => {
      const { type, quantization } = await (await model(file)).tensor(name);
      return [type, ...quantization.scales, ...quantization.zeroPoints];
    };
    await succeed("quantize codes.cir --requantize -o unsigned.circle");
    assert.deepEqual(await gridOf("unsigned.circle", "y"), ["uint8", 0.25, 125]);
    await succeed(
      "quantize unsigned.circle --force_quantparam --tensor_name x --scale 2 --zero_point 7 -o forced.circle",
    );
    await succeed(
      "quantize forced.circle --copy_quantparam --src_tensor_name x --dst_tensor_name y -o copied.circle",
    );
    assert.deepEqual(await gridOf("copied.circle", "y"), ["uint8", 2, 7]);
    await succeed("quantize codes.cir --fake-quantize -o fake.circle");
    const [{ data }] = await (await model("fake.circle")).run([floats([2], [0.6, -1.4])]);
    assert.deepEqual([...data], [1, -3]);
  });

  test("compare reports, and can fail a check", async () => {
    await succeed("quantize model.circle --weights-only -o weights.circle");
    const line = "compare model.circle weights.circle --data samples.npz --limit 20";
    const { sqnr, samples, layers } = JSON.parse(
      await succeed(`${line} --json --report report.html --min-sqnr 10`),
    );
    assert.ok(sqnr > 10 && sqnr < 90 && samples === 20 && layers.length > 0);
    assert.match(String(read("report.html")), /stem\/conv/);
    assert.equal((await attempt(`${line} --min-sqnr 90`)).status, 1);
  });

  test("draw shows before and after, and fails if a pass does not fire", async () => {
    await succeed("draw tiny.cir --fuse_activation_function -o fused.svg");
    assert.match(String(read("fused.svg")), /^<svg.*Before.*After/s);
    const { status, stderr } = await attempt(
      "draw tiny.cir --fuse_activation_function --fold_dequantize -o idle.svg",
    );
    assert.deepEqual(
      [status, /fold_dequantize did not fire/.test(stderr), existsSync(join(folder, "idle.svg"))],
      [1, true, false],
    );
  });

  test("names stay text in the terminal and in SVG", async () => {
    for (const line of ["inspect", "inspect --json", "inspect --graph", "run --data tiny.npz -o h.npz"]) {
      const { stdout, stderr } = await attempt(line, "hostile.cir");
      assert.match(stdout + stderr, /2J/);
      assert.doesNotMatch((stdout + stderr).replaceAll("\n", ""), /[\p{Cc}\u202e]/u);
    }
    await succeed("draw hostile.cir -o hostile.svg");
    assert.doesNotMatch(String(read("hostile.svg")), /<script/);
  });
});

describe("a failure is one line, with its status and no output", { concurrency: 2 }, () => {
  for (const [status, line, message] of [
    [1, "convert missing.circle -o x.circle", /^missing\.circle: no such file/],
    [1, "convert page.circle -o x.circle", /^page\.circle: this is a web page/],
    [1, "convert samples.npz -o x.circle", /^samples\.npz: this is a NumPy archive/],
    [1, "convert tiny.cir -o nowhere/x.circle", /folder does not exist/],
    [1, "extract tiny.cir --outputs nope -o x.circle", /^tiny\.cir: .*"nope"/],
    [1, "run model.circle --data tiny.npz -o x.npz", /^tiny\.npz: .*\[1, 32, 32, 3\].*\[2, 2\]/],
    [1, "run model.circle --data model.tflite -o x.npz", /^model\.tflite: this is a TFLite model, not data/],
    [1, "quantize model.circle --data pictures -o x.circle", /^pictures: .*add --pixels/],
    [1, "quantize model.circle --stats tiny.npz -o x.circle", /^tiny\.npz: .*statistics/],
    [
      1,
      "quantize model.circle --noise 4 --config untyped.json -o x.circle",
      /^untyped\.json: entry 1: .*"dtype"/,
    ],
    [2, "quantize model.circle -o x.circle", /give --data or --stats/],
    [2, "quantize model.circle --data samples.npz --dtype int7 -o x.circle", /one of uint8, int8, int16/],
    [2, "calibrate model.circle --data samples.npz --shard 0/2 -o x.npz", /I from 1 to N/],
    [2, "run model.circle --data samples.npz --jobs 0 -o x.npz", /above 0/],
    [2, "optimize model.circle --no_such_pass -o x.circle", /unknown option/],
    [2, "optimize model.circle", /required option '-o/],
    [2, "convert model.circle -o x.onnx", /must end in \.circle/],
  ]) {
    test(line, async () => {
      const { stdout, stderr, ...result } = await attempt(line);
      assert.match(stderr, message);
      assert.deepEqual([result.status, stdout, stderr.trimEnd().split("\n").length], [status, "", 1]);
      assert.ok(!["x.circle", "x.npz", "x.onnx"].some((name) => existsSync(join(folder, name))));
    });
  }
});
