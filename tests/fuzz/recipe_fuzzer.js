// Recipes, with their qconf, and onecc's .cfg files and workflows.
import { parseJson, stepsOfCfg, stepsOfWorkflows } from "../../build/fuzz/one.js";
import { commandLine, open, parseRecipe } from "../../dist/circlet.js";
import { attempt, smallModel } from "./attempt.js";

const model = await open(Buffer.from(smallModel));
const data = { shape: [2, 4, 4, 3], data: Float32Array.from({ length: 96 }, (_, i) => Math.sin(i)) };

async function replay(text) {
  const recipe = parseRecipe(text);
  commandLine(recipe);
  for (const step of recipe.steps.slice(0, 3)) (await model.apply(step, { data, jobs: 1 })).close();
}

export async function fuzz(input) {
  // The files that it names stay in the working folder.
  const text = input.toString().replaceAll("/", "");
  await attempt(input, () => replay(text));
  await attempt(input, () => stepsOfCfg(text, "model.cfg"));
  await attempt(input, () => stepsOfWorkflows(parseJson(text), "workflow.json"));
}
