// Takes a model through a recipe's steps. The commands that write a model are all short recipes.
import { statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { fail, reason } from "../error.ts";
import { type Model, type Recipe, type Step, withWorkers } from "../index.ts";
import { blaming, formatOf, jsonOutput, modelOutput, openModel } from "./models.ts";
import { expectWritable, type Output, writeOutputs } from "./outputs.ts";
import { printOptimization, printQuantization } from "./reports.ts";
import { print, printJson, quantity, withProgress } from "./terminal.ts";

export interface Job extends Omit<Recipe, "version"> {
  jobs?: number;
  /** Where a step's `config` came from, for messages. */
  configFile?: string;
}

export function withPaths(job: Job, move: (path: string) => string): Job {
  const { model, data, testData, statistics, output } = job;
  const samples = {
    data: data && move(data),
    testData: testData && move(testData),
    statistics: statistics?.map(move),
  };
  return { ...job, ...samples, model: move(model), output: move(output) };
}

/** What is made for a TFLite file must be what its runtimes take. */
function fittedToOutput(step: Step, output: string): Step {
  if (formatOf(output) !== "tflite" || step.step === "extract") return step;
  if (step.step === "quantize") return { runtime: "litert", ...step };
  const level = step.level ?? (step.passes ? 0 : 1);
  return level > 0 ? { ...step, level, passes: [...(step.passes ?? []), "lower_for_tflite"] } : step;
}

/** Gives the model as it came and after each step. */
export async function applySteps(model: Model, job: Job): Promise<Model[]> {
  const { data, testData, statistics, jobs, configFile = "qconf" } = job;
  const stages = [model];
  for (const step of job.steps) {
    const apply = () =>
      withProgress((progress) =>
        stages[stages.length - 1].apply(fittedToOutput(step, job.output), {
          data,
          testData,
          statistics,
          jobs,
          ...progress,
        }),
      );
    const applyNamingConfig = () =>
      apply().catch((error) => fail(reason(error).replace(/^qconf(?=:)/, configFile)));
    stages.push(
      await blaming([job.model, configFile, data, testData, ...(statistics ?? [])], applyNamingConfig),
    );
  }
  return stages;
}

export function printStages(stages: Model[]) {
  for (const { optimization, quantization } of stages.slice(1)) {
    if (optimization) printOptimization(optimization);
    if (quantization) printQuantization(quantization);
  }
}

export async function runJob(
  job: Job,
  extras: { json?: boolean; saveConfig?: string; also?: Output[] } = {},
) {
  const { json, saveConfig, also = [] } = extras;
  for (const path of [job.output, ...also.map((output) => output.path), saveConfig ?? []].flat())
    await expectWritable(path);
  // A second worker starts while the model is opened and optimised, when a core would be idle.
  const early = job.data && (job.jobs ?? availableParallelism()) > 1 ? 1 : 0;
  const stages = await withWorkers(early, async () => applySteps(await openModel(job.model, job.open), job));
  const result = stages[stages.length - 1];
  const { quantization } = result;

  const configPath = saveConfig ?? job.output.replace(/\.\w+$/, ".qconf.json");
  const config = quantization?.config ? [jsonOutput(configPath, quantization.config)] : [];
  const bytesBefore = statSync(job.model).size;
  const [bytes] = await writeOutputs([modelOutput(job.output, result), ...config, ...also]);

  const optimization = stages.findLast((stage) => stage.optimization)?.optimization;
  if (json) return printJson({ bytesBefore, bytes, optimization, quantization });
  if (job.steps.length === 0) return;
  printStages(stages);
  if (config.length > 0) print(`Saved the layers' types as ${configPath}`);
  print(`Size: ${quantity(bytesBefore, "B")} → ${quantity(bytes, "B")} (${job.output})`);
}
