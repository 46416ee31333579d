import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extname } from "node:path";

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

export interface Received {
  method?: string;
  url: string;
  bodyBytes: number;
}

/** A static host for dist/, as a CDN would be: open to other origins, and with no isolation headers. */
export async function startServer() {
  const extras = new Map<string, { body: string | Uint8Array; headers?: Record<string, string> }>();
  const received: Received[] = [];
  const server = createServer(async (request, response) => {
    const { method, url = "/" } = request;
    received.push({ method, url, bodyBytes: Buffer.concat(await request.toArray()).length });
    const path = new URL(url, "http://localhost").pathname.replace(/\/$/, "/index.html");
    const extra = extras.get(path);
    const body = extra?.body ?? (await readFile(`dist${path}`).catch(() => undefined));
    const type = TYPES[extname(path)] ?? "application/octet-stream";
    response.writeHead(body ? 200 : 404, {
      "content-type": type,
      "access-control-allow-origin": "*",
      ...extra?.headers,
    });
    response.end(body);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const stop = () => server.close().closeAllConnections();
  return { origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, extras, received, stop };
}

export type Server = Awaited<ReturnType<typeof startServer>>;
