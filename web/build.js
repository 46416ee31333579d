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

/** @type {import("esbuild").BuildOptions} */
const common = { format: "esm", target: "es2022", bundle: true, minify: true, outdir: SITE };
const scripts = { ...common, loader: /** @type {const} */ ({ ".css": "text" }), plugins: [separateFiles] };

/** @param {string} folder @param {RegExp} pattern @param {string} destination */
function copy(folder, pattern, destination) {
  for (const name of readdirSync(folder))
    if (pattern.test(name)) cpSync(`${folder}/${name}`, `${destination}/${name}`, { recursive: true });
}

rmSync(SITE, { recursive: true, force: true });

const element = "web/element/element.ts";
const forPackage = { element, editor: "web/components/editor.ts" };
const forSite = { element, embed: "web/element/embed.ts", page: "web/page/main.ts" };
await build({ ...scripts, entryPoints: forPackage, outdir: "dist", define: { PLAYGROUND: '"site/"' } });
await build({ ...scripts, entryPoints: forSite, define: { PLAYGROUND: '"./"' } });
await build({ ...common, entryPoints: ["web/styles/page.css"] });

copy("web", /\.(html|svg)$/, SITE);
copy("dist", /^(circlet.*\.(js|wasm)|editor\.js|decoders)$/, SITE);
copy("examples", /^(?!classifier).*\.cir$/, `${SITE}/examples`);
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
await build({ ...common, entryPoints: ["web/offline.js"], define });
