// node scripts/shrink-engine.js LINKED NAME OBJECT...: writes NAME.wasm and NAME-extras.wasm, optimised for size.
// The extras are what most jobs never use. The engine loads them on its first call into them.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";

// Each folder of core/ is one object: formats/onnx with its operators, canonical and quantize/gptq.
const extras = /unity_(onnx|operators|canonical|gptq)_/;
const features = ["simd", "relaxed-simd", "exception-handling", "bulk-memory", "nontrapping-float-to-int"];

const [linked, name, ...compiled] = process.argv.slice(2);
const objects = compiled.filter((path) => path.endsWith(".o"));
const run = (tool, ...args) => execFileSync(tool, args, { encoding: "utf8", maxBuffer: 2 ** 30 });
const binaryen = (...args) => run(...args, ...features.map((feature) => `--enable-${feature}`));

// What the other objects define or call stays, and so does what runs at start-up, where operators enrol.
// The kernels stay too: Node 20 can compile relaxed SIMD only while the command starts.
const symbolsOf = (files, ...options) =>
  new Set(run("llvm-nm", "--demangle", "--format=just-symbols", ...options, ...files).split("\n"));
const inExtras = symbolsOf(
  objects.filter((path) => extras.test(path)),
  "--defined-only",
);
const elsewhere = symbolsOf(objects.filter((path) => !extras.test(path)));

const callGraph = binaryen("wasm-opt", linked, "--print-call-graph", "--quiet");
const callees = new Map(
  Array.from(callGraph.matchAll(/^ {2}"(.+?)" \[style/gm), ([, caller]) => [caller, []]),
);
for (const [, caller, callee] of callGraph.matchAll(/^ {2}"(.+?)" -> "(.+?)"/gm))
  callees.get(caller).push(callee);
// Enrolling also copies each std::function, through calls that the graph does not show.
const copiers = [...callees.keys()].filter((escaped) =>
  />::(__clone|destroy|destroy_deallocate|~__func)\\28/.test(escaped),
);
const atStart = new Set(["__wasm_call_ctors", ...copiers]);
for (const caller of atStart) for (const callee of callees.get(caller)) atStart.add(callee);

const deferred = [...callees.keys()].filter((escaped) => {
  const symbol = escaped.replace(/\\(\w\w)/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));

  return (
    symbol.includes("circlet::") && inExtras.has(symbol) && !elsewhere.has(symbol) && !atStart.has(escaped)
  );
});
writeFileSync(`${name}-extras.txt`, deferred.join("\n"));

const parts = [`${name}.wasm`, `${name}-extras.wasm`];
binaryen(
  "wasm-split",
  linked,
  `--split-funcs=@${name}-extras.txt`,
  "-o1",
  parts[0],
  "-o2",
  parts[1],
  "-g",
  "--export-prefix=%",
);
const shrinking = [
  "-Oz",
  "--low-memory-unused",
  // Accessors are worth inlining. Whole call trees are not: they take V8 twice as long to optimise.
  "--always-inline-max-function-size=12",
  "--one-caller-inline-max-function-size=20",
  // Sorted by name, the instances of a template are neighbours, and compress better.
  "--reorder-functions-by-name",
  "--strip-debug",
];
for (const part of parts) binaryen("wasm-opt", part, ...shrinking, "-o", part);
