import { readdirSync, readFileSync } from "node:fs";
import { zipSync } from "fflate";
import h5wasm from "h5wasm/node";
import { open, toNpy } from "../dist/circlet.js";
import { FUSABLE } from "./models.js";
import { EXAMPLES, expect, file, test } from "./playground.js";

const PICTURES = `${EXAMPLES}/pictures`;

test("a folder and a zip of pictures are shown as the model will get them", async ({ app, page }) => {
  await app.visit();
  await app.choose("Folder", PICTURES);
  await expect(app.button("Quantize")).toBeDisabled();
  await app.set("Pixel range", "0..255");
  await expect(page.locator(".strip canvas").first()).toHaveAttribute("width", "32");
  await app.press("Quantize");
  expect(await app.figure("Accuracy")).toBeGreaterThan(90);

  const names = readdirSync(PICTURES, { recursive: true }).filter((name) =>
    /^(disc|ring)\/.*png$/.test(name),
  );
  const zip = zipSync(Object.fromEntries(names.map((name) => [name, readFileSync(`${PICTURES}/${name}`)])));
  await app.choose("Data", file("round.zip", zip));
  await app.press("Show the samples");
  await expect(page.locator(".gallery button")).toHaveText([
    ...Array(10).fill("disc"),
    ...Array(10).fill("ring"),
  ]);
});

test("HDF5 is read, and its reader is loaded only then", async ({ app, server }) => {
  await h5wasm.ready;
  const path = test.info().outputPath("samples.h5");
  const samples = new h5wasm.File(path, "w");
  const value = samples.create_group("value");
  for (const k of [0, 1, 2])
    value
      .create_group(`${k}`)
      .create_dataset({ name: "0", data: Float32Array.of(k, 1, 2, 3), shape: [1, 4] });
  samples.close();

  const lazy = () => server.received.map(({ url }) => url).filter((url) => /decoders|editor/.test(url));
  await app.visit({ text: FUSABLE });
  expect(lazy()).toEqual([]);
  await app.choose("Data", path);
  expect(lazy()).toEqual(["/site/decoders/hdf5.js"]);
  await app.press("Quantize");
  await expect(app.sheet).toContainText("on 3 samples");

  // The first sample is [0, 1, 2, 3], so the layer gives [6.5, 5].
  await app.show("Original");
  await app.find("dense");
  const { bytes } = await app.saved("Save result as npy");
  expect([bytes.readFloatLE(bytes.length - 8), bytes.readFloatLE(bytes.length - 4)]).toEqual([6.5, 5]);
});

test("the error is shown on the graph, by layer and inside a layer", async ({ app, page }) => {
  await app.visit();
  await app.set("Weights", "int4");
  await app.set("Rounding", "nearest");
  await app.press("Quantize");
  await expect(app.graph.locator("rect:is(.severe, .marked)").first()).toBeVisible();
  await expect(app.graph.getByText(/^\d+ dB$/).first()).toBeVisible();

  await app.show("Layers");
  const column = async (place) =>
    (await page.locator(`circlet-layers td:nth-child(${place})`).allTextContents()).map(Number.parseFloat);
  const own = (await column(4)).filter(Number.isFinite);
  expect(own.length).toBeGreaterThan(5);
  expect(own).toEqual(own.toSorted((a, b) => a - b));
  await app.press("#");
  await app.press("#");
  expect((await column(1)).at(-1)).toBe(1);

  await page.getByRole("button", { name: /CONV_2D.*head/ }).click();
  await expect(app.sheet.getByRole("img", { name: "Values in calibration" }).locator(".range")).toHaveCount(
    1,
  );
  await expect(app.sheet.getByRole("img", { name: "Values", exact: true }).first()).toBeVisible();
  await expect(app.sheet.getByText("32 scales and zero points").first()).toBeVisible();
  await app.press("Record Hessians");
  await expect(app.sheet.getByRole("img", { name: "Hessian" }).locator("canvas")).toHaveAttribute(
    "width",
    "144",
  );
});

test("one click raises the worst layer, without calibrating again", async ({ app, page }) => {
  await app.visit();
  await app.set("Weights", "int4");
  await app.set("Rounding", "nearest");
  await app.press("Quantize");
  await app.show("Layers");
  const worst = page.locator("circlet-layers tbody tr").first();
  const name = await worst.locator(".mono").textContent();
  const before = Number.parseFloat(await worst.locator("td").nth(3).textContent());

  await page.evaluate(() => {
    window.stages = new Set();
    const note = () => window.stages.add(document.querySelector("[role=status]")?.textContent);
    new MutationObserver(note).observe(document.body, {
      childList: true,
      characterData: true,
      subtree: true,
    });
  });
  await worst.getByRole("button", { name: "Raise to int8" }).click();
  await app.settled();
  const stages = await page.evaluate(() => [...window.stages]);
  expect(stages).toContain("Comparing");
  expect(stages).not.toContain("Calibrating");

  const raised = page
    .locator("circlet-layers tbody tr", { has: page.getByText(name, { exact: true }) })
    .locator("td");
  await expect(raised.last()).toHaveText("Raise to int16");
  expect(Number.parseFloat(await raised.nth(3).textContent())).toBeGreaterThan(before + 6);
  const [{ nodes, tensors }] = await (await open((await app.saved("Download")).bytes)).graphs();
  const { operands } = nodes.find(({ results }) => tensors[results[0]].name === name);
  expect(tensors[operands[1].tensor].type).toBe("int8");
});

test("a diagnosis names the tensor that one outlier spoils", async ({ app, page }) => {
  const text = `input x: float32[1, 4]
    const w = [[1000.0, 1000, 1000, 1000], [0.1, 0.2, 0.3, 0.4], [0.4, 0.3, 0.2, 0.1], [0.2, 0.2, 0.1, 0.3]]
    lopsided = FULLY_CONNECTED(x, w, _)
    output lopsided`;
  const rows = Float32Array.from({ length: 256 }, (_, k) => Math.sin(k * k));
  await app.visit({ text });
  await app.choose("Data", file("rows.npy", toNpy({ shape: [64, 4], data: rows })));
  await app.press("Quantize");
  await expect(page.locator(".diagnosis").first()).toContainText(/Outliers: channel 0 of "lopsided/);
});

test("both models answer to a sample, and to a picture of the user's", async ({ app, page }) => {
  await app.visit();
  await app.press("Quantize");
  await app.show("Samples");
  const firstChoices = page.locator(".answer .score:first-of-type > span:first-child");
  await app.press("square");
  await expect(firstChoices).toHaveText(["square", "square"]);
  await app.choose("Run a picture", `${PICTURES}/triangle/4.png`);
  await expect(firstChoices).toHaveText(["triangle", "triangle"]);
  await expect(page.locator(".answer h3")).toHaveText(["-O1", "uint8"]);
});

test("weights alone are quantized without data", async ({ app }) => {
  await app.visit({ text: FUSABLE });
  await expect(app.button("Quantize")).toBeDisabled();
  await app.set("Activations", "float");
  await app.press("Quantize");
  await expect(app.steps()).toHaveText(["Original", "-O1", "int8 weights"]);
});
