// The main job, against the time that LiteRT.js takes just to run its samples on one thread.
import { inPage } from "./browser.js";
import { race } from "./inference.js";
import { median, realModel, scratch, timeCommand } from "./measure.js";
import { against } from "./rows.js";
import { randomSamples } from "./samples.js";

const name = "hand_landmark_lite";
const count = 300;

/** From the choice of the model until its quantized form can be downloaded. */
function timePage(model, data) {
  return inPage("dist/site/index.html", async (page) => {
    const button = (name) => page.getByRole("button", { name, exact: true });
    // Playwright's own waiting for a button would add up to half a second.
    const enabled = async (name) =>
      page.waitForFunction((button) => !button.disabled, await button(name).elementHandle(), { polling: 10 });
    await enabled("Quantize");
    const start = performance.now();
    await page.getByLabel("Model", { exact: true }).setInputFiles(model);
    await enabled("Optimize");
    await page.getByLabel("Data", { exact: true }).setInputFiles(data);
    await enabled("Quantize");
    await button("Quantize").click();
    await enabled("Quantize");
    return performance.now() - start;
  });
}

export async function* job() {
  const model = realModel(name, "model.circle");
  const data = randomSamples(count, [224, 224, 3]);
  const runs = { peer: [], command: [], page: [] };
  for (let round = 0; round < 5; round++) {
    runs.peer.push(count * (await race(realModel(name, "model.tflite"))).peer);
    runs.command.push(
      timeCommand("quantize", model, "-O1", "--data", data, "--jobs", "2", "-o", scratch("job.circle")).ms,
    );
    runs.page.push(await timePage(model, data));
  }
  const [peer, command, page] = Object.values(runs).map(median);
  yield against(`quantize -O1, ${count} samples, against LiteRT.js running them`, command, peer, 0.55);
  yield against("The same job in the page, against the command", page, command, 1.2);
}
