// npm run bench [-- GROUP… --models FOLDER | --race MODEL… | --profile MODEL]; see docs/speed.md.
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { closeBrowser } from "./browser.js";
import { gptq, inspect, large, memory, optimize } from "./commands.js";
import { growth } from "./growth.js";
import { encoder, float, int8, raced } from "./inference.js";
import { job } from "./job.js";
import { root } from "./measure.js";
import { playground } from "./playground.js";
import { profile } from "./profile.js";
import { printRow } from "./rows.js";

const groups = { float, int8, encoder, job, inspect, large, memory, optimize, gptq, playground, growth };

async function printTable(chosen, options) {
  printRow({ work: "Work", circlet: "Circlet", peer: "Against", result: "Result", target: "Target" });
  for (const group of chosen) {
    try {
      for await (const row of group(options)) printRow(row);
    } catch (error) {
      console.log(`The group "${group.name}" stopped: ${error.message.trim()}`);
      process.exitCode = 1;
    }
  }
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { models: { type: "string" }, race: { type: "boolean" }, profile: { type: "string" } },
});
// npm runs its scripts in the project's folder.
const given = (path) => resolve(process.env.INIT_CWD ?? ".", path);
const unknown = !values.race && positionals.find((name) => !Object.hasOwn(groups, name));
if (unknown) {
  console.error(`There is no group "${unknown}"; choose from ${Object.keys(groups).join(", ")}.`);
  process.exit(2);
}

try {
  if (values.profile) await profile(given(values.profile));
  else if (values.race) await printTable([raced], positionals.map(given));
  else {
    const chosen = positionals.length > 0 ? positionals.map((name) => groups[name]) : Object.values(groups);
    await printTable(chosen, { models: given(values.models ?? `${root}build/models`) });
  }
} finally {
  await closeBrowser();
}
