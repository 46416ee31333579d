import { open } from "../dist/circlet.js";
import { FUSABLE, residualChain } from "./models.js";
import { EXAMPLES, expect, file, test } from "./playground.js";

test("passes are searched, chosen and left out, and say what they did", async ({ app, page }) => {
  await app.visit({ text: FUSABLE });
  await app.show("Passes");
  await page.getByLabel("Find a pass").fill("fuse_activation_function");
  const pass = app.sheet.getByRole("listitem");
  await expect(pass).toHaveCount(1);
  await expect(pass.locator("p")).toHaveText(/\w+ \w+/);

  await pass.getByRole("checkbox").uncheck();
  await app.press("Optimize");
  await expect(app.boxes.getByText("RELU")).toHaveCount(2);

  await app.show("None");
  await expect(app.button("Optimize")).toBeDisabled();
  await pass.getByRole("checkbox").check();
  await app.press("Optimize");
  await expect(pass).toContainText("fired 1×");
  await expect(app.steps()).toHaveText(["Original", "-O1", "fuse_activation_function"]);
});

test("before and after stand side by side, as graphs and as text, under the check's verdict", async ({
  app,
  page,
}) => {
  await app.visit({ text: FUSABLE });
  await app.press("Optimize");
  const [before, after] = await page.locator("circlet-graph").all();
  await expect(before.locator("rect.removed:not(.badge)")).toHaveCount(1);
  await expect(after.locator("rect.changed:not(.badge)")).toHaveCount(1);
  await expect(after.locator("text.title")).toHaveText(["x", "FULLY_CONNECTED", "y"]);

  await app.show("Text");
  await expect(page.getByLabel("Text before").locator(".cm-changedLine").last()).toContainText("RELU(dense)");
  await expect(page.getByLabel("Text after").locator(".cm-changedLine").last()).toContainText(
    "fused_activation_function=RELU",
  );
  await expect(page.getByText("Check passed")).toBeInViewport();
});

test("the text diff of a large model marks only the lines that changed", async ({ app, page }) => {
  await app.visit({ text: FUSABLE });
  await app.choose("Model", file("long.cir", residualChain(2000).replaceAll("ABS", "RELU")));
  await app.press("Optimize");
  await app.show("Text");
  const changed = page.getByLabel("Text after").locator(".cm-changedLine");
  for (const k of [0, 1, 2]) await expect(changed.nth(k)).toHaveText(new RegExp(`^c${k}: .*=RELU\\)$`));
});

test("every step is kept, to go back to, compare and undo", async ({ app, page }) => {
  await app.visit();
  await app.press("Quantize");
  await app.set("Compare with", "Original");
  await app.press("Measure the error");
  expect(await app.figure("Accuracy")).toBeGreaterThan(90);

  await app.show("Original");
  await expect(page.locator("circlet-graph")).toHaveCount(1);
  await expect(app.boxes).toContainText(["MUL"]);
  expect((await app.saved("Download")).name).toBe("model.q.circle");

  await app.press("Undo");
  await expect(app.steps()).toHaveText(["Original", "-O1"]);
  expect((await app.saved("Download")).name).toBe("model.opt.circle");

  await app.show("Export");
  await app.choose("With another file", `${EXAMPLES}/model.tflite`);
  await app.show("Summary");
  await expect(app.steps()).toHaveText(["Original", "-O1", "Second file"]);
  await expect(app.sheet.locator(".figure", { hasText: "Output SQNR" })).toContainText(/exact|1\d\d\.\d dB/);
});

test("text is edited, with errors in place", async ({ app, page }) => {
  await app.visit({ text: FUSABLE });
  await app.show("Edit");
  const editor = page.getByLabel("Source text");
  await editor.fill(FUSABLE.replace("RELU(dense)", "TANH(missing)"));
  await expect(page.locator(".cm-line", { has: page.locator(".cm-lintRange-error") })).toHaveText(
    "y = TANH(missing)",
  );
  await app.press("Apply as a step");
  await expect(app.alert).toContainText("missing");

  await app.show("Diagram");
  await app.show("Edit");
  await expect(editor).toContainText("TANH(missing)");
  await editor.fill(FUSABLE.replace("RELU", "TANH"));
  await app.press("Apply as a step");
  await expect(app.steps()).toHaveText(["Original", "Edited"]);
  const edited = await open((await app.saved("Download")).bytes);
  expect((await edited.inspect()).operators).toEqual({ FULLY_CONNECTED: 1, TANH: 1 });
});
