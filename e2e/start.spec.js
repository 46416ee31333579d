import { readFileSync } from "node:fs";
import { open } from "../dist/circlet.js";
import { FUSABLE, onnxRelu } from "./models.js";
import { EXAMPLES, expect, file, test } from "./playground.js";

test("a newcomer quantizes the example, sees the cost and downloads it", async ({ app, page }) => {
  await app.visit();
  await expect(app.boxes.nth(1)).toHaveText("CONV_2D");
  await app.press("Quantize");

  await expect(app.steps()).toHaveText(["Original", "-O1", "uint8"]);
  await expect(page.locator(".verdict")).toContainText("Check passed");
  expect(await app.figure("Accuracy")).toBeGreaterThan(90);
  expect(await app.figure("Output SQNR")).toBeGreaterThan(20);

  const { bytes } = await app.saved("Download");
  expect(await app.figure("Size")).toBeCloseTo(bytes.length / 1000, 0);
  expect(bytes.length).toBeLessThan(readFileSync(`${EXAMPLES}/model.circle`).length / 2);
  const [{ nodes, tensors }] = await (await open(bytes)).graphs();
  const convolutions = nodes.filter(({ operator }) => operator === "CONV_2D");
  expect(convolutions.map(({ results }) => tensors[results[0]].type)).toEqual(Array(4).fill("uint8"));
  expect(nodes.map(({ operator }) => operator)).not.toContain("MUL");

  for (const name of ["Optimize", "Quantize", "Download"])
    await expect(page.getByRole("button", { name })).toHaveCount(1);
  for (const name of ["Model", "Data", "Graph"]) await expect(page.getByLabel(name)).toHaveCount(1);
});

test("buttons are disabled until they can work, and while work goes on", async ({ app, page }) => {
  await app.visit();
  await page.evaluate(() => {
    const state = () => {
      const enabled = [...document.querySelectorAll("button:enabled")].map(({ textContent }) => textContent);
      const busy = document.querySelector("[aria-label=Graph]").ariaBusy;
      return `${busy} ${enabled.filter((name) => /^(Optimize|Quantize|Download)$/.test(name))}`;
    };
    window.states = [];
    const note = () => window.states.at(-1) === state() || window.states.push(state());
    new MutationObserver(note).observe(document.body, { attributes: true, subtree: true });
  });
  await app.choose("Model", `${EXAMPLES}/model.tflite`);
  await app.choose("Data", `${EXAMPLES}/samples.npz`);
  await app.press("Optimize");
  const [waiting, all] = ["false ", "false Optimize,Quantize,Download"];
  expect(await page.evaluate(() => window.states)).toEqual([
    "true ",
    "false Optimize,Download",
    waiting,
    all,
    waiting,
    all,
  ]);
});

test("data may be chosen before its model, and while the example still loads", async ({ app, page }) => {
  await page.goto(app.site, { waitUntil: "commit" });
  await page.getByLabel("Data").setInputFiles(`${EXAMPLES}/samples.npz`);
  await app.choose("Model", `${EXAMPLES}/model.tflite`);
  await app.press("Quantize");
  await expect(app.steps()).toHaveText(["Original", "-O1", "int8"]);
  const { name, bytes } = await app.saved("Download");
  expect([name, bytes.toString("latin1", 4, 8)]).toEqual(["model.q.tflite", "TFL3"]);
});

test("a model and its data can be dropped anywhere", async ({ app, page }) => {
  await app.visit({ text: FUSABLE });
  await app.drop([`${EXAMPLES}/model.tflite`, `${EXAMPLES}/pictures`]);
  await expect(app.alert).toContainText("pixel range");
  await app.set("Pixel range", "0..255");
  await expect(page.locator(".file")).toContainText([/model.tflite/, /pictures\/\s+50 pictures, labelled/]);
});

test("a model is fetched from a URL, and a missing one is reported", async ({ app, page, server }) => {
  server.extras.set("/tiny.cir", { body: FUSABLE });
  await app.visit();
  for (const name of ["tiny.cir", "absent.cir"]) {
    await app.press("Examples or URL");
    await page.getByLabel("URL", { exact: true }).fill(`${server.origin}/${name}`);
    await app.press("Fetch");
    await expect(app.boxes).toHaveText(["x", "FULLY_CONNECTED", "RELU", "y"]);
  }
  await expect(app.alert).toContainText("absent.cir could not be fetched (HTTP 404)");
});

test("an ONNX file is opened, and again with its channels last", async ({ app, page }) => {
  await app.visit({ text: FUSABLE });
  await app.choose("Model", file("relu.onnx", onnxRelu()));
  await expect(app.sheet).toContainText("float32 1×3×4×5");
  await page.getByText("How ONNX is read").click();
  await app.set("Pictures", "channels last");
  expect((await open((await app.saved("Download")).bytes)).inputs[0].shape).toEqual([1, 4, 5, 3]);
});

test("each example does what its sentence says", async ({ app, page }) => {
  const openExample = async (title) => {
    await app.press("Examples or URL");
    await app.press(title);
  };
  const counts = (operator) => app.sheet.locator(".line", { hasText: operator });
  await app.visit({ text: FUSABLE });

  await openExample("Batch norm after TransposeConv");
  await expect(page.locator(".hint")).toContainText("Press Optimize");
  await app.press("Optimize");
  expect(await app.figure("Operators")).toBe(2);

  await openExample("Attention block");

  await app.press("Optimize");
  await expect(counts("RMS_NORM")).toContainText(/0 →\s*1/);

  await openExample("From ONNX to Circle");
  await expect(app.steps()).toHaveText(["Original", "lower_canonical", "cancel_codecs", "-O1"]);
  await expect(app.graph).toContainText("+RELU");

  await openExample("FullyConnected to shuffle");
  await app.press("Optimize");
  await app.show("Passes");
  await expect(app.sheet.getByRole("listitem").first()).toContainText(
    /shuffle_weight_to_16x1float32\s+fired 1×.*Declined 1×/s,
  );

  await app.choose("Model", file("tiny.cir", FUSABLE));
  await expect(page.getByRole("radio", { name: "-O1" })).toBeChecked();
});

test("a wrong or cut-off file gets a one-line error, and the work stays", async ({ app }) => {
  await app.visit({ text: FUSABLE });
  await app.press("Optimize");
  const cutOff = readFileSync(`${EXAMPLES}/model.circle`).subarray(0, 3000);
  for (const bad of [
    file("cut.circle", cutOff),
    file("page.tflite", "<!doctype html><html>Not found</html>"),
  ]) {
    await app.choose("Model", bad);
    await expect(app.alert).toHaveText(new RegExp(`^${bad.name}: [^\\n]+$`));
    await expect(app.graph).toHaveAttribute("aria-busy", "false");
    await expect(app.steps()).toHaveText(["Original", "-O1"]);
  }
  await app.press("Dismiss");
  await app.choose("Data", `${EXAMPLES}/samples.npz`);
  await expect(app.alert).toContainText("32, 32, 3");
  await expect(app.button("Quantize")).toBeDisabled();
  expect((await (await open((await app.saved("Download")).bytes)).inspect()).operators).toEqual({
    FULLY_CONNECTED: 1,
  });
});
