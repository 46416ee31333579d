import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { get } from "node:http";
import { test } from "node:test";
import { root } from "../api/fixtures.js";
import { command, commandIn } from "./circlet.js";

test("serve gives the site, on loopback, and nothing else", async (context) => {
  const server = spawn(process.execPath, [command, "serve", "--port", "0"]);
  context.after(() => server.kill());
  const [, port] = /http:\/\/127\.0\.0\.1:(\d+)\//.exec(await once(server.stdout, "data"));
  const ask = async (path) => (await once(get({ host: "127.0.0.1", port, path }), "response"))[0].resume();

  const page = await ask("/?model=x");
  assert.deepEqual([page.statusCode, page.headers["content-type"]], [200, "text/html; charset=utf-8"]);
  assert.equal((await ask("/manual")).headers.location, "/manual/");
  for (const path of [
    "/../package.json",
    "/%2e%2e/node/command.js",
    "/..%2fpackage.json",
    "//package.json",
    "/%",
  ]) {
    assert.equal((await ask(path)).statusCode, 404, path);
  }
  const second = await commandIn(root).attempt(`serve --port ${port}`);
  assert.deepEqual([second.status, /choose another with --port/.test(second.stderr)], [1, true]);
});
