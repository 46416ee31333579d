// The tarball of `npm pack`, installed outside the checkout and used as its readers would.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, readdirSync, readFile, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { chromium } from "@playwright/test";
import * as vite from "vite";
import { exampleFolder, fixture, root } from "../api/fixtures.js";

const project = exampleFolder({ "package.json": '{ "type": "module" }' });
const run = (program, ...args) =>
  execFileSync(program, args, { cwd: project, encoding: "utf8", stdio: "pipe" });
cpSync(join(root, "tests/package/application"), project, { recursive: true });
cpSync(fixture("arrays/raw.h5"), join(project, "raw.h5"));
cpSync(fixture("pictures/grey.jpg"), join(project, "picture.jpg"));
// With `true` as its shell, "prepare" does not build again what the other tests are using.
const [{ filename }] = JSON.parse(
  run("npm", "pack", root, "--json", "--script-shell=true", "--foreground-scripts=false"),
);
run("npm", "install", "--offline", "--no-audit", `./${filename}`);
const installed = join(project, "node_modules/circlet");

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(() => browser.close());

function assertResult({ types, accuracy, scores, sum, gains }) {
  assert.ok(gains > 0);
  assert.deepEqual([types, scores, sum], [["float32", "uint8"], 5, 276]);
  assert.ok(accuracy > 0.9);
}

/** Runs the page's job, and watches what it asks for. */
async function visit(url) {
  const page = await browser.newPage();
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  const failure = new Promise((_, reject) => page.on("pageerror", reject));
  await page.goto(url);
  const call = async (name) => {
    const called = page.waitForFunction(() => globalThis.job).then(() => page.evaluate(`job.${name}()`));
    return Promise.race([called, failure]);
  };
  const result = await call("quantize");
  assert.deepEqual(
    requests.filter((request) => /hdf5|pictures|jpeg|png|extras/.test(request)),
    [],
  );
  assertResult({ ...result, ...(await call("decode")) });
  for (const part of ["hdf5", "extras"])
    assert.ok(
      requests.some((request) => request.includes(part)),
      part,
    );
  assert.deepEqual(
    requests.filter((request) => new URL(request).origin !== new URL(url).origin),
    [],
  );
}

async function visitFiles(context, path) {
  const server = createServer(({ url }, response) =>
    readFile(join(project, url), (error, content) => {
      const type = url.endsWith(".js") ? "text/javascript" : "text/html";
      response.writeHead(error ? 404 : 200, { "Content-Type": type }).end(content);
    }),
  );
  context.after(() => server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  await visit(`http://127.0.0.1:${server.address().port}/${path}`);
}

test("it brings no other package, and each engine is at most 700 kB gzipped", () => {
  assert.deepEqual(
    readdirSync(join(project, "node_modules")).filter((name) => !name.startsWith(".")),
    ["circlet"],
  );
  for (const name of ["circlet.wasm", "circlet-relaxed.wasm"]) {
    const { length } = gzipSync(readFileSync(join(installed, "dist", name)));
    assert.ok(length <= 700_000, `${name} takes ${length} bytes`);
  }
});

test("the command runs the main job", () => {
  const circlet = (line) => run("node_modules/.bin/circlet", ...line.split(" "));
  circlet("quantize model.circle -O1 --data pictures/ --pixels 0..255 --jobs 2 -o small.circle");
  assert.ok(
    JSON.parse(circlet("compare model.circle small.circle --data samples.npz --json")).accuracy.second > 0.9,
  );
});

test("the API works in Node", () => assertResult(JSON.parse(run(process.execPath, "node.js"))));

test("the API works as a plain module in a browser, and loads decoders only when it needs them", (context) =>
  visitFiles(context, "plain.html"));

test("the API works in a Vite application, once built", async (context) => {
  await vite.build({ root: project, base: "./", logLevel: "error" });
  await visitFiles(context, "dist/index.html");
});

test("the API works under Vite's development server", async (context) => {
  const server = await vite.createServer({ root: project, logLevel: "error", server: { host: "127.0.0.1" } });
  context.after(() => server.close());
  await visit((await server.listen()).resolvedUrls.local[0]);
});

test("the declarations type-check", () => {
  const tsc = join(root, "node_modules/.bin/tsc");
  for (const module of ["nodenext", "preserve"])
    run(tsc, "--noEmit", "--strict", "--module", module, "typed.ts");
});
