import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { root } from "../api/fixtures.js";

test("docs/commands.md is what scripts/document-commands.js prints", () => {
  const printed = execFileSync(process.execPath, ["scripts/document-commands.js"], {
    cwd: root,
    encoding: "utf8",
  });
  assert.equal(readFileSync(join(root, "docs/commands.md"), "utf8"), printed);
});
