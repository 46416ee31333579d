// Builds dist/. With --quick: only the engine, the API and the command, and without wasm-opt, which is slow.
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { build } from "esbuild";

const quick = process.argv.includes("--quick");
const run = (program, ...args) => execFileSync(program, args, { stdio: ["ignore", 2, 2] });

const [baseline, relaxed] = quick ? ["engine_quick", "engine_quick_relaxed"] : ["engine", "engine_relaxed"];
const built = (name) => `build/wasm/wasm/${name}`;
run("scripts/compile", "wasm", baseline, relaxed);

// Both engines are loaded by one copy of Emscripten's glue.
const glueOf = (engine) =>
  readFileSync(built(`${engine}.mjs`), "utf8").replaceAll(`${engine}.wasm`, "circlet.wasm");
const glue = glueOf("engine_quick");
if (glue !== glueOf("engine_quick_relaxed")) throw new Error("the two engines need different glue");

rmSync("dist", { recursive: true, force: true });
for (const part of quick ? [""] : ["", "-extras"]) {
  cpSync(built(`${baseline}${part}.wasm`), `dist/circlet${part}.wasm`);
  cpSync(built(`${relaxed}${part}.wasm`), `dist/circlet-relaxed${part}.wasm`);
}
cpSync("node_modules/@jsquash/jpeg/codec/dec/mozjpeg_dec.wasm", "dist/decoders/jpeg.wasm");
cpSync("node_modules/@jsquash/png/codec/pkg/squoosh_png_bg.wasm", "dist/decoders/png.wasm");

const links = {
  name: "links",
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\/glue\.js$/ }, () => ({ path: "glue", namespace: "emscripten" }));
    bundler.onLoad({ filter: /^glue$/, namespace: "emscripten" }, () => ({ contents: glue }));
    // The command uses the package's own API, not a copy.
    bundler.onResolve({ filter: /\.\.\/index\.ts$/ }, ({ resolveDir, path }) =>
      resolve(resolveDir, path) === resolve("wasm/index.ts")
        ? { path: "../circlet.js", external: true }
        : undefined,
    );
  },
};
const common = {
  bundle: true,
  format: "esm",
  target: "es2022",
  minify: !quick,
  plugins: [links],
  logLevel: "error",
};

// Each of these stands alone, so that it still works when a bundler has copied it under another name.
await build({
  ...common,
  entryPoints: {
    circlet: "wasm/index.ts",
    "circlet-engine": "wasm/engine/entry.ts",
    "decoders/pictures": "wasm/decoders/pictures.ts",
    "decoders/hdf5": "wasm/decoders/hdf5.ts",
  },
  outdir: "dist",
});
await build({
  ...common,
  entryPoints: { command: "wasm/command/main.ts", program: "wasm/command/program.ts" },
  outdir: "dist/node",
  platform: "node",
  splitting: true,
  banner: {
    js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);',
  },
});
// So that the folder works wherever it is copied.
writeFileSync("dist/package.json", '{ "type": "module" }\n');

if (!quick) {
  run("tsc", "-p", "wasm");
  writeFileSync("dist/circlet.d.ts", 'export * from "./types/index.js";\n');
  run("node", "web/build.js");
  run("scripts/build-manual");
  run("node", "scripts/collect-licenses.js");
}
