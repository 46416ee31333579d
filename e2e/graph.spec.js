import { BRANCHING, FUSABLE, residualChain } from "./models.js";
import { expect, file, test } from "./playground.js";

test("a large graph draws only what is in view, and pans, zooms, and follows the minimap and the search", async ({
  app,
  page,
}) => {
  await app.visit({ text: FUSABLE });
  await app.choose("Model", file("long.cir", residualChain(2000)));
  expect(await app.boxes.count()).toBeLessThan(40);

  const input = app.boxes.getByText("x0");
  const start = await input.boundingBox();
  await page.mouse.move(400, 500);
  await page.mouse.down();
  await page.mouse.move(430, 460);
  await page.mouse.up();
  await expect.poll(async () => (await input.boundingBox()).y).toBeCloseTo(start.y - 40, 0);
  await app.press("Zoom out");
  expect((await input.boundingBox()).height).toBeLessThan(start.height);

  const minimap = await page.locator(".minimap").boundingBox();
  await page.mouse.click(minimap.x + minimap.width / 2, minimap.y + minimap.height - 0.1);
  await expect(input).toHaveCount(0);

  await app.find("c25");
  await expect(page.locator("circlet-search")).toContainText("1/11");
  await page.keyboard.press("Enter");
  await expect(app.sheet).toContainText(/ABS\s*c250/);
  await expect(page.locator(".selection")).toBeInViewport();
  expect(await app.boxes.count()).toBeLessThan(40);
});

test("the keyboard walks the graph", async ({ app, page }) => {
  await app.visit({ text: FUSABLE });
  await app.graph.getByRole("application").focus();
  const heading = app.sheet.getByRole("heading", { level: 2 });
  const walk = { Home: "input", ArrowDown: "FULLY_CONNECTED", End: "output", ArrowUp: "RELU" };
  for (const [key, title] of Object.entries(walk)) {
    await page.keyboard.press(key);
    await expect(heading).toHaveText(title);
  }
  await page.keyboard.press("/");
  await expect(page.getByLabel("Find an operator or tensor")).toBeFocused();
});

test("subgraphs are entered from their operator, the list and the search", async ({ app }) => {
  await app.visit({ text: BRANCHING });
  await app.find("IF");
  await app.press("Enter subgraph 1");
  await expect(app.boxes).toHaveText(["a", "EXP", "rising"]);
  await app.set("Part", { index: 0 });
  await expect(app.boxes).toContainText(["IF"]);
  await app.find("falling");
  await expect(app.boxes).toHaveText(["b", "NEG", "falling"]);
});

test("an operator shows its options, tensors and origin, and its weights leave as .npy", async ({
  app,
  page,
}) => {
  await app.visit({ text: FUSABLE });
  await expect(app.graph.locator("text.shape")).toHaveText(["1×4", "1×2", "1×2"]);
  await app.press("Optimize");
  const { x, y } = await app.boxes.getByText("FULLY_CONNECTED").last().boundingBox();
  await page.mouse.click(x + 5, y + 5);
  await expect(app.sheet).toContainText(/fused_activation_function\s*RELU/);
  await expect(app.sheet).toContainText(/weights\s*float32 2×4/);
  await expect(app.sheet).toContainText(/Made by \w+ from:\s*FULLY_CONNECTED\s*dense\s*RELU\s*y/);

  const { name, bytes } = await app.saved("Save weights as npy");
  expect(name).toBe("w.npy");
  expect(bytes.toString("latin1")).toMatch(/^\x93NUMPY.*'<f4'.*\(2, ?4,?\)/s);
  expect([...new Float32Array(Uint8Array.from(bytes.subarray(-32)).buffer)]).toEqual([
    1, 0, 0, 2, 0, -1, 3, 0,
  ]);
});

test("a model is cut above and below a tensor", async ({ app }) => {
  await app.visit({ text: FUSABLE });
  const parts = {
    "Keep what is above": ["x", "FULLY_CONNECTED", "dense"],
    "Keep what is below": ["dense", "RELU", "y"],
  };
  for (const [button, boxes] of Object.entries(parts)) {
    await app.find("dense");
    await app.press(button);
    await app.show("Plain");
    await expect(app.boxes).toHaveText(boxes);
    await app.press("Undo");
  }
});
