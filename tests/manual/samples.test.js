// Runs the manual. Each page gets a folder with the example model and data, and its blocks run in order:
// sh and js as programs, cir and the live examples as models. A block titled [name] is saved under that name.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { after, before, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { open } from "../../dist/circlet.js";

const run = promisify(execFile);
const root = fileURLToPath(new URL("../..", import.meta.url));
const work = mkdtempSync(join(tmpdir(), "circlet-manual-"));
const env = { ...process.env, PATH: join(work, "bin") + delimiter + process.env.PATH };

const pages = readdirSync(join(root, "docs"), { recursive: true })
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`)
  .concat("README.md");

function blocksOf(text) {
  const fences = text.matchAll(/^```(?<language>\w+)(?: \[(?<file>[^\n]+)\])?\n(?<code>.*?)^```$/gms);
  return Array.from(fences, (fence) => fence.groups);
}

async function runBlock({ language, file, code }, cwd) {
  if (file) writeFileSync(join(cwd, file), code);
  else if (language === "sh") await run("bash", ["-euo", "pipefail", "-c", code], { cwd, env });
  else if (language === "js") {
    writeFileSync(join(cwd, "sample.mjs"), code);
    await run("node", ["sample.mjs"], { cwd });
  } else if (language === "json") JSON.parse(code);
  if (language === "cir") (await open(Buffer.from(code))).close();
}

before(async () => {
  const { bin } = JSON.parse(readFileSync(join(root, "package.json")));
  for (const [link, target] of [
    ["bin/circlet", bin.circlet],
    ["node_modules/circlet", "."],
  ]) {
    mkdirSync(dirname(join(work, link)));
    symlinkSync(join(root, target), join(work, link));
  }
  await run("node", [join(root, "examples/build.js"), join(work, "example")]);
});
after(() => rmSync(work, { recursive: true }));

describe("the manual's samples run", { concurrency: 2 }, () => {
  for (const page of pages) {
    const blocks = blocksOf(readFileSync(join(root, page), "utf8"));
    if (blocks.length === 0) continue;
    test(page, async () => {
      const cwd = join(work, page.replaceAll("/", "-"));
      cpSync(join(work, "example"), cwd, { recursive: true });
      for (const block of blocks) await runBlock(block, cwd);
    });
  }
});

test("each live example on the first page changes its model", async () => {
  const page = readFileSync(join(root, "docs/index.md"), "utf8");
  const [, passes, text] = page.match(/<circlet-playground passes="(.*?)".*?>(.*?)</s);
  const model = await open(Buffer.from(text));
  const optimized = await model.optimize({ passes: passes.split(" ") });
  assert.deepEqual((await optimized.inspect()).operators, { CONV_2D: 1 });
});

test("the C++ example's pass fires and its observer sees what is left", async () => {
  const { stdout } = await run(
    join(root, "build", process.env.CIRCLET_PRESET ?? "native", "examples/cpp/extend"),
  );
  assert.equal(stdout, "x peaks at 2\ny peaks at 6\n");
});
