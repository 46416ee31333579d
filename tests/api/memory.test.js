// The engine gets 64 MB here, in place of 4 GB.
import assert from "node:assert/strict";
import { readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { mock, test } from "node:test";
import { pathToFileURL } from "node:url";
import { setFlagsFromString } from "node:v8";
import { open } from "../../dist/circlet.js";
import { counting, floats, folderWith, root } from "./fixtures.js";

setFlagsFromString("--wasm-max-mem-pages=1024");
const { mock: instantiations } = mock.method(WebAssembly, "instantiate");
const model = await open(readFileSync(join(root, "examples/transpose-conv.cir")));
const { exports } = await instantiations.calls[0].result;
const memory = Object.values(exports).find((item) => item instanceof WebAssembly.Memory);

test("a thousand cycles of open, optimise and close leave memory flat", async () => {
  const file = await model.save();
  const cycle = async (times) => {
    for (const _ of counting(times)) {
      const opened = await open(file);
      (await opened.optimize()).close();
      opened.close();
    }
    // Any leak moves the end of the bytes that have ever been written.
    return new Uint32Array(memory.buffer).findLastIndex(Boolean) * 4;
  };
  const before = await cycle(50);
  const grown = (await cycle(1000)) - before;
  assert.ok(grown < 100_000, `grew by ${grown} bytes`);
});

test("running out of memory is an error with advice, after which all still works", async () => {
  const greedy = await open("input x: float32[1]\ny = BROADCAST_TO(x, [50000000])\noutput y");
  const failures = [
    () => open(Buffer.alloc(1e8, "\0\0\0\0CIR0")),
    () => open("input x: float32[1]\nconst c: float32[50000000] = 1\ny = ADD(x, c)\noutput y"),
    () => greedy.run([floats([1], [1])]),
    () => greedy.quantize({ data: floats([1], [1]) }),
  ];
  for (const attempt of failures) await assert.rejects(attempt, /out of memory.*close other models/);
  assert.equal((await model.optimize()).optimization.check.verdict, "passed");
});

test("a huge file is refused from its size and first bytes", async () => {
  for (const [head, message] of [
    ["\0\0\0\0CIR0", /over the limit of 2 GiB/],
    ["PK\x03\x04archive/data.pkl", /a PyTorch or pickle file/],
  ]) {
    const path = join(folderWith({ huge: head }), "huge");
    truncateSync(path, 3e9);
    await assert.rejects(open(pathToFileURL(path)), message);
  }
});
