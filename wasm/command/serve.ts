import { once } from "node:events";
import { readdirSync, readFile } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join, relative, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { fail, inContext } from "../error.ts";
import { print } from "./terminal.ts";

const host = "127.0.0.1";
const usualPort = 8080;

const contentTypes: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript",
  ".css": "text/css",
  ".json": "application/json",
  ".webmanifest": "application/manifest+json",
  ".wasm": "application/wasm",
  ".svg": "image/svg+xml",
  ".png": "image/png",
  ".woff2": "font/woff2",
};

/** The site's files by their URL paths. A request is only ever looked up here, never made into a path. */
function listSite(root: string): Map<string, string> {
  const files = new Map<string, string>();
  for (const entry of readdirSync(root, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile()) continue;
    const file = join(entry.parentPath ?? entry.path, entry.name);
    const { pathname } = pathToFileURL(sep + relative(root, file));
    files.set(pathname, file).set(pathname.replace(/(?<=\/)index\.html$/, ""), file);
  }
  return files;
}

function answerFrom(files: Map<string, string>): RequestListener {
  return ({ method, url = "" }, response) => {
    if (method !== "GET" && method !== "HEAD")
      return void response.writeHead(405, { Allow: "GET, HEAD" }).end();
    const [path] = url.split("?");
    if (files.has(`${path}/`)) return void response.writeHead(302, { Location: `${path}/` }).end();
    readFile(files.get(path) ?? "", (error, content) => {
      if (error) return response.writeHead(404).end("Not found\n");
      const type = contentTypes[extname(files.get(path) ?? "")] ?? "application/octet-stream";
      response.writeHead(200, {
        "Content-Type": type,
        "Cache-Control": "no-cache",
        "X-Content-Type-Options": "nosniff",
      });
      response.end(content);
    });
  };
}

export async function serve({ port }: { port?: number }) {
  const root = fileURLToPath(new URL("../site", import.meta.url));
  const server = createServer(answerFrom(await inContext(root, () => listSite(root))));
  const listen = (on: number) => once(server.listen(on, host), "listening");
  await listen(port ?? usualPort).catch((error) =>
    port === undefined
      ? listen(0)
      : fail(`port ${port} cannot be used (${error.code}); choose another with --port`),
  );
  print(`The playground is at http://${host}:${(server.address() as AddressInfo).port}/`);
}
