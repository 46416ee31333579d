// `circlet build`: a recipe, an onecc .cfg file or an onecc workflow, told apart by content.
import { dirname, isAbsolute, join } from "node:path";
import { fail, inContext } from "../error.ts";
import { parseRecipe } from "../index.ts";
import { parseJson } from "../recipe.ts";
import { runJob, withPaths } from "./job.ts";
import { formatOf, readText } from "./models.ts";
import { runOneSteps } from "./one/running.ts";
import { stepsOfCfg, stepsOfWorkflows } from "./one/steps.ts";
import { UsageError } from "./terminal.ts";

export interface BuildFlags {
  model?: string;
  data?: string;
  output?: string;
  O?: string[];
  skip?: string[];
  noise?: number;
  jobs?: number;
}

async function buildRecipe(path: string, text: string, { O, skip, noise, ...overrides }: BuildFlags) {
  if (O || skip || noise)
    throw new UsageError("-O, --skip and --noise are for onecc's files; a recipe holds its own settings");
  const recipe = await inContext(path, () => parseRecipe(text));
  const near = (file: string) => (isAbsolute(file) ? file : join(dirname(path), file));
  const job = { ...withPaths(recipe, near), ...overrides };
  if (!formatOf(job.output)) fail(`${job.output}: the output must end in .circle, .tflite or .cir`);
  await runJob(job);
}

export async function build(path: string, flags: BuildFlags) {
  const text = await readText(path);
  const json =
    /^\s*\{/.test(text) || /\.json$/i.test(path) ? await inContext(path, () => parseJson(text)) : undefined;
  if (json && !("workflows" in json)) return buildRecipe(path, text, flags);
  if (flags.model || flags.data || flags.output)
    throw new UsageError("--model, --data and -o are for recipes; onecc's files name their own");
  const steps = await inContext(path, () =>
    json ? stepsOfWorkflows(json, path, flags.O) : stepsOfCfg(text, path, flags.O),
  );
  await runOneSteps(path, steps, flags);
}
