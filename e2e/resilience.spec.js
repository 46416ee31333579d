import { FUSABLE, HOSTILE, HOSTILE_NAME } from "./models.js";
import { EXAMPLES, expect, file, recipe, test } from "./playground.js";

const SLOW = `input x: float32[1, 64, 64, 32]
const w: float32[32, 3, 3, 32] = random(1)
y = CONV_2D(x, w, _, padding=SAME)
output y`;

async function startSlowWork(app) {
  await app.page.goto(
    `${app.site}#${new URLSearchParams({ text: SLOW, recipe: recipe({ step: "quantize", noise: 100_000 }) })}`,
  );
  await expect(app.page.locator(".job")).toContainText(/Calibrating\s+[\d,]+ of 100K, \d+ (s|min) left/);
}

test("long work shows its progress and time left, and is cancelled", async ({ app }) => {
  await startSlowWork(app);
  await expect(app.page.getByRole("progressbar")).toHaveAttribute("value", /^0\.\d+/);
  await app.press("Cancel");
  await expect(app.alert).toHaveCount(0);
  await app.press("Optimize");
  await expect(app.steps()).toHaveText(["Original", "-O1"]);
});

test("a worker that dies fails its job, and is replaced with no step lost", async ({ app, page }) => {
  const killWorkers = () =>
    Promise.all(page.workers().map((worker) => worker.evaluate(() => self.close()).catch(() => {})));
  await startSlowWork(app);
  await killWorkers();
  await expect(app.alert).toContainText("the engine stopped");
  await app.press("Optimize");
  const first = await app.saved("Download");

  await killWorkers();
  await expect.poll(() => page.workers().length).toBe(0);
  expect((await app.saved("Download")).bytes.equals(first.bytes)).toBe(true);
});

test("work that cannot fit in memory is refused with advice, and the page goes on", async ({ app }) => {
  const greedy = `input x: float32[1, 1]
    a = BROADCAST_TO(x, [20000, 20000])
    b = EXP(a)
    c = TANH(a)
    d = SIN(a)
    y = ADD_N(a, b, c, d)
    output y`;
  await app.visit({ text: greedy, recipe: recipe({ step: "quantize", noise: 1 }) });
  await expect(app.alert).toContainText(/needs \d+ MB.*; \w+/);
  await app.choose("Model", file("tiny.cir", FUSABLE));
  await app.press("Optimize");
  await expect(app.steps()).toHaveText(["Original", "-O1"]);
});

test("hostile names stay text in every view and in the picture", async ({ app, page }) => {
  await app.visit({ text: FUSABLE });
  await app.choose("Model", file("<img src=x>$(reboot).cir", HOSTILE));
  await page.getByText("More settings").click();
  await app.set("Calibrate on", "noise, for size only");
  await app.press("Quantize");
  await expect(app.sheet).toContainText(HOSTILE_NAME);
  await app.find("onerror");
  await expect(app.sheet).toContainText(HOSTILE_NAME);
  await app.show("Text");
  await expect(page.getByLabel("Text after")).toContainText("onerror");
  await app.show("Diagram");
  await app.show("Export");
  await expect(page.locator("pre.command")).toContainText("circlet quantize '<img src=x>$(reboot).cir' ");
  await expect(page.locator("main img, main svg b")).toHaveCount(0);
  expect(await page.evaluate(() => window.attacked)).toBeUndefined();

  const picture = (await app.saved("SVG")).bytes.toString();
  const tags = await page.evaluate((source) => {
    const parsed = new DOMParser().parseFromString(source, "image/svg+xml");
    return [...new Set([...parsed.querySelectorAll("*")].map(({ tagName }) => tagName))].sort();
  }, picture);
  expect(tags).toEqual(["g", "path", "rect", "style", "svg", "text"]);
});

test.describe("with its service worker", () => {
  test.use({ serviceWorkers: "allow" });

  test("no request carries the user's files, or goes elsewhere", async ({ app, page, context, server }) => {
    const requests = [];
    context.on("request", (request) => requests.push(request));
    await app.visit();
    await expect(page.getByText("Your files stay on this device")).toBeVisible();
    await app.choose("Model", `${EXAMPLES}/model.tflite`);
    await app.choose("Data", `${EXAMPLES}/samples.npz`);
    await app.press("Quantize");
    await app.saved("Download");

    expect(requests.length).toBeGreaterThan(5);
    const sent = requests.filter((request) => !request.url().startsWith("blob:"));
    expect(sent.filter((request) => !request.url().startsWith(app.site) || request.postData())).toEqual([]);
    expect(
      server.received.filter(({ method, url }) => method !== "GET" || !/^\/site\/[\w./-]*$/.test(url)),
    ).toEqual([]);
  });

  test("after one visit it works with the server gone", async ({ app, page, server }) => {
    await app.visit();
    await page.evaluate(() => navigator.serviceWorker.ready);
    server.stop();
    await page.reload();
    await app.settled();
    await app.choose("Folder", `${EXAMPLES}/pictures`);
    await app.set("Pixel range", "0..255");
    await app.press("Quantize");
    expect(await app.figure("Accuracy")).toBeGreaterThan(90);
    await app.show("Text");
    await expect(page.getByLabel("Text after")).toContainText("uint8");
    await app.choose("Model", `${EXAMPLES}/model.onnx`);
    await expect(page.getByText("How ONNX is read")).toBeVisible();
  });
});
