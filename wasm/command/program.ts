// The subcommands and their options. actions.ts has what they do.
import { Command, InvalidArgumentError, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { printable } from "../error.ts";
import { passes } from "../index.ts";
import * as settings from "../settings.ts";
import * as actions from "./actions.ts";
import { build } from "./build.ts";
import { addPasses, addSettings, respell, splitList } from "./options.ts";

const modelFormats = ".circle, .tflite or .cir";
const dataKinds = "an .npz, .npy, HDF5, zip or list file, or a folder of arrays, raw files or pictures";

function parseShard(text: string) {
  const [index, count] = (/^(\d+)\/(\d+)$/.exec(text) ?? []).slice(1).map(Number);
  if (!(index >= 1 && index <= count)) throw new InvalidArgumentError("It must be I/N, with I from 1 to N.");
  return { index, count };
}

function parsePort(text: string) {
  if (!/^\d+$/.test(text) || Number(text) > 65535)
    throw new InvalidArgumentError("It must be from 0 to 65535.");
  return Number(text);
}

const collect = (text: string, earlier: string[] = []) => [...earlier, ...splitList(text)];

const groups = {
  Optimiser: settings.optimizeSettings,
  "Opening ONNX": settings.openSettings,
  Samples: { ...settings.dataSettings, ...settings.jobSettings },
  Quantization: settings.quantizeSettings,
  Thresholds: actions.thresholdSettings,
  Tensors: settings.extractSettings,
};

const output = (kinds: string) =>
  new Option("-o, --output <FILE>", `the file to write: ${kinds}`).makeOptionMandatory();
const data = () => new Option("--data <DATA>", `the samples: ${dataKinds}`);
const json = () => new Option("--json", "print the result as JSON");

function addModelCommands(program: Command) {
  const add = (
    usage: string,
    summary: string,
    action: actions.Action,
    own: Option[],
    ...shared: (keyof typeof groups)[]
  ) => {
    const command = program
      .command(usage)
      .description(summary)
      .action(() => action(command));
    for (const option of own) command.addOption(option);
    for (const group of [...shared, "Opening ONNX" as const]) addSettings(command, group, groups[group]);
  };
  const graph = new Option("--graph", "print every operator and tensor as text, without large constants");
  add("inspect <MODEL>", "Show inputs, outputs, operator counts and costs", actions.inspect, [
    json(),
    graph.conflicts("json"),
  ]);
  add("convert <MODEL>", "Change the format and nothing else", actions.transform, [output(modelFormats)]);
  add(
    "extract <MODEL>",
    "Cut out the part between named tensors",
    actions.transform,
    [output(modelFormats)],
    "Tensors",
  );
  add(
    "optimize <MODEL>",
    "Rewrite the graph and check the result; with no pass, -O1",
    actions.transform,
    [output(modelFormats), json()],
    "Optimiser",
  );
  program
    .command("passes")
    .description("List the optimiser's passes")
    .addOption(json())
    .action(actions.listPasses);

  const running = [
    data().makeOptionMandatory(),
    output(".npz"),
    new Option("--keep-state", "carry a model's state from one sample to the next"),
  ];
  add("run <MODEL>", "Run every sample", actions.run, running, "Samples");

  const calibrating = [
    data().makeOptionMandatory(),
    output(".npz"),
    new Option("--hessian", "also record each weighted layer's Hessian, for GPTQ"),
    new Option("--shard <I/N>", "use the Ith of N runs of samples, counting from 1").argParser(parseShard),
  ];
  add(
    "calibrate <MODEL>",
    "Record statistics for quantize",
    actions.calibrate,
    calibrating,
    "Samples",
    "Optimiser",
  );

  const quantizing = [
    data(),
    new Option("--stats <STATS.npz...>", "statistics from calibrate, merged in the order given"),
    new Option(
      "--test-data <DATA>",
      "where to measure the error (default: a few of the calibration samples)",
    ),
    output(modelFormats),
    new Option(
      "--save-config <FILE>",
      "where the layers that a search raised go, as qconf (default: beside the output)",
    ),
    new Option("--save-recipe <FILE>", "also save the job as a recipe for build"),
    json(),
  ];
  add(
    "quantize <MODEL>",
    "Quantize, and measure what it cost",
    actions.transform,
    quantizing,
    "Quantization",
    "Samples",
    "Optimiser",
  );

  const comparing = [
    data().makeOptionMandatory(),
    new Option("--report <FILE>", "also write one HTML page with plots"),
    new Option("--no-layers", "measure only the outputs, which is quicker"),
    json(),
  ];
  add(
    "compare <A> <B>",
    "Measure B's error against A at each output and layer",
    actions.compare,
    comparing,
    "Thresholds",
    "Samples",
  );

  const drawing = [
    output(".svg"),
    new Option("--subgraph <N>", "which one to draw (default: 0)").argParser(Number),
  ];
  add(
    "draw <MODEL>",
    "Draw the graph; with passes, before and after, failing if one does not fire",
    actions.draw,
    drawing,
    "Optimiser",
  );
}

export function createProgram(): Command {
  const outputError = (text: string) => process.stderr.write(text.split("\n").map(printable).join("\n"));
  const program = new Command("circlet")
    .description("Optimise, calibrate and quantize Circle, TFLite and ONNX models.")
    .version(manifest.version)
    .configureOutput({ outputError })
    .exitOverride()
    .addHelpText(
      "after",
      "\nThe main job:\n  circlet quantize model.circle -O1 --data samples.npz -o small.circle",
    );
  addModelCommands(program);
  const builder = program
    .command("build <FILE>")
    .description("Run a recipe, an onecc .cfg file or an onecc workflow")
    .option("--model <MODEL>", "recipe: in place of its model")
    .option("--data <DATA>", "recipe: in place of its data")
    .option("-o, --output <FILE>", "recipe: in place of its output")
    .option("-O <GROUP>", "onecc: add an option group: 1, 2, or NAME for ONAME.cfg beside the file", collect)
    .option("--skip <STEP>", "onecc: leave out an enabled step, such as one-codegen", collect)
    .action(build);
  addSettings(builder, "Calibration", { noise: settings.quantizeSettings.noise, ...settings.jobSettings });
  program
    .command("serve")
    .description("Serve the playground to this machine alone")
    .option("--port <N>", "default: 8080, or any free one", parsePort)
    .action(async (flags) => (await import("./serve.ts")).serve(flags));
  return program;
}

/**
 * Node 20 has relaxed SIMD behind a flag, and optimises code that has hardly run; this budget is that of
 * later versions. Both count only as the engine starts. While a flag is set, Node's own modules cannot use
 * their code cache, and workers start slowly.
 */
async function startEngineInNode20() {
  const { setFlagsFromString } = await import("node:v8");
  setFlagsFromString("--experimental-wasm-relaxed-simd --wasm-tiering-budget=13000000");
  await passes();
  setFlagsFromString("--no-experimental-wasm-relaxed-simd --wasm-tiering-budget=1800000");
}

export async function runProgram(words: string[]) {
  const program = createProgram();
  const command = program.commands.find((candidate) => candidate.name() === words[0]);
  const takes = (flag: string) => command?.options.some(({ short, long }) => flag === (long ?? short));
  if (command && process.versions.node.startsWith("20.")) await startEngineInNode20();
  if (command && takes("--passes")) addPasses(command, await passes(), command.name() !== "optimize");
  await program.parseAsync(command ? respell(words, command) : words, { from: "user" });
}
