import { expect, expectAccessible, test } from "./playground.js";

const VIEWS = [
  ["Diagram", "Summary", "circlet-graph"],
  ["Layers", "Operator", ".chart"],
  ["Text", "Passes", ".cm-changedLine"],
  ["Samples", "Export", ".score"],
];

const SETTINGS = {
  "light at 1280×720": { colorScheme: "light" },
  "dark on a phone": { colorScheme: "dark", viewport: { width: 375, height: 740 }, isMobile: true },
};

for (const [title, settings] of Object.entries(SETTINGS)) {
  test.describe(title, () => {
    test.use(settings);

    test("every view fits, and has no serious axe finding", async ({ app, page }) => {
      await app.visit();
      await expect(page.locator("body")).toHaveCSS(
        "background-color",
        settings.isMobile ? "rgb(25, 28, 36)" : "rgb(255, 255, 255)",
      );
      await app.press("Quantize");
      await app.find("head/relu");
      for (const [view, tab, content] of VIEWS) {
        await app.show(view);
        await app.show(tab);
        await page.locator(content).first().waitFor();
        await expectAccessible(page);
        expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(
          page.viewportSize().width,
        );
        await expect(page.getByText("Check passed")).toBeInViewport();
      }
      if (!settings.isMobile)
        for (const name of ["Optimize", "Quantize", "Download"])
          await expect(app.button(name)).toBeInViewport({ ratio: 1 });
    });
  });
}

test("the main job and the theme need only the keyboard", async ({ app, page }) => {
  const activate = async (name) => {
    const button = app.button(name);
    while (!(await button.evaluate((element) => element.matches(":focus")))) await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await app.settled();
  };
  await app.visit();
  await activate("Light or dark");
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(25, 28, 36)");
  await activate("Quantize");
  const [download] = await Promise.all([page.waitForEvent("download"), activate("Download")]);
  expect(download.suggestedFilename()).toBe("model.q.circle");
});
