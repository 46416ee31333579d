import { open } from "../dist/circlet.js";
import { FUSABLE, HOSTILE, onnxRelu } from "./models.js";
import { test as base, expect, expectAccessible } from "./playground.js";
import { startServer } from "./server.js";

const INLINE = `<circlet-playground passes="fuse_activation_function">${FUSABLE}</circlet-playground>`;

const test = base.extend({
  /** Shows a page of another origin, under a strict content security policy. */
  host: async ({ page, server }, use) => {
    const host = await startServer();
    const ours = server.origin;
    const policy = `script-src ${ours} 'wasm-unsafe-eval'; worker-src ${ours} blob:`;
    await page.addInitScript(() => {
      window.events = [];
      for (const type of ["circlet-result", "circlet-error", "securitypolicyviolation"])
        addEventListener(type, ({ detail }) => window.events.push({ type, detail }));
    });
    await use(async (content, files = {}) => {
      const head = `<!doctype html><html lang="en"><title>Host</title><script type="module" src="${ours}/element.js"></script>`;
      host.extras.set("/index.html", {
        body: `${head}<main>${content}</main>`,
        headers: { "content-security-policy": policy },
      });
      for (const [path, body] of Object.entries(files)) host.extras.set(path, { body });
      await page.goto(host.origin);
    });
    host.stop();
  },
});

const events = (page) => page.evaluate(() => window.events);

test("it runs from another origin under a strict policy, as graphs and as text", async ({
  app,
  page,
  host,
}) => {
  await host(`<circlet-playground src="tiny.cir" passes="fuse_activation_function"></circlet-playground>`, {
    "/tiny.cir": FUSABLE,
  });
  await expect(app.boxes).toHaveText(["x", "FULLY_CONNECTED", "RELU", "y", "x", "FULLY_CONNECTED", "y"]);
  await expect(app.graph).toHaveAttribute("aria-busy", "false");
  await expectAccessible(page);
  const saved = await open((await app.saved("Download")).bytes);
  expect((await saved.inspect()).operators).toEqual({ FULLY_CONNECTED: 1 });

  await app.show("Text");
  await expect(page.getByLabel("Text after")).toContainText("fused_activation_function=RELU");
  await expect(page.getByLabel("Text after")).toHaveAttribute("aria-readonly", "true");
  expect(await events(page)).toMatchObject([
    { type: "circlet-result", detail: { before: { operatorCount: 2 }, after: { operatorCount: 1 } } },
  ]);

  await page.goto(await page.getByRole("link", { name: "Open in Circlet" }).getAttribute("href"));
  await expect(app.steps()).toHaveText(["Original", "fuse_activation_function"]);
});

test("it loads the ONNX importer from its own origin", async ({ app, host }) => {
  await host(`<circlet-playground src="relu.onnx"></circlet-playground>`, {
    "/relu.onnx": Buffer.from(onnxRelu()),
  });
  await expect(app.boxes).toContainText(["RELU"]);
});

test("the manual's live examples keep their lines", async ({ page, server }) => {
  const reply = await page.request.get(`${server.origin}/site/manual/index.html`);
  expect(await reply.text()).toContain("y = RELU6(shifted)\noutput y");
});

test("twenty load nothing until they are in view, and then share one engine", async ({
  page,
  host,
  server,
}) => {
  await host(`<div style="height: 3000px"></div>${INLINE.repeat(20)}`);
  const engines = () => server.received.filter(({ url }) => url.endsWith(".wasm"));
  await page.getByRole("button", { name: "Download" }).last().waitFor();
  await page.waitForLoadState("networkidle");
  expect(server.received.map(({ url }) => url)).toEqual(["/element.js"]);

  for (const element of await page.locator("circlet-playground").all()) {
    await element.scrollIntoViewIfNeeded();
    await expect(element).toContainText("Operators 2 → 1");
  }
  expect([engines().length, page.workers().length]).toEqual([1, 1]);
});

test("it follows the host's theme, and no style passes in or out", async ({ page, host }) => {
  const style = "<style>.night { background: #111; color: #eee } button, rect { display: none }</style>";
  await host(`${style}<p class="row note bar">Host text</p>${INLINE}`);
  const frame = page.locator(".frame").first();
  await expect(page.getByRole("button", { name: "Download" })).toBeEnabled();
  await expect(frame).toHaveCSS("background-color", "rgb(255, 255, 255)");
  await page.evaluate(() => document.body.classList.add("night"));
  await expect(frame).toHaveCSS("background-color", "rgb(25, 28, 36)");
  await page.locator("circlet-playground").evaluate((element) => element.setAttribute("theme", "light"));
  await expect(frame).toHaveCSS("background-color", "rgb(255, 255, 255)");

  await expect(page.getByText("Host text")).toHaveCSS("display", "block");
  expect(await page.evaluate(() => document.styleSheets.length + document.adoptedStyleSheets.length)).toBe(1);
});

test("an editable one runs again as its text is typed, and follows its attributes", async ({
  app,
  page,
  host,
}) => {
  await host(INLINE.replace("passes", "editable passes"));
  const editor = page.getByLabel("Source text");
  await editor.fill(FUSABLE.replace("RELU", "NO_SUCH"));
  await expect(app.alert).toContainText("NO_SUCH");
  await expect(page.locator(".cm-lintRange-error")).toBeVisible();
  await editor.fill(FUSABLE.replace("RELU", "RELU6"));
  await expect(app.graph).toContainText("+RELU6");

  await page
    .locator("circlet-playground")
    .evaluate((element) => element.setAttribute("passes", "no_such_pass"));
  await expect(app.alert).toContainText("no_such_pass");
  expect((await events(page)).at(-1)).toMatchObject({
    type: "circlet-error",
    detail: { message: /no_such_pass/ },
  });
});

test("with data it quantizes and measures, and hostile names stay text", async ({
  app,
  page,
  host,
  server,
}) => {
  const examples = `${server.origin}/site/examples`;
  await host(
    `<circlet-playground src="${examples}/model.circle" data="${examples}/samples.npz" quantize></circlet-playground>
    <circlet-playground src="hostile.cir" quantize="weights" playground="/full/"></circlet-playground>`,
    { "/hostile.cir": HOSTILE },
  );
  await expect(page.locator(".foot").first()).toContainText(/accuracy (9\d|100)\.\d% → (9\d|100)\.\d%/);
  await expect(app.boxes.getByText("<b>in")).toHaveCount(2);
  await expect(app.graph.last()).toContainText("4×4 int8");
  await expect(page.getByRole("link").last()).toHaveAttribute("href", /\/full\/#model=/);
  await expect(page.locator("img")).toHaveCount(0);
});

test("the iframe form needs no script of the host's", async ({ page, host, server }) => {
  const fragment = new URLSearchParams({
    text: FUSABLE,
    passes: "fuse_activation_function",
    onclick: "alert(1)",
  });
  await host(
    `<iframe title="Example" width="700" height="440" src="${server.origin}/site/embed.html#${fragment}"></iframe>`,
  );
  const element = page.frameLocator("iframe").locator("circlet-playground");
  await expect(element).toContainText("Operators 2 → 1");
  await expect(element).not.toHaveAttribute("onclick");
});
