// The kernels against plain loops in WebAssembly. Relaxed SIMD differs by engine: only a recent V8, as in
// Chromium, has the product of bytes that the int8 layers use.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { setFlagsFromString } from "node:v8";
import { chromium } from "@playwright/test";

if (process.versions.node.startsWith("20.")) setFlagsFromString("--experimental-wasm-relaxed-simd");

async function runChecks(source) {
  const { default: start } = await import(`data:text/javascript,${encodeURIComponent(source)}`);
  const lines = [];
  await start({ print: (line) => lines.push(line) });
  return lines;
}

async function runChecksInChromium(source) {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
  try {
    return await (await browser.newPage()).evaluate(runChecks, source);
  } finally {
    await browser.close();
  }
}

for (const [name, target, run] of [
  ["baseline SIMD in Node", "check_kernels", runChecks],
  ["relaxed SIMD in Node", "check_kernels_relaxed", runChecks],
  ["relaxed SIMD in Chromium", "check_kernels_relaxed", runChecksInChromium],
]) {
  test(`the kernels agree with plain loops: ${name}`, async () => {
    const file = new URL(`../../build/wasm/tests/kernels/wasm/${target}.mjs`, import.meta.url);
    const lines = await run(readFileSync(file, "utf8"));
    assert.deepEqual(
      lines.filter((line) => !line.startsWith("ok ")),
      ["done"],
    );
  });
}
