// What the API, command and package tests share.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../../", import.meta.url));
export const fixture = (name) => join(root, "tests/api/files", name);

const scratch = mkdtempSync(join(tmpdir(), "circlet-test-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

/** A new folder with these files, by path. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(scratch, "folder-"));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

/** A new folder with these files, and the classifier: model.circle, model.tflite, samples.npz and pictures/. */
export function exampleFolder(files) {
  const folder = folderWith(files);
  execFileSync(process.execPath, [join(root, "examples/build.js"), folder]);
  return folder;
}

export const floats = (shape, values) => ({ shape, data: Float32Array.from(values) });
export const counting = (count, first = 0) => Array.from({ length: count }, (_, k) => first + k);
