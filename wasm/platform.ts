// The same files serve Node and browsers, so Node's modules are loaded in a way that bundlers leave alone.

interface NodeModules {
  fs: typeof import("node:fs");
  os: typeof import("node:os");
  path: typeof import("node:path");
  stream: typeof import("node:stream");
  url: typeof import("node:url");
  worker_threads: typeof import("node:worker_threads");
  zlib: typeof import("node:zlib");
}

export const inNode = globalThis.process?.release?.name === "node";

/** True on a page's own thread, which must never be kept busy. */
export const onPage = !inNode && typeof document !== "undefined";

export function nodeModule<Name extends keyof NodeModules>(name: Name): Promise<NodeModules[Name]> {
  const specifier = `node:${name}`;
  return import(/* @vite-ignore */ /* webpackIgnore: true */ specifier);
}

export function importFrom<Module>(url: string): Promise<Module> {
  return import(/* @vite-ignore */ /* webpackIgnore: true */ url);
}

export async function compileFrom(url: string): Promise<WebAssembly.Module> {
  if (inNode) return new WebAssembly.Module((await nodeModule("fs")).readFileSync(new URL(url)));
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} could not be loaded (HTTP ${response.status})`);
  return WebAssembly.compile(await response.arrayBuffer());
}

export async function coreCount(): Promise<number> {
  return inNode ? (await nodeModule("os")).availableParallelism() : navigator.hardwareConcurrency;
}

/** Lets timers, messages and signals through. */
export function breathe(): Promise<void> {
  return new Promise((resolve) => (inNode ? setImmediate(resolve) : setTimeout(resolve)));
}
