// How the page feels: drawing and panning a large graph, and staying responsive while the engine works.
import { writeFileSync } from "node:fs";
import { residualChain } from "../e2e/models.js";
import { inPage } from "./browser.js";
import { duration, median, realModel, scratch, timeCommand } from "./measure.js";
import { randomSamples } from "./samples.js";

const OPERATORS = 10_000;
const FRAMES = 180;

const button = (page, name) => page.getByRole("button", { name, exact: true });
const enabled = (page, name) => button(page, name).click({ trial: true, timeout: 600_000 });
const choose = (page, label, file) => page.getByLabel(label, { exact: true }).setInputFiles(file);

/** Runs in the page: from the next choice of a file until the frame after the graph is drawn. */
function timeDrawing() {
  const graph = document.querySelector("[aria-label=Graph]");
  let start;
  addEventListener("change", () => (start = performance.now()), { capture: true });
  window.drawing = new Promise((resolve) => {
    const painted = () => setTimeout(() => resolve(performance.now() - start));
    const observer = new MutationObserver(() => graph.ariaBusy === "false" && requestAnimationFrame(painted));
    observer.observe(graph, { attributeFilter: ["aria-busy"] });
  });
}

/** Runs in the page: the time of each frame, while the wheel moves the graph by 40 pixels a frame. */
async function timePanning(frames) {
  const surface = document.querySelector("circlet-graph").shadowRoot.querySelector(".surface");
  const times = [];
  while (times.length <= frames) {
    surface.dispatchEvent(new WheelEvent("wheel", { deltaY: 40 }));
    times.push(await new Promise(requestAnimationFrame));
  }
  return times.slice(1).map((time, index) => time - times[index]);
}

/** Of all the browser's processes so far, in ms. Unlike the clock, it hardly depends on what else the machine does. */
async function processorTime(page) {
  const devTools = await page.context().browser().newBrowserCDPSession();
  const { processInfo } = await devTools.send("SystemInfo.getProcessInfo");
  return 1000 * processInfo.reduce((sum, { cpuTime }) => sum + cpuTime, 0);
}

function largeGraph(model) {
  return inPage("dist/site/index.html", async (page) => {
    await enabled(page, "Quantize");
    await page.evaluate(timeDrawing);
    const atStart = await processorTime(page);
    await choose(page, "Model", model);
    const drawn = await page.evaluate(() => window.drawing);
    const whenDrawn = await processorTime(page);
    const frames = await page.evaluate(timePanning, FRAMES);
    const frameWork = ((await processorTime(page)) - whenDrawn) / FRAMES;
    return {
      drawn,
      drawingWork: whenDrawn - atStart,
      frameWork,
      slowFrame: frames.sort((a, b) => a - b)[Math.floor(0.95 * FRAMES)],
    };
  });
}

/** Browsers report tasks of over 50 ms. */
function longestTask(model, data) {
  return inPage("dist/site/index.html", async (page) => {
    await enabled(page, "Quantize");
    await page.evaluate(() => {
      window.longest = 0;
      const note = (list) =>
        (window.longest = Math.max(window.longest, ...list.getEntries().map((task) => task.duration)));
      new PerformanceObserver(note).observe({ type: "longtask" });
    });
    await choose(page, "Model", model);
    await choose(page, "Data", data);
    await button(page, "Quantize").click();
    await enabled(page, "Quantize");
    await page.getByText("Output SQNR").waitFor();
    return page.evaluate(() => window.longest);
  });
}

const row = (work, ms, most) => ({
  work,
  circlet: duration(ms),
  target: `≤ ${duration(most)}`,
  met: ms <= most,
});

export async function* playground() {
  writeFileSync(scratch("long.cir"), residualChain(OPERATORS));
  timeCommand("convert", scratch("long.cir"), "-o", scratch("long.circle"));
  const runs = [];
  for (let round = 0; round < 3; round++) runs.push(await largeGraph(scratch("long.circle")));
  const typical = (key) => median(runs.map((run) => run[key]));
  const work = (key) => ({ result: `${duration(typical(key))} of CPU` });
  yield { ...row("Page: draw 10,000 operators", typical("drawn"), 2000), ...work("drawingWork") };
  yield { ...row("Page: pan them, 95th percentile frame", typical("slowFrame"), 34), ...work("frameWork") };

  const longest = await longestTask(
    realModel("hand_landmark_lite", "model.circle"),
    randomSamples(50, [224, 224, 3]),
  );
  yield {
    ...row("Page: longest task while quantizing", longest, 200),
    ...(longest === 0 && { circlet: "< 50 ms" }),
  };
}
