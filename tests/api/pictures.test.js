import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { unzipSync } from "fflate";
import { open } from "../../dist/circlet.js";
import { counting, fixture, folderWith } from "./fixtures.js";

const copying = (shape) => open(`input x: float32[${shape}]\ny = MUL(x, 1.0)\noutput y`);
const model = await copying([1, 16, 32, 3]);
const plain = readFileSync(fixture("pictures/plain.png"));

const quarters = [
  [200, 30, 30],
  [30, 200, 30],
  [30, 30, 200],
  [120, 120, 120],
];
const greyOf = ([red, green, blue]) => Math.round(0.299 * red + 0.587 * green + 0.114 * blue);
const painted = (colour) => counting(16 * 32).flatMap((k) => colour(quarters[2 * (k >> 8) + ((k >> 4) & 1)]));

async function assertPixels(reader, options, expected, tolerance) {
  const [{ data }] = await reader.runAll({ pixels: "0..255", ...options });
  assert.equal(data.length, expected.length);
  const worst = Math.max(...expected.map((value, k) => Math.abs(value - data[k])));
  assert.ok(worst <= tolerance, `off by ${worst}`);
}

for (const name of readdirSync(fixture("pictures"))) {
  test(`${name} shows the four quarters`, () => {
    const expected = painted((rgb) => (name.startsWith("grey") ? Array(3).fill(greyOf(rgb)) : rgb));
    return assertPixels(model, { data: fixture(`pictures/${name}`) }, expected, /jpe?g/i.test(name) ? 3 : 0);
  });
}

for (const [name, file] of Object.entries(unzipSync(readFileSync(fixture("noise_resized.npz"))))) {
  const resize = name.replace(".npy", "");
  test(`${resize} agrees with Pillow`, async () =>
    assertPixels(
      await copying([1, 16, 8, 3]),
      { data: fixture("noise.png"), resize },
      [...file.subarray(128)],
      1,
    ));
}

test("values are normalised, and channels put in the model's order", async () => {
  const data = fixture("pictures/plain.png");
  const [mean, std] = [
    [0.485, 0.456, 0.406],
    [0.229, 0.224, 0.225],
  ];
  const imagenet = (rgb) => rgb.map((level, k) => (level / 255 - mean[k]) / std[k]);
  for (const [options, colour] of [
    [{ pixels: "0..1" }, (rgb) => rgb.map((level) => level / 255)],
    [{ pixels: "-1..1" }, (rgb) => rgb.map((level) => level / 127.5 - 1)],
    [{ pixels: "imagenet" }, imagenet],
    [{ pixels: undefined, mean, std }, imagenet],
    [{ pixels: undefined, mean: 100, std: 2 }, (rgb) => rgb.map((level) => (level - 100) / 2)],
    [{ channels: "bgr" }, (rgb) => rgb.toReversed()],
  ]) {
    await assertPixels(model, { data, ...options }, painted(colour), 1e-5);
  }
  await assertPixels(await copying([1, 16, 32, 1]), { data }, painted(greyOf), 0);
  await assertPixels(
    await copying([1, 3, 16, 32]),
    { data },
    [0, 1, 2].flatMap((k) => painted((rgb) => rgb[k])),
    0,
  );
});

test("TFLite metadata may state the range", async () => {
  // ModelMetadata whose first input has NormalizationOptions { mean: [100], std: [50] }.
  const metadata = [
    "140000004d3030310c00080000000000000004000c00000004000000010000001000000000000a0008000000000004000a00",
    "000004000000010000001400000000000e000800000000000000000004000e00000004000000010000000c00000008000c00",
    "0b00040008000000100000000000000108000c000800040008000000080000000c0000000100000000004842010000000000c842",
  ].join("");
  const described = await open(`metadata "TFLITE_METADATA" = hex"${metadata}"
    input x: float32[1, 16, 32, 3]\ny = MUL(x, 1.0)\noutput y`);
  const expected = painted((rgb) => rgb.map((level) => (level - 100) / 50));
  await assertPixels(described, { data: fixture("pictures/plain.png"), pixels: undefined }, expected, 1e-5);
});

test("a float model needs to be told the range", () =>
  assert.rejects(model.runAll({ data: fixture("pictures") }), /unknown range; add --pixels/));

test("class folders give labels, by name or by number", async () => {
  for (const classes of [["cat", "dog"], counting(12).map(String)]) {
    const files = Object.fromEntries(classes.map((name) => [`all/${name}/a.PNG`, plain]));
    const options = {
      data: folderWith({ ...files, "all/.DS_Store": "x", "all/clip.mov": "x" }),
      pixels: "0..1",
    };
    const summary = await model.describeData(options);
    assert.deepEqual([summary.count, summary.classes], [classes.length, classes]);
    assert.match(summary.warnings[0], /clip\.mov/);
    for (const { name, label } of await model.previewData(options, counting(classes.length))) {
      assert.equal(name, `all/${classes[label]}/a.PNG`);
    }
  }
});

const jpeg = readFileSync(fixture("pictures/grey.jpg"));
const huge = Buffer.from(plain).fill(0x7f, 16, 24);
for (const [name, content, message] of [
  ["cut.png", plain.subarray(0, 60), /cut\.png: .*cut off/],
  ["cut.jpg", jpeg.subarray(0, jpeg.length - 8), /cut\.jpg: the JPEG picture cannot be read/],
  ["text.jpg", "Not found", /text\.jpg: this is not a JPEG or PNG/],
  ["cmyk.jpg", readFileSync(fixture("cmyk.jpg")), /cmyk\.jpg: .*CMYK/],
  ["huge.png", huge, /huge\.png: .*over the limit/],
  ["new.webp", "RIFF", /new\.webp: only JPEG and PNG/],
]) {
  test(`${name} is refused by name`, async () => {
    await assert.rejects(model.runAll({ data: folderWith({ [name]: content }), pixels: "0..1" }), message);
    await assertPixels(
      model,
      { data: fixture("pictures/plain.png") },
      painted((rgb) => rgb),
      0,
    );
  });
}
