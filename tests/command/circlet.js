// Runs the built command.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { open } from "../../dist/circlet.js";
import { root } from "../api/fixtures.js";

export const command = join(root, "dist/node/command.js");

/** A line is split at spaces; further words are passed as they are. */
export function commandIn(cwd) {
  const attempt = (line, ...words) =>
    new Promise((resolve) => {
      execFile(
        process.execPath,
        [command, ...line.split(" ").filter(Boolean), ...words],
        { cwd },
        (error, stdout, stderr) => resolve({ status: error ? error.code : 0, stdout, stderr }),
      );
    });
  const succeed = async (...words) => {
    const { status, stdout, stderr } = await attempt(...words);
    assert.equal(status, 0, stderr);
    return stdout;
  };
  const read = (name) => readFileSync(join(cwd, name));
  return { attempt, succeed, read, model: (name) => open(read(name)) };
}

/** The element types of the tensors that its convolutions make. */
export async function layerTypes(model) {
  const [{ nodes, tensors }] = await model.graphs();
  return nodes
    .filter(({ operator }) => operator === "CONV_2D")
    .map(({ results }) => tensors[results[0]].type);
}
