import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { zipSync } from "fflate";
import { open, toNpy, toNpz } from "../../dist/circlet.js";
import { counting, fixture, floats, folderWith } from "./fixtures.js";

const copying = await open("input x: float32[1, 2, 3]\ny = ABS(x)\noutput y");
const subtracting = await open(`input a: float32[1, 2]\ninput b: float32[1, 2]\ny = SUB(a, b)\noutput y
  signature "serving" {graph=0, inputs={left=0, right=1}, outputs={difference=0}}`);

const valuesOf = async (model, data) => [...(await model.runAll({ data }))[0].data];
const raw = (values) => new Uint8Array(Float32Array.from(values).buffer);
const sample = (k) => counting(6, 6 * k);

for (const name of readdirSync(fixture("arrays"))) {
  test(`${name} gives its numbers, from a path and from bytes`, async () => {
    const path = fixture(`arrays/${name}`);
    assert.deepEqual(await valuesOf(copying, path), counting(24));
    assert.deepEqual(await valuesOf(copying, readFileSync(path)), counting(24));
  });
}

test("an array is written as NumPy writes it", () => {
  assert.deepEqual(
    Buffer.from(toNpy(floats([4, 2, 3], counting(24)))),
    readFileSync(fixture("arrays/float32.npy")),
  );
});

test("outputs are arranged as the samples were", async () => {
  for (const shape of [
    [1, 2, 3],
    [4, 2, 3],
    [4, 1, 2, 3],
    [1, 1, 2, 3],
  ]) {
    const [output] = await copying.runAll({ data: floats(shape, counting(6 * shape[0])) });
    assert.deepEqual(output.shape, shape);
  }
});

test("a dynamic batch counts as 1", async () => {
  const model = await open("input x: float32[?, 2]\ny = SUM(x, [0, 1], keep_dims=true)\noutput y");
  assert.deepEqual(await valuesOf(model, floats([3, 2], counting(6))), [1, 5, 9]);
});

test("keys are tensor names, signature names or positions, in any order", async () => {
  for (const [first, second] of [
    ["a", "b"],
    ["left", "right"],
    ["input0", "input1"],
  ]) {
    const data = toNpz({ [second]: floats([1, 2], [1, 2]), [first]: floats([1, 2], [10, 20]) });
    assert.deepEqual(await valuesOf(subtracting, data), [9, 18]);
  }
});

test("a folder is read in the order of its names, without stray files", async () => {
  const strays = { ".DS_Store": "x", "._0": "x", "Thumbs.db": "x", "README.md": "x", "__MACOSX/0": "x" };
  for (const [suffix, write] of [
    [".bin", raw],
    [".NPY", (values) => toNpy(floats([2, 3], values))],
  ]) {
    const files = Object.fromEntries([2, 0, 1].map((k) => [k + suffix, write(sample(k))]));
    assert.deepEqual(await valuesOf(copying, folderWith({ ...files, ...strays })), counting(18));
    assert.deepEqual(
      await valuesOf(copying, join(folderWith({ "a.zip": zipSync(files) }), "a.zip")),
      counting(18),
    );
  }
});

test("a raw file holds all inputs back to back", async () => {
  assert.deepEqual(await valuesOf(subtracting, folderWith({ both: raw([10, 20, 1, 2]) })), [9, 18]);
});

test("a list file may have a byte-order mark, any line ends, blank lines and tabs", async () => {
  const list = "\uFEFFa.bin\tb.bin\r\n\r\n  b.bin  a.bin \rboth.bin\n\n";
  const folder = folderWith({
    "a.bin": raw([10, 20]),
    "b.bin": raw([1, 2]),
    "both.bin": raw([5, 5, 1, 1]),
    "list.txt": list,
  });
  assert.deepEqual(await valuesOf(subtracting, join(folder, "list.txt")), [9, 18, -9, -18, 4, 4]);
});

test("numbers are converted by value, or refused", async () => {
  const model = await open("input x: int32[1]\ny = ADD(x, x)\noutput y");
  assert.deepEqual(await valuesOf(model, { shape: [1], data: Float64Array.of(21) }), [42]);
  await assert.rejects(valuesOf(model, floats([1], [1.5])), /1\.5 would change/);
  await assert.rejects(valuesOf(model, { shape: [1], data: BigInt64Array.of(2n ** 31n) }), /would change/);
  await assert.rejects(
    valuesOf(copying, { shape: [2, 3], data: new Float64Array(6).fill(1e39) }),
    /too large/,
  );
});

test("NaN runs, but does not calibrate", async () => {
  const data = floats([2, 2, 3], [...sample(0), Number.NaN, 1, 2, 3, 4, 5]);
  assert.ok(Number.isNaN((await valuesOf(copying, data))[6]));
  await assert.rejects(copying.calibrate({ data }), /sample 1: input 0 \("x"\) holds NaN/);
});

const whole = readFileSync(fixture("arrays/compressed.npz"));
const bomb = Buffer.from(whole);
bomb.writeUInt32LE(4e9, bomb.indexOf("PK\x01\x02") + 24);
const flipped = Buffer.from(toNpz({ x: floats([4, 2, 3], counting(24)) }));
flipped[flipped.indexOf(raw([7]))] ^= 1;
for (const [kind, data, message] of [
  ["an archive with one wrong bit", flipped, /the checksum of x\.npy is wrong/],
  ["an archive that would unpack to gigabytes", bomb, /unpacks to 4000 MB, over the limit/],
  [
    "a wrong shape",
    floats([4, 3, 2], counting(24)),
    /input 0 \("x"\) has shape \[1, 2, 3\], but its array has shape \[4, 3, 2\]/,
  ],
  ["unknown keys", toNpz({ p: floats([1], [1]), q: floats([1], [1]) }), /no array for input 0.*"p", "q"/],
  [
    "too few labels",
    toNpz({ x: floats([4, 2, 3], counting(24)), labels: floats([3], [0, 1, 2]) }),
    /4 samples, but "labels"/,
  ],
  ["a cut-off archive", whole.subarray(0, 200), /cut off/],
  ["a cut-off array", readFileSync(fixture("arrays/float32.npy")).subarray(0, 150), /cut off/],
  ["a cut-off HDF5 file", readFileSync(fixture("arrays/raw.h5")).subarray(0, 3000), /damaged or cut off/],
  ["Python objects", fixture("objects.npy"), /Python objects/],
  ["a model", await copying.save(), /a Circle model, not data/],
  ["a web page", Buffer.from("<!DOCTYPE html><title>404</title>"), /a web page, not data/],
  ["a Git LFS pointer", Buffer.from("version https://git-lfs.github.com/spec/v1\n"), /Git LFS pointer/],
  ["a short raw file", folderWith({ "0.bin": raw([1]) }), /0\.bin: .*takes 24 bytes, but the data has 4/],
  ["an empty folder", folderWith(), /no samples/],
  ["a missing file", "nowhere.npz", /^CircletError: nowhere\.npz: no such file/],
]) {
  test(`${kind} is called what it is`, () => assert.rejects(copying.runAll({ data }), message));
}

test("channels first is named as the cause", async () => {
  const model = await open("input x: float32[1, 4, 4, 3]\ny = ABS(x)\noutput y");
  await assert.rejects(model.runAll({ data: floats([2, 3, 4, 4], counting(96)) }), /channels first/);
});
