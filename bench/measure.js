// What all the benchmarks share: where things are, and how a command is timed.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../", import.meta.url));
export const realModel = (name, file) => join(root, "../shared/real/models", name, file);
export const realData = (name) => join(root, "../shared/real/data", name);

const folder = mkdtempSync(join(tmpdir(), "circlet-bench-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
export const scratch = (name) => join(folder, name);

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const duration = (ms) =>
  ms < 1000 ? `${Number(ms.toPrecision(3))} ms` : `${(ms / 1000).toFixed(2)} s`;
export const megabytes = (bytes) => `${Math.round(bytes / 1e6)} MB`;

const reportPeak = `data:text/javascript,import { writeSync } from "node:fs";
  process.on("exit", () => writeSync(3, process.resourceUsage().maxRSS + " "))`;

/** Runs Node from start to exit. */
export function timeNode(...args) {
  const start = performance.now();
  // A shell stands between, because a child's peak memory starts from its parent's.
  const command = [process.execPath, "--import", reportPeak, ...args];
  const { status, output } = spawnSync("sh", ["-c", '"$@"; exit', "sh", ...command], {
    stdio: ["ignore", "ignore", "pipe", "pipe"],
  });
  if (status !== 0) throw new Error(`node ${args.join(" ")} failed: ${output[2]}`);
  return { ms: performance.now() - start, peakBytes: 1024 * Math.max(...String(output[3]).split(" ")) };
}

export const timeCommand = (...args) => timeNode(`${root}dist/node/command.js`, ...args);
