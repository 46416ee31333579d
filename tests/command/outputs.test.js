// Outputs are written whole or not at all.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, lstatSync, readdirSync, statSync, symlinkSync, watch } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { folderWith } from "../api/fixtures.js";
import { command, commandIn } from "./circlet.js";

const adding = (count) =>
  `input x: float32[${count}]\nconst c: float32[${count}] = 1\na = ADD(x, c)\ny = RELU(a)\noutput y`;

function assertUntouched(folder) {
  assert.deepEqual(readdirSync(folder), ["in.cir", "out.circle"]);
  assert.equal(String(commandIn(folder).read("out.circle")), "old");
}

test("a write that fails half way leaves the old file", () => {
  const cwd = folderWith({ "in.cir": adding(1e5), "out.circle": "old" });
  const words = [process.execPath, command, "convert", "in.cir", "-o", "out.circle"];
  const { status, stderr } = spawnSync("sh", ["-c", 'ulimit -f 64; exec "$@"', "sh", ...words], {
    cwd,
    encoding: "utf8",
  });
  assert.deepEqual([status, stderr], [1, "out.circle: the file would be larger than this system allows\n"]);
  assertUntouched(cwd);
});

test("Ctrl-C while writing leaves the old file", async () => {
  const cwd = folderWith({ "in.cir": adding(3e7), "out.circle": "old" });
  const child = spawn(process.execPath, [command, "convert", "in.cir", "-o", "out.circle"], { cwd });
  const watcher = watch(cwd).once("change", () => child.kill("SIGINT"));
  assert.deepEqual(await once(child, "exit").finally(() => watcher.close()), [null, "SIGINT"]);
  assertUntouched(cwd);
});

test("the output may be the input, and keeps its link and its mode", async () => {
  const folder = folderWith({ "real.cir": adding(2) });
  const { succeed, model } = commandIn(folder);
  chmodSync(join(folder, "real.cir"), 0o600);
  symlinkSync("real.cir", join(folder, "link.cir"));
  await succeed("optimize link.cir -o link.cir");
  assert.deepEqual((await (await model("real.cir")).inspect()).operators, { ADD: 1 });
  assert.ok(lstatSync(join(folder, "link.cir")).isSymbolicLink());
  assert.equal(statSync(join(folder, "real.cir")).mode & 0o777, 0o600);
});
