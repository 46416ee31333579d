// What the subcommands that take a model do.
import { dirname, extname, relative } from "node:path";
import type { Command } from "commander";
import { fail, inContext } from "../error.ts";
import { type CalibrateSettings, type Comparison, type Model, passes, type Step, toNpz } from "../index.ts";
import { parseJson } from "../recipe.ts";
import * as settings from "../settings.ts";
import { pick } from "../settings.ts";
import { applySteps, type Job, printStages, runJob, withPaths } from "./job.ts";
import { blaming, formatOf, jsonOutput, openModel, readJson } from "./models.ts";
import { type Flags, optimizeSettingsOf, splitList } from "./options.ts";
import { expectWritable, writeOutputs } from "./outputs.ts";
import { printComparison, printPasses, printSummary } from "./reports.ts";
import { counted, print, printJson, UsageError, withProgress } from "./terminal.ts";

export type Action = (command: Command) => Promise<void>;

export const thresholdSettings: settings.Table<{ minSqnr?: number; minAccuracy?: number }> = {
  minSqnr: { kind: "number", help: "fail if the worst output, or part of one, is below this many dB" },
  minAccuracy: { kind: "number", help: "fail if B's accuracy is below this many percent" },
};

function parseDimensions(text: string): object {
  if (text.startsWith("{")) return parseJson(text);
  const parse = (pair: string) => {
    const found = /^(.+)=(\d+)$/.exec(pair.trim());
    if (!found)
      throw new UsageError(`--dimensions takes names with sizes, as batch=1,length=128, not ${pair}`);
    return [found[1], Number(found[2])];
  };
  return Object.fromEntries(splitList(text).map(parse));
}

function openSettingsOf(flags: Flags) {
  return pick(settings.openSettings, {
    ...flags,
    dimensions: flags.dimensions && parseDimensions(String(flags.dimensions)),
  });
}

function dataOptionsOf(flags: Flags) {
  return {
    ...pick(settings.dataSettings, flags),
    ...pick(settings.jobSettings, flags),
    data: String(flags.data),
  };
}

async function quantizeStepOf(flags: Flags): Promise<Step> {
  const text = flags.config as string | undefined;
  const config = text?.startsWith("{")
    ? await inContext("--config", () => parseJson(text))
    : text && (await readJson(text));
  const quantizing = pick(settings.quantizeSettings, { ...flags, config });
  const converts = Object.keys(pick(settings.conversionSettings, flags)).length > 0;
  if (!(flags.data || flags.stats || quantizing.weightsOnly || quantizing.noise || converts))
    throw new UsageError(settings.noSamples);
  return { step: "quantize", ...quantizing, ...pick(settings.dataSettings, flags) };
}

async function jobOf(command: Command): Promise<Job> {
  const flags = command.opts();
  const steps: Step[] = [];
  const optimizing = optimizeSettingsOf(command);
  if (optimizing) steps.push({ step: "optimize", ...optimizing });
  if (command.name() === "extract") steps.push({ step: "extract", ...pick(settings.extractSettings, flags) });
  if (command.name() === "quantize") steps.push(await quantizeStepOf(flags));
  const { data, testData, stats: statistics, jobs, output } = flags;
  return {
    model: command.args[0],
    open: openSettingsOf(flags),
    data,
    testData,
    statistics,
    jobs,
    configFile: flags.config?.startsWith("{") ? "--config" : flags.config,
    steps,
    output,
  };
}

/** The job, with the stages of its model, for a command whose output is no model. */
async function prepare(command: Command, suffix: string): Promise<[Job, Model[]]> {
  const job = await jobOf(command);
  if (extname(job.output).toLowerCase() !== suffix)
    throw new UsageError(`${job.output}: the output must end in ${suffix}`);
  await expectWritable(job.output);
  return [job, await applySteps(await openModel(job.model, job.open), job)];
}

function recipeOutput(path: string, { jobs: _, configFile: __, ...job }: Job) {
  return jsonOutput(path, { version: 1, ...withPaths(job, (file) => relative(dirname(path), file)) });
}

export const transform: Action = async (command) => {
  const { output, json, saveConfig, saveRecipe } = command.opts();
  if (!formatOf(output)) throw new UsageError(`${output}: the output must end in .circle, .tflite or .cir`);
  const job = await jobOf(command);
  await runJob(job, { json, saveConfig, also: saveRecipe && [recipeOutput(saveRecipe, job)] });
};

