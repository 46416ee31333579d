import { fail, printable, reason } from "./error.ts";
import { flagOf, openSettings, pick, refuseUnknown, stepSettings, type Table } from "./settings.ts";
import type { Recipe, Step } from "./types/recipe.ts";

export function parseJson(text: string): Record<string, unknown> {
  try {
    const value = JSON.parse(text.replace(/^\uFEFF/, ""));
    if (Object(value) === value && !Array.isArray(value)) return value;
  } catch (error) {
    fail(
      `this is not JSON (${reason(error).replace(/\s+/g, " ")}); comments and trailing commas are not allowed`,
    );
  }
  return fail("expected a JSON object, in braces");
}

function checked<Settings>(table: Table<Settings>, settings: object): Settings {
  refuseUnknown(settings, Object.keys(table));
  return pick(table, settings);
}

function checkStep(given: unknown): Step {
  const { step, ...settings } = Object(given);
  if (!Object.hasOwn(stepSettings, step))
    fail(`each step needs a "step" of ${Object.keys(stepSettings).join(", ")}`);
  return { step, ...checked<object>(stepSettings[step as Step["step"]], settings) };
}

/** Reads and checks a recipe's JSON text. */
export function parseRecipe(text: string): Recipe {
  const recipe = parseJson(text);
  if (recipe.version === undefined) fail('this is not a recipe: it has no "version"');
  if (recipe.version !== 1)
    fail(`the recipe has version ${JSON.stringify(recipe.version)}, but this Circlet reads version 1`);
  refuseUnknown(recipe, ["version", "model", "open", "data", "testData", "statistics", "steps", "output"]);
  for (const key of ["model", "output", ...["data", "testData"].filter((optional) => optional in recipe)]) {
    if (typeof recipe[key] !== "string") fail(`the recipe's "${key}" must be a path`);
  }
  const { statistics = [] } = recipe;
  if (!Array.isArray(statistics) || statistics.some((path) => typeof path !== "string"))
    fail('the recipe\'s "statistics" must be a list of paths');
  if (!Array.isArray(recipe.steps)) fail('the recipe\'s "steps" must be a list');
  const open = recipe.open === undefined ? {} : { open: checked(openSettings, Object(recipe.open)) };
  return { ...recipe, ...open, steps: recipe.steps.map(checkStep) } as Recipe;
}

function shellWord(word: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  if (printable(word) === word) return `'${word.replaceAll("'", "'\\''")}'`;
  return `$'${printable(word.replace(/[\\']/g, "\\$&"))}'`;
}

function flagsOf(settings: object): string[] {
  return Object.entries(settings).flatMap(([key, value]): string[] => {
    const flag = `--${flagOf(key)}`;
    if (value === undefined || key === "step") return [];
    if (key === "level") return [`-O${value}`];
    if (key === "passes") return value.map((pass: string) => `--${pass}`);
    if (value === false)
      return ["verify", "biasCorrection", "equalize"].includes(key) ? [`--no-${flagOf(key)}`] : [];
    if (value === true) return [flag];
    if (Array.isArray(value)) return value.flatMap((item) => [flag, String(item).replaceAll(",", "\\,")]);
    return [flag, typeof value === "object" ? JSON.stringify(value) : String(value)];
  });
}

/** The shell commands that do what the recipe does, one a line. */
export function commandLine(recipe: Recipe): string {
  const asPath = (path: string) => (path.startsWith("-") ? `./${path}` : path);
  const commands: string[][] = [];
  let waiting: string[] = flagsOf(recipe.open ?? {});
  for (const [index, step] of recipe.steps.entries()) {
    const flags = flagsOf(step);
    if (step.step === "optimize" && step.level === undefined && !step.passes?.length) flags.unshift("-O1");
    if (step.step === "quantize")
      flags.push(
        ...flagsOf({ data: recipe.data, testData: recipe.testData }),
        ...(recipe.statistics ?? []).flatMap((path) => ["--stats", path]),
      );
    waiting.push(...flags);
    if (step.step === "optimize" && recipe.steps[index + 1]?.step === "quantize") continue; // quantize takes its flags
    commands.push([step.step, ...waiting]);
    waiting = [];
  }
  if (commands.length === 0) commands.push(["convert", ...waiting]);
  const file = (index: number) =>
    index === 0 ? recipe.model : index === commands.length ? recipe.output : `step${index}.circle`;
  return commands
    .map(([name, ...flags], index) => ["circlet", name, asPath(file(index)), ...flags, "-o", file(index + 1)])
    .map((words) => words.map(shellWord).join(" "))
    .join("\n");
}
