import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { unzipSync } from "fflate";
import { FUSABLE } from "./models.js";
import { EXAMPLES, expect, file, recipe, test } from "./playground.js";

test("the command line and the recipe give the file that the page gave", async ({ app, page }) => {
  await app.visit();
  await app.press("Quantize");
  await app.press("Raise to int16");
  const model = await app.saved("Download");
  await app.show("Export");
  const command = await page.locator("pre.command").textContent();
  expect(command).toMatch(/^circlet quantize model.circle -O1 /);

  const cwd = test.info().outputPath();
  cpSync(EXAMPLES, cwd, { recursive: true });
  const recipe = await app.saved("Recipe");
  writeFileSync(`${cwd}/recipe.json`, recipe.bytes);
  for (const line of [command, "circlet build recipe.json"]) {
    const script = `circlet() { node "${resolve("dist/node/command.js")}" "$@"; }; rm -f ${model.name}; ${line}`;
    execFileSync("bash", ["-c", script], { cwd, stdio: "pipe" });
    expect(readFileSync(`${cwd}/${model.name}`).equals(model.bytes)).toBe(true);
  }
});

test("the report, the statistics, the outputs and the picture are saved", async ({ app }) => {
  await app.visit();
  await app.press("Quantize");
  await app.show("Export");
  expect((await app.saved("Report")).bytes.toString()).toMatch(/^<!doctype html>.*head\/relu/is);
  expect(Object.keys(unzipSync((await app.saved("Statistics")).bytes))).toContain("max/head/relu.npy");
  expect(Object.keys(unzipSync((await app.saved("Outputs")).bytes))).toEqual(["output0.npy"]);
  expect((await app.saved("SVG")).bytes.toString()).toMatch(/^<svg.*CONV_2D.*SOFTMAX.*<\/svg>/s);
  await app.show("-O1", "Step");
  for (const [button, identifier] of [
    ["Circle", "CIR0"],
    ["TFLite", "TFL3"],
  ])
    expect((await app.saved(button)).bytes.toString("latin1", 4, 8)).toBe(identifier);
});

test("a recipe that Windows saved is dropped in, and its settings without a control are shown", async ({
  app,
  page,
}) => {
  const path = test.info().outputPath("recipe.json");
  writeFileSync(
    path,
    `\ufeff${recipe({ step: "quantize", dtype: "int16", noise: 3, saveMinMax: true })}\r\n`,
    "utf16le",
  );
  await app.visit({ text: FUSABLE });
  await app.drop([path]);
  await expect(app.steps()).toHaveText(["Original", "int16"]);
  await expect(page.getByText("Also set, by a recipe: saveMinMax")).toBeVisible();
  await app.press("Reset");
  await expect(page.getByLabel("Activations")).toHaveValue("uint8");
});

test("saved statistics and a qconf quantize a model without its samples", async ({ app, page }) => {
  await app.visit();
  await app.press("Optimize");
  await app.show("Export");
  const statistics = await app.saved("Statistics");
  await app.choose("Model", `${EXAMPLES}/model.circle`);
  await page.getByText("More settings").click();
  await app.choose("Statistics", file("stats.npz", statistics.bytes));
  const layers = [{ name: "head/relu", dtype: "int16", granularity: "channel" }];
  await app.choose("Layer types", file("qconf.json", JSON.stringify({ layers })));

  await app.press("Quantize");
  await app.find("head/relu");
  await expect(app.sheet).toContainText(/result\s*int16/);
});

async function followLink(app) {
  await app.show("Export");
  const link = await app.page.locator("pre.address").textContent();
  await app.page.goto("about:blank");
  await app.page.goto(link);
  await app.settled();
  return link;
}

test("a link holds a small text model and its recipe", async ({ app }) => {
  await app.visit();
  await app.choose("Model", file("tiny.cir", FUSABLE));
  await app.press("Optimize");
  expect(new URL(await followLink(app)).search).toBe("");
  await expect(app.steps()).toHaveText(["Original", "-O1"]);
  await expect(app.boxes).toContainText(["FULLY_CONNECTED", "RELU"]);
});

test("a link to work on a file holds only the recipe, which waits for the file", async ({ app }) => {
  await app.visit({ text: FUSABLE });
  await app.choose("Model", `${EXAMPLES}/model.circle`);
  await app.show("-O2");
  await app.press("Optimize");
  expect((await followLink(app)).length).toBeLessThan(400);
  await expect(app.graph).toContainText("This recipe is for model.circle");
  await expect(app.button("Download")).toBeDisabled();
  await app.choose("Model", `${EXAMPLES}/model.circle`);
  await expect(app.steps()).toHaveText(["Original", "-O2"]);
});
