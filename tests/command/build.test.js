import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { commandLine, parseRecipe } from "../../dist/circlet.js";
import { exampleFolder } from "../api/fixtures.js";
import { command, commandIn, layerTypes } from "./circlet.js";

const folder = exampleFolder({
  "Oscale.cfg": "[one-optimize]\nfuse_mul_with_conv=True",
  "recipes/.keep": "",
  "odd.cir": `input "a,b": float32[1]\n"$(touch x) 'y'\\n" = ABS("a,b")\nz = NEG("$(touch x) 'y'\\n")\noutput z`,
});
const { attempt, succeed, read, model } = commandIn(folder);

function save(name, text) {
  writeFileSync(join(folder, name), text);
  return name;
}
const operatorsOf = async (name) => (await (await model(name)).inspect()).operators;
const step = (tool, input, output, more = "") =>
  `[${tool}]\ninput_path=${input}\noutput_path=${output}\n${more}\n`;

describe("recipes", { concurrency: 2 }, () => {
  test("a saved recipe gives the same bytes, with paths from its own folder", async () => {
    await succeed(
      "quantize model.circle -O1 --data samples.npz --dtype int16 --limit 20 -o first.circle --save-recipe recipes/r.json",
    );
    assert.equal(parseRecipe(String(read("recipes/r.json"))).model, "../model.circle");
    await succeed("build recipes/r.json -o second.circle");
    assert.deepEqual(read("second.circle"), read("first.circle"));
  });

  test("its command line does the same in a shell, whatever the names", async () => {
    const [input, output] = ["a,b", "$(touch x) 'y'\n"];
    const steps = [{ step: "extract", inputs: [input], outputs: [output] }];
    const line = commandLine({ version: 1, model: "odd.cir", steps, output: "odd part.circle" });
    execFileSync("bash", ["-c", `circlet() { "$0" "${command}" "$@"; }; ${line}`, process.execPath], {
      cwd: folder,
    });
    assert.equal((await model("odd part.circle")).outputs[0].name, output);
    assert.ok(!existsSync(join(folder, "x")));
  });

  test("a wrong recipe is refused by its cause", () => {
    const recipe = { version: 1, model: "a.circle", output: "b.circle", steps: [] };
    for (const [change, message] of [
      [{ version: 2 }, /version 2/],
      [{ modle: "x" }, /no setting "modle"/],
      [{ steps: [{ step: "prune" }] }, /optimize, extract, quantize/],
      [{ steps: [{ step: "quantize", targetSqnr: "30" }] }, /targetSqnr must be a number/],
    ]) {
      assert.throws(() => parseRecipe(JSON.stringify({ ...recipe, ...change })), message);
    }
  });
});

