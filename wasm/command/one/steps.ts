// The steps that an onecc .cfg file or workflow asks for, in the order in which they run.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fail, inContext } from "../../error.ts";
import { readText } from "../models.ts";
import { warn } from "../terminal.ts";
import { parseBoolean, parseCfg, type Section } from "./cfg.ts";

export interface OneStep {
  /** Such as "one-quantize". */
  tool: string;
  /** Undefined if the file has no section for it. */
  options?: Section;
  /** Keys that need not mean anything to this tool. */
  inherited: string[];
  /** For one-optimize: the highest of the built-in option groups. */
  level?: 1 | 2;
}

const order = ["one-import", "one-optimize", "one-quantize", "one-pack", ""];
const rankOf = (tool: string) => order.findIndex((start) => tool.startsWith(start));

/** All groups count, and the step's own options come before theirs. */
async function withGroups(step: OneStep, names: string[], path: string): Promise<OneStep> {
  if (step.tool !== "one-optimize" || !step.options) return step;
  const options: Section = new Map();
  for (const name of names.filter((name) => !/^O[12]$/i.test(name))) {
    const file = join(dirname(path), `${name}.cfg`);
    if (!existsSync(file)) fail(`the option group ${name} is not O1 or O2, and there is no ${file}`);
    const group = await inContext(
      file,
      async () => parseCfg(await readText(file)).section(step.tool) ?? fail(`it has no [${step.tool}]`),
    );
    for (const [key, value] of group) options.set(key, value);
  }
  const level = ([2, 1] as const).find((level) => names.some((name) => name.toUpperCase() === `O${level}`));
  return { ...step, level, options: new Map([...options, ...step.options]) };
}

export function stepsOfCfg(text: string, path: string, groups: string[] = []): Promise<OneStep[]> {
  const { section, inherited } = parseCfg(text);
  const switches =
    section("onecc") ?? section("one-build") ?? fail("there is no section [onecc] to say which steps run");
  const isStep = (key: string) => key !== "include" && (key.startsWith("one-") || !inherited.includes(key));
  const tools = [...switches]
    .filter(([key, value]) => isStep(key) && parseBoolean(`[onecc] ${key}`, value))
    .map(([key]) => key);
  const names = [...(switches.get("include")?.split(/[\s,]+/) ?? []), ...groups.map((name) => `O${name}`)];
  if (names.length > 0 && !tools.includes("one-optimize"))
    warn(`${path}: ${names.join(" ")} has no effect, since one-optimize is off`);
  tools.sort((a, b) => rankOf(a) - rankOf(b));
  return Promise.all(
    tools.map((tool) => withGroups({ tool, options: section(tool), inherited }, names, path)),
  );
}

type Json = Record<string, unknown>;

function member(parent: Json, key: string): Json {
  const value = Object.hasOwn(parent, key) && parent[key];
  return value && typeof value === "object"
    ? (value as Json)
    : fail(`there is no object ${JSON.stringify(key)}`);
}

function namesIn(parent: Json, key: string): string[] {
  const names = parent[key] ?? [];
  return Array.isArray(names) && names.every((name) => typeof name === "string")
    ? names
    : fail(`"${key}" must be a list of names`);
}

/** Each comes after those in its "run-after". */
function sortWorkflows(file: Json): string[] {
  const listed = new Set(namesIn(file, "workflows"));
  const sorted = new Set<string>();
  const visit = (name: string, waiting: string[]) => {
    if (waiting.includes(name)) fail(`the workflows wait for each other: ${[...waiting, name].join(" → ")}`);
    if (!listed.has(name)) fail(`${waiting.at(-1)} runs after ${name}, which is not among the "workflows"`);
    if (sorted.has(name)) return;
    for (const earlier of namesIn(member(file, name), "run-after")) visit(earlier, [...waiting, name]);
    sorted.add(name);
  };
  for (const name of listed) visit(name, []);
  return [...sorted];
}

async function stepsOfWorkflow(workflow: Json, path: string, groups: string[]): Promise<OneStep[]> {
  if ("steps" in workflow === "cfg-reference" in workflow) fail('it needs either "steps" or "cfg-reference"');
  if ("cfg-reference" in workflow) {
    const cfg = String(member(workflow, "cfg-reference").path ?? fail('its "cfg-reference" has no "path"'));
    return inContext(cfg, async () => stepsOfCfg(await readText(cfg), cfg, groups));
  }
  const stepNamed = (name: string) => {
    const step = member(workflow, name);
    const tool = String(step["one-cmd"] ?? fail(`${name} has no "one-cmd"`));
    const given = Object.entries(member(step, "commands")).filter(
      ([, value]) => value !== "" && value !== null,
    );
    const options = new Map(given.map(([key, value]) => [key.toLowerCase(), String(value)]));
    return withGroups(
      { tool, options, inherited: [] },
      groups.map((group) => `O${group}`),
      path,
    );
  };
  return Promise.all(namesIn(workflow, "steps").map(stepNamed));
}

export async function stepsOfWorkflows(file: Json, path: string, groups: string[] = []): Promise<OneStep[]> {
  const steps = [];
  for (const name of sortWorkflows(file))
    steps.push(...(await inContext(name, () => stepsOfWorkflow(member(file, name), path, groups))));
  return steps;
}
