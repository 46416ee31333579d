// One Chromium, and a server on loopback for the project's files and the models.
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { createReadStream } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { chromium } from "@playwright/test";
import { root } from "./measure.js";

const types = {
  ".html": "text/html",
  ".css": "text/css",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".wasm": "application/wasm",
};
const offered = [];
let started;

/** An address from which a page can fetch a file outside the project. */
export const offer = (path) => `/offered/${offered.push(path) - 1}`;

function serve(request, response) {
  const { pathname, search } = new URL(request.url, "http://localhost");
  const path = pathname.startsWith("/offered/")
    ? String(offered[pathname.split("/")[2]])
    : join(root, pathname);
  response.setHeader("content-type", types[extname(path)] ?? "application/octet-stream");
  // An isolated page has a finer clock.
  if (search === "?isolated") {
    response.setHeader("cross-origin-opener-policy", "same-origin");
    response.setHeader("cross-origin-embedder-policy", "require-corp");
  }
  createReadStream(path)
    .on("error", () => response.writeHead(404).end())
    .pipe(response);
}

async function start() {
  const server = createServer(serve).listen(0, "127.0.0.1");
  await once(server, "listening");
  const onPath = spawnSync("sh", ["-c", "command -v chromium || command -v chromium-browser"], {
    encoding: "utf8",
  });
  const executablePath = process.env.CHROMIUM || onPath.stdout.trim() || undefined;
  return { server, browser: await chromium.launch({ executablePath }) };
}

/** Does the work in a fresh page, at a path of the project. */
export async function inPage(path, work) {
  started ??= start();
  const { server, browser } = await started;
  const page = await browser.newPage();
  try {
    await page.goto(`http://127.0.0.1:${server.address().port}/${path}`);
    return await work(page);
  } finally {
    await page.close();
  }
}

export async function closeBrowser() {
  const { server, browser } = (await started) ?? {};
  await browser?.close();
  server?.close();
}