export const inspect: Action = async (command) => {
  const [path] = command.args;
  const flags = command.opts();
  const model = await openModel(path, openSettingsOf(flags));
  if (flags.graph) {
    for (const line of (await model.text({ elide: true })).trimEnd().split("\n")) print(line);
    return;
  }
  const summary = await blaming([path], () => model.inspect());
  if (flags.json) printJson(summary);
  else printSummary(path, summary);
};

export async function listPasses({ json }: Flags) {
  (json ? printJson : printPasses)(await passes());
}

export const run: Action = async (command) => {
  const flags = command.opts();
  const [job, [model]] = await prepare(command, ".npz");
  const options = { ...dataOptionsOf(flags), keepState: flags.keepState };
  const outputs = await blaming([job.model, job.data], () =>
    withProgress((progress) => model.runAll({ ...options, ...progress })),
  );
  const arrays = Object.fromEntries(outputs.map((tensor, position) => [`output${position}`, tensor]));
  await writeOutputs([{ path: job.output, content: toNpz(arrays) }]);
  for (const [key, { type, shape }] of Object.entries(arrays)) print(`${key}: ${type}[${shape.join(", ")}]`);
};

export const calibrate: Action = async (command) => {
  const { hessian, shard } = command.opts<CalibrateSettings>();
  const [job, stages] = await prepare(command, ".npz");
  const options = { ...dataOptionsOf(command.opts()), hessian, shard };
  const statistics = await blaming([job.model, job.data], () =>
    withProgress((progress) => stages[stages.length - 1].calibrate({ ...options, ...progress })),
  );
  await writeOutputs([{ path: job.output, content: await statistics.save() }]);
  printStages(stages);
  const hessians = hessian ? ` and ${counted(statistics.hessians.length, "Hessian")}` : "";
  print(`Recorded ranges${hessians} on ${counted(statistics.samples, "sample")} (${job.output})`);
};

function checkThresholds({ sqnr, accuracy }: Comparison, flags: Flags) {
  const { minSqnr, minAccuracy } = pick(thresholdSettings, flags);
  if (minSqnr !== undefined && !(sqnr >= minSqnr))
    fail(`its worst output has ${sqnr.toFixed(2)} dB, below --min-sqnr ${minSqnr}`);
  if (minAccuracy === undefined) return;
  const percent = Number(
    (100 * (accuracy ?? fail("--min-accuracy needs samples with labels")).second).toFixed(6),
  );
  if (percent < minAccuracy) fail(`its accuracy is ${percent}%, below --min-accuracy ${minAccuracy}`);
}

export const compare: Action = async (command) => {
  const flags = command.opts();
  const [first, second] = command.args;
  if (flags.report) await expectWritable(flags.report);
  const models = [
    await openModel(first, openSettingsOf(flags)),
    await openModel(second, openSettingsOf(flags)),
  ];
  const options = { ...dataOptionsOf(flags), layers: flags.layers, report: Boolean(flags.report) };
  const { report, ...comparison } = await blaming([`${first} and ${second}`, flags.data], () =>
    withProgress((progress) => models[0].compare(models[1], { ...options, ...progress })),
  );
  (flags.json ? printJson : printComparison)(comparison);
  await inContext(second, () => checkThresholds(comparison, flags));
  if (report) await writeOutputs([{ path: flags.report, content: report }]);
};

function expectFired(optimized: Model, step: Step) {
  const fired = optimized.optimization?.fired.flatMap((rule) => rule.passes) ?? [];
  const named = (step.step === "optimize" && step.passes?.map((pass) => pass.split("=")[0])) || [];
  const idle = named.filter((pass) => !fired.includes(pass));
  if (idle.length > 0 || fired.length === 0) {
    fail(
      `${idle.length > 0 ? `${idle.join(" and ")} did not fire` : "no pass fired"}; see why with circlet optimize --explain`,
    );
  }
}

export const draw: Action = async (command) => {
  const { subgraph = 0 } = command.opts();
  const [job, stages] = await prepare(command, ".svg");
  const picture = await blaming([job.model], async () => {
    if (stages.length > 1) expectFired(stages[1], job.steps[0]);
    const graphOf = async (model: Model) =>
      (await model.graphs())[subgraph] ?? fail(`there is no subgraph ${subgraph}`);
    const [before, after] = await Promise.all(stages.map(graphOf));
    const { drawChanges, drawGraph } = await import("../../web/drawing/picture.ts");
    return after ? drawChanges(before, after) : drawGraph(before);
  });
  await writeOutputs([{ path: job.output, content: picture }]);
};
