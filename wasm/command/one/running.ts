// Runs onecc's steps. All are checked before the first starts, and no file is written before the last ends.
import { readFileSync } from "node:fs";
import { basename, join, parse, resolve } from "node:path";
import { fail, inContext } from "../../error.ts";
import { commandLine, type Model, type Step } from "../../index.ts";
import type { BuildFlags } from "../build.ts";
import { applySteps, printStages } from "../job.ts";
import { formatOf, jsonOutput, modelOutput, openModel } from "../models.ts";
import { expectWritable, type Output, writeOutputs } from "../outputs.ts";
import { print, quantity, warn } from "../terminal.ts";
import type { OneStep } from "./steps.ts";
import { type OneJob, OneOptions, tools } from "./tools.ts";

const withQuantizing = (job: OneJob, change: Partial<Step>): OneJob => ({
  ...job,
  steps: job.steps.map((step) => (step.step === "quantize" ? ({ ...step, ...change } as Step) : step)),
});

async function jobOf(step: OneStep, place: string, { noise, jobs }: BuildFlags): Promise<OneJob> {
  const { tool } = step;
  const translate =
    tools.get(tool) ?? fail(`Circlet does not have this step; turn it off, or add --skip ${tool}`);
  const options = new OneOptions(step);
  const [model, output] = ["input_path", "output_path"].map(
    (key) => options.text(key) ?? fail(`it has no ${key}`),
  );
  if (options.flag("save_intermediate"))
    warn(`${place}: save_intermediate has no effect, since there are no files between`);
  const job: OneJob = { tool, model, output, jobs, steps: [], ...(await translate(options, step)) };
  for (const key of options.unread) warn(`${place}: ${key} is no option of this step, and is ignored`);
  if (tool !== "one-pack") await expectWritable(output);

  const needsSamples = (step: Step) =>
    step.step === "quantize" && step.oneDefaults && !step.weightsOnly && !step.noise;
  if (job.data || !job.steps.some(needsSamples)) return job;
  if (!noise)
    fail(
      "it has no input_data; give samples, or add --noise 32 to calibrate on noise, which is good for size and speed only",
    );
  return withQuantizing(job, { noise });
}

/** ampq aims between the errors of the all-int16 and all-uint8 models: e16 + ratio · (e8 − e16). */
async function withErrorTarget(model: Model, job: OneJob, ratio: number): Promise<OneJob> {
  const errorWith = async (dtype: "uint8" | "int16") => {
    const [, trial] = await applySteps(
      model,
      withQuantizing({ ...job, testData: undefined }, { dtype, granularity: "channel" }),
    );
    trial.close();
    return 10 ** (-Number(trial.quantization?.error?.sqnr) / 20);
  };
  const [coarse, fine] = [await errorWith("uint8"), await errorWith("int16")];
  const targetSqnr = Number((-20 * Math.log10(fine + ratio * (coarse - fine))).toFixed(2));
  return withQuantizing(job, { granularity: "channel", targetSqnr });
}

/** In the words of circle-eval-diff, which scripts may look for. */
function printMetrics(stages: Model[], { metrics = [] }: OneJob) {
  const outputs = stages[1]?.quantization?.error?.outputs ?? [];
  for (const metric of metrics) {
    const title = metric
      .replace(/^top(\d)Match$/, "Mean Top-$1 match ratio")
      .replace(/^[a-z]+$/, (name) => name.toUpperCase());
    for (const output of outputs.filter((measured) => measured[metric] != null)) {
      print(
        `${title} for ${output.name} is ${Number(output[metric]?.toPrecision(6))}${metric === "mape" ? "%" : ""}`,
      );
    }
  }
}

/** An nnpackage: a folder named after the model, which holds it and a manifest. */
async function pack({ model: path, output }: OneJob, made?: Model): Promise<Output[]> {
  const folder = join(output, parse(path).name);
  const type = made ? (formatOf(path) ?? "circle") : (await openModel(path)).format;
  if (type !== "circle" && type !== "tflite")
    fail(`${path}: a package holds Circle or TFLite; import the model first`);
  const version = { "major-version": "1", "minor-version": "2", "patch-version": "0" };
  const manifest = { ...version, configs: [], models: [basename(path)], "model-types": [type] };
  const file = join(folder, basename(path));
  const outputs = [
    made ? modelOutput(file, made) : { path: file, content: readFileSync(path) },
    jsonOutput(join(folder, "metadata/MANIFEST"), manifest),
  ];
  return outputs.map((written) => ({ ...written, makesFolder: true }));
}

export async function runOneSteps(path: string, steps: OneStep[], flags: BuildFlags) {
  const jobs: OneJob[] = [];
  for (const step of steps.filter(({ tool }) => !flags.skip?.includes(tool))) {
    const place = `${path}: ${step.tool}`;
    jobs.push(await inContext(place, () => jobOf(step, place, flags)));
  }
  if (jobs.length === 0) fail(`${path}: no step is on; set one, such as one-optimize=True, in [onecc]`);

  const made = new Map<string, Model>();
  const outputs: Output[] = [];
  for (const planned of jobs) {
    const earlier = made.get(resolve(planned.model));
    if (planned.tool === "one-pack") {
      outputs.push(...(await pack(planned, earlier)));
      continue;
    }
    const model = earlier ?? (await openModel(planned.model, planned.open));
    const job =
      planned.errorRatio === undefined ? planned : await withErrorTarget(model, planned, planned.errorRatio);
    for (const line of commandLine({ version: 1, ...job }).split("\n")) print(`${job.tool}: ${line}`);
    const stages = await applySteps(model, job);
    printStages(stages);
    printMetrics(stages, job);
    made.set(resolve(job.output), stages[stages.length - 1]);
    outputs.push(modelOutput(job.output, stages[stages.length - 1]));
  }
  const sizes = await writeOutputs(outputs);
  for (const [index, output] of outputs.entries())
    print(`Wrote ${output.path}: ${quantity(sizes[index], "B")}`);
}
