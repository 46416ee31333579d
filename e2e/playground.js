// The fixtures: a server, and the playground as a user works it.

import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { test as base, expect } from "@playwright/test";
import axe from "axe-core";
import { startServer } from "./server.js";

export { expect };
export const EXAMPLES = "dist/site/examples";

export class Playground {
  constructor(page, site) {
    this.page = page;
    this.site = site;
    this.graph = page.getByRole("region", { name: "Graph" });
    this.sheet = page.getByRole("group", { name: "Details of this step" });
    this.alert = page.getByRole("alert");
    this.boxes = this.graph.locator("text.title");
  }

  /** `link` holds the keys of the fragment. */
  async visit(link = {}) {
    await this.page.goto(`${this.site}#${new URLSearchParams(link)}`);
    await this.settled();
  }

  async settled() {
    await this.graph.waitFor();
    await this.button("Cancel").waitFor({ state: "detached" });
  }

  button(name) {
    return this.page.getByRole("button", { name, exact: true });
  }

  async press(name) {
    await this.button(name).first().click();
    await this.settled();
  }

  /** A view, a tab, a level or a step. */
  async show(name, group) {
    const within = group ? this.page.getByRole("group", { name: group, exact: true }) : this.page;
    await within.getByRole("radio", { name, exact: true }).click();
  }

  async set(label, option) {
    await this.page.getByLabel(label, { exact: true }).selectOption(option);
    await this.settled();
  }

  async choose(label, files) {
    await this.page.getByLabel(label, { exact: true }).setInputFiles(files);
    await this.settled();
  }

  async drop(paths) {
    const devTools = await this.page.context().newCDPSession(this.page);
    const data = { items: [], files: paths.map((path) => resolve(path)), dragOperationsMask: 1 };
    const drag = (type) => devTools.send("Input.dispatchDragEvent", { type, x: 600, y: 400, data });
    await drag("dragEnter");
    await drag("dragOver");
    await expect(this.page.getByText("Drop a model, samples or a recipe")).toBeVisible();
    await drag("drop");
  }

  async find(text) {
    await this.page.getByLabel("Find an operator or tensor").fill(text);
  }

  steps() {
    return this.page.getByRole("group", { name: "Step", exact: true }).locator("label");
  }

  /** One of the large figures of the summary, as a number. */
  async figure(name) {
    return Number.parseFloat(
      await this.sheet.locator(".figure", { hasText: name }).locator("b").textContent(),
    );
  }

  async saved(button) {
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.button(button).click()]);
    const path = await download.path();
    return { name: download.suggestedFilename(), path, bytes: await readFile(path) };
  }
}

export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  server: async ({}, use) => {
    const server = await startServer();
    await use(server);
    server.stop();
  },
  page: async ({ page }, use) => {
    const uncaught = [];
    page.on("pageerror", (error) => uncaught.push(error.message));
    await use(page);
    expect(uncaught).toEqual([]);
  },
  app: ({ page, server }, use) => use(new Playground(page, `${server.origin}/site/`)),
});

export function file(name, content) {
  return { name, mimeType: "application/octet-stream", buffer: Buffer.from(content) };
}

export function recipe(...steps) {
  return JSON.stringify({ version: 1, model: "model.cir", steps, output: "result.circle" });
}

export async function expectAccessible(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect(serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)).toEqual([]);
}