describe("onecc's files", { concurrency: 2 }, () => {
  test("all four steps run in ONE's order, with ONE's defaults", async () => {
    const cfg = `[DEFAULT]\nname: net ; a comment\n\n[onecc]\none-pack=yes\none-quantize=ON\none-codegen=False\none-optimize=1
one-import-tflite=True\ninclude=O1\n${step("one-import-tflite", "model.tflite", "%(name)s.circle")}
${step("one-optimize", "net.circle", "net.opt.circle")}${step("one-pack", "net.q8.circle", "package")}
${step("one-quantize", "net.opt.circle", "net.q8.circle", "input_data=samples.npz\nfake_quantize=False\nevaluate_result=True\nprint_mae=True")}`;
    const said = await succeed("build", save("all.cfg", `\uFEFF${cfg.replaceAll("\n", "\r\n")}`));
    assert.match(
      said,
      /--dtype uint8 --granularity layer .*--min-percentile 1 --max-percentile 99.*MAE for scores is 0\.\d+/s,
    );
    const quantized = await model("package/net.q8/net.q8.circle");
    assert.deepEqual([quantized.inputs[0].type, quantized.outputs[0].type], ["uint8", "uint8"]);
    assert.ok(
      (await quantized.graphs())[0].tensors.every(({ quantization }) => (quantization?.channels ?? 1) === 1),
    );
    assert.deepEqual(JSON.parse(read("package/net.q8/metadata/MANIFEST")).models, ["net.q8.circle"]);
    assert.deepEqual(
      [(await operatorsOf("net.circle")).MUL, (await operatorsOf("net.opt.circle")).MUL],
      [4, undefined],
    );
  });

  test("an ONNX model is imported, made channels last, and given mixed precision", async () => {
    const layout = "convert_nchw_to_nhwc=True\nnchw_to_nhwc_input_shape=True";
    const mixing = "input_data=samples.npz\nlimit=20\nampq=True\nampq_qerror_ratio=0.5";
    const cfg = `[onecc]\none-import-onnx=True\none-optimize=True\none-quantize=True\ninclude=O1
${step("one-import-onnx", "model.onnx", "i.circle")}${step("one-optimize", "i.circle", "i.opt.circle", layout)}
${step("one-quantize", "i.opt.circle", "i.q.circle", mixing)}`;
    await succeed("build", save("onnx.cfg", cfg));
    const mixed = await model("i.q.circle");
    assert.deepEqual(mixed.inputs[0].shape, [-1, 32, 32, 3]);
    assert.ok((await layerTypes(mixed)).includes("int16"));
  });

  test("all option groups count, and the section comes before them", async () => {
    const optimizing = (more) =>
      `[onecc]\none-optimize=True\n${step("one-optimize", "model.circle", "grouped.circle", more)}`;
    await succeed("build -Oscale", save("groups.cfg", optimizing("fuse_activation_function=True")));
    const grouped = await operatorsOf("grouped.circle");
    assert.deepEqual([grouped.MUL, grouped.RELU, grouped.ADD], [undefined, undefined, 5]);
    await succeed("build -O1", save("groups.cfg", optimizing("fuse_activation_function=off")));
    assert.equal((await operatorsOf("grouped.circle")).RELU, 4);
  });

  test("noise, and steps that Circlet lacks, must be asked for by name", async () => {
    const cfg = save(
      "noise.cfg",
      `[onecc]\none-quantize=True\none-codegen=True\n${step("one-quantize", "model.circle", "noisy.circle")}`,
    );
    assert.match((await attempt("build --noise 4", cfg)).stderr, /--skip one-codegen/);
    assert.match((await attempt("build --skip one-codegen", cfg)).stderr, /no input_data.*--noise/);
    assert.match(await succeed("build --skip one-codegen --noise 4", cfg), /4 noise samples/);
  });

  test("workflows run after those that they name", async () => {
    save(
      "early.cfg",
      `[onecc]\none-optimize=True\ninclude=O1\n${step("one-optimize", "model.circle", "early.circle")}`,
    );
    const commands = {
      input_path: "early.circle",
      output_path: "late.circle",
      input_data: "samples.npz",
      quantized_dtype: "int16",
      granularity: "channel",
    };
    const late = { "run-after": ["early"], steps: ["q"], q: { "one-cmd": "one-quantize", commands } };
    const workflow = {
      workflows: ["late", "early"],
      late,
      early: { "cfg-reference": { path: "early.cfg" } },
    };
    await succeed("build", save("workflow.json", JSON.stringify(workflow)));
    assert.deepEqual(await layerTypes(await model("late.circle")), Array(4).fill("int16"));
    workflow.early["run-after"] = ["late"];
    assert.match(
      (await attempt("build", save("cycle.json", JSON.stringify(workflow)))).stderr,
      /late → early → late/,
    );
  });

  const start = `[onecc]\none-optimize=True\none-quantize=True\n${step("one-optimize", "model.circle", "never.circle")}`;
  const quantizing = (more) => start + step("one-quantize", "never.circle", "never.q.circle", more);
  for (const [index, [text, message]] of [
    [quantizing("input_data=missing.h5"), /missing\.h5: no such file/],
    [quantizing("granularity=row"), /one-quantize: granularity is row/],
    [quantizing("save_min_max=maybe"), /True or False/],
    [quantizing("output_path=again"), /line 11: output_path stands twice/],
    [quantizing("input_data=%(input_data)s"), /refers to itself/],
    [`${start}fuse_everything=True`, /no pass fuse_everything/],
    [start, /no section \[one-quantize\]/],
    [Buffer.from(`\uFEFF${start}`, "utf16le"), /UTF-16/],
  ].entries()) {
    test(`${message.source} fails the build, which writes nothing`, async () => {
      const { status, stderr } = await attempt("build", save(`wrong${index}.cfg`, text));
      assert.match(stderr, message);
      assert.deepEqual([status, existsSync(join(folder, "never.circle"))], [1, false]);
    });
  }
});
