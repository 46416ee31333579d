// Makes dist/element.js and dist/site from web/ and the built API.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { build } from "esbuild";

const SITE = "dist/site";

/** The API and the editor stay files of their own, which are loaded once and only when needed. */
const separateFiles = {
  name: "separate-files",
  /** @param {import("esbuild").PluginBuild} bundler */
  setup(bundler) {
    bundler.onResolve({ filter: /\/wasm\/index\.ts$/ }, () => ({ path: "./circlet.js", external: true }));
    bundler.onResolve({ filter: /^\.\/editor\.ts$/ }, () => ({ path: "./editor.js", external: true }));
  },
};

/** @param {string} outdir @param {Record<string, string>} entryPoints @param {import("esbuild").BuildOptions} [options] */
function bundle(outdir, entryPoints, options) {
  const browser = /** @type {const} */ ({
    format: "esm",
    target: "es2022",
    charset: "ascii",
    minify: true,
    bundle: true,
  });
  return build({
    ...browser,
    outdir,
    entryPoints,

    loader: { ".css": "text" },
    plugins: [separateFiles],
    ...options,
  });
}

rmSync(SITE, { recursive: true, force: true });

const element = { element: "web/element/element.ts" };
await bundle(
  "dist",
  { ...element, editor: "web/components/editor.ts" },
  { define: { PLAYGROUND: '"site/"' } },
);
const site = { ...element, embed: "web/element/embed.ts", page: "web/page/main.ts" };
await bundle(SITE, site, { define: { PLAYGROUND: '"./"' } });
await bundle(SITE, { page: "web/styles/page.css" }, { loader: {} });

for (const name of ["index.html", "embed.html", "icon.svg"]) cpSync(`web/${name}`, `${SITE}/${name}`);
for (const name of readdirSync("dist").filter((name) =>
  /^(circlet.*\.(js|wasm)|editor\.js|decoders)$/.test(name),
))
  cpSync(`dist/${name}`, `${SITE}/${name}`, { recursive: true });
for (const name of readdirSync("examples").filter(
  (name) => name.endsWith(".cir") && name !== "classifier.cir",
))
  cpSync(`examples/${name}`, `${SITE}/examples/${name}`);
execFileSync(process.execPath, ["examples/build.js", `${SITE}/examples`], { stdio: "inherit" });

const files = readdirSync(SITE, { recursive: true, encoding: "utf8" })
  .filter((name) => statSync(`${SITE}/${name}`).isFile())
  .sort();
const version = files.reduce(
  (hash, name) => hash.update(readFileSync(`${SITE}/${name}`)),
  createHash("sha256"),
);
/** The HDF5 reader is as large as the rest of the site, and few need it. @param {string} name */
const isLater = (name) => /^(decoders\/hdf5|examples\/pictures\/)/.test(name);
const define = {
  VERSION: JSON.stringify(version.digest("hex").slice(0, 12)),
  FILES: JSON.stringify(files.filter((name) => !isLater(name))),
  LATER: JSON.stringify(files.filter(isLater)),
};
await bundle(SITE, { offline: "web/offline.js" }, { define });
