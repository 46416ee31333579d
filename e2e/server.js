import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname } from "node:path";

const TYPES = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

/**
 * A static host for dist/, as a CDN would be: open to other origins, and with no isolation headers.
 * `extras` maps further paths to `{ body, headers }`, and `received` lists every request.
 */
export async function startServer() {
  const extras = new Map();
  const received = [];
  const server = createServer(async (request, response) => {
    const { method, url } = request;
    received.push({ method, url });
    const path = new URL(url, "http://localhost").pathname.replace(/\/$/, "/index.html");
    const extra = extras.get(path);
    const body = extra?.body ?? (await readFile(`dist${path}`).catch(() => undefined));
    const type = TYPES[extname(path)] ?? "application/octet-stream";
    const headers = { "content-type": type, "access-control-allow-origin": "*", ...extra?.headers };
    response.writeHead(body ? 200 : 404, headers).end(body);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const stop = () => server.close().closeAllConnections();
  return { origin: `http://127.0.0.1:${server.address().port}`, extras, received, stop };
}
