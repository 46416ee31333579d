// npm run bench [-- ROWS…] [--encoder MODEL.onnx] [--profile MODEL]. docs/speed.md describes the rows.
import { execFileSync } from "node:child_process";
import { parseArgs } from "node:util";
import { closeBrowser } from "./browser.js";
import { growth, inspect, large, memory } from "./commands.js";
import { encoder, float, int8 } from "./inference.js";
import { job } from "./job.js";
import { root } from "./measure.js";
import { playground } from "./playground.js";

const benchmarks = { float, int8, encoder, job, inspect, large, memory, growth, playground };

function profile(model) {
  execFileSync(`${root}scripts/compile`, ["wasm", "profile"], { stdio: ["ignore", 2, 2] });
  const flags = ["--experimental-wasm-relaxed-simd", "--no-liftoff"];
  execFileSync(process.execPath, [...flags, `${root}build/wasm/bench/profile.cjs`, model], {
    stdio: "inherit",
  });
}

/** A row is { work, circlet, peer, result, target, met }. The last two are left out of a row that only informs. */
function print({ work, circlet = "", peer = "", result = "", target = "", met }) {
  const cells = [work.padEnd(46), circlet.padStart(10), peer.padStart(10), result.padStart(16)];
  console.log([...cells, target + (met === false ? "  SHORT" : "")].join("  ").trimEnd());
}

async function measure(names, options) {
  const unknown = names.find((name) => !Object.hasOwn(benchmarks, name));
  if (unknown)
    throw new Error(`there is no benchmark "${unknown}"; choose from ${Object.keys(benchmarks).join(", ")}`);
  print({ work: "Work", circlet: "Circlet", peer: "Peer", result: "Result", target: "Target" });
  try {
    for (const name of names) for await (const row of benchmarks[name](options)) print(row);
  } finally {
    await closeBrowser();
  }
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { encoder: { type: "string" }, profile: { type: "string" } },
});
if (values.profile) profile(values.profile);
else await measure(positionals.length > 0 ? positionals : Object.keys(benchmarks), values);
