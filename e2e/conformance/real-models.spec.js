// The page on published models, against the outputs of TensorFlow Lite, and on a model of 1.5 GB.

import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { unzipSync } from "fflate";
import { open } from "../../dist/circlet.js";
import { expect, file, test } from "../playground.js";

const REAL = "../shared/real";

/** The arrays of an `.npz` file, by name. */
function arraysOf(bytes) {
  const entries = Object.entries(unzipSync(bytes)).map(([name, npy]) => {
    const start = 10 + npy[8] + 256 * npy[9];
    const type = /'descr': '.(\w+)'/.exec(Buffer.from(npy.subarray(0, start)).toString("latin1"))[1];
    const Elements = { f4: Float32Array, i4: Int32Array, i8: BigInt64Array, u1: Uint8Array }[type];
    return [name.replace(".npy", ""), new Elements(Uint8Array.from(npy.subarray(start)).buffer)];
  });
  return Object.fromEntries(entries);
}

test("resnet8, quantized with the page's defaults, is uint8 and scores at least 76.7%", async ({
  app,
  page,
}) => {
  await app.visit();
  await app.choose("Model", `${REAL}/models/resnet8/model.circle`);
  await app.choose("Data", `${REAL}/data/cifar10_calibration.npz`);
  await page.getByText("More settings").click();
  await app.choose("Test set", `${REAL}/data/cifar10_test.npz`);
  await app.press("Optimize");
  await app.press("Quantize");
  await expect(app.sheet).toContainText("from 77.7%");

  const model = await open((await app.saved("Download")).bytes);
  const [{ nodes, tensors }] = await model.graphs();
  const layers = nodes.filter(({ operator }) => operator === "CONV_2D");
  expect(new Set(layers.map(({ results }) => tensors[results[0]].type))).toEqual(new Set(["uint8"]));

  const data = readFileSync(`${REAL}/data/cifar10_test.npz`);
  const [{ data: scores }] = await model.runAll({ data });
  const answer = (row) => row.indexOf(Math.max(...row));
  const right = [...arraysOf(data).labels].filter(
    (label, k) => answer(scores.subarray(10 * k, 10 * k + 10)) === Number(label),
  );
  expect(right.length).toBeGreaterThanOrEqual(767);
  expect(await app.figure("Accuracy")).toBeCloseTo(right.length / 10, 0);
});

for (const name of ["resnet8", "wake_words", "anomaly", "face_detection_short_range", "hand_landmark_lite"]) {
  test(`${name} gives its reference outputs, before and after Optimize`, async ({ app }) => {
    const expected = arraysOf(readFileSync(`${REAL}/models/${name}/outputs.npz`));
    await app.visit();
    await app.choose("Model", `${REAL}/models/${name}/model.circle`);
    await app.choose("Data", `${REAL}/models/${name}/inputs.npz`);
    await app.press("Optimize");
    await app.show("Export");
    for (const step of ["Original", "-O1"]) {
      await app.show(step, "Step");
      const actual = arraysOf((await app.saved("Outputs")).bytes);
      for (const [key, values] of Object.entries(expected)) {
        const largest = (numbers) => numbers.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
        expect(actual[key]).toHaveLength(values.length);
        expect(largest(values.map((value, k) => value - actual[key][k]))).toBeLessThan(
          1e-4 * largest(values),
        );
      }
    }
  });
}

test("a model of 1.5 GB is viewed and cut, and running out of memory beside it loses nothing", async ({
  app,
}) => {
  const [text, path] = ["large.cir", "large.circle"].map((name) => test.info().outputPath(name));
  writeFileSync(
    text,
    `input token: int32[1]
    const table: float32[366211, 1024] = 0.5
    const w: float32[8, 1024] = 0.25
    embedded = GATHER(table, token)
    scores = FULLY_CONNECTED(embedded, w, _)
    output scores`,
  );
  execFileSync(process.execPath, ["dist/node/command.js", "convert", text, "-o", path]);
  await app.visit();
  await app.choose("Model", path);
  await expect(app.boxes).toHaveText(["token", "GATHER", "FULLY_CONNECTED", "scores"]);
  await expect(app.sheet).toContainText("1.5 GB");
  await app.find("embedded");
  await expect(app.sheet.getByRole("img", { name: "Values" })).toBeVisible({ timeout: 120_000 });
  await app.press("Keep what is below");
  const constants = [1, 2, 3].map((k) => `const c${k}: float32[400000000] = ${k}\n`);
  await app.choose("Model", file("greedy.cir", `${constants.join("")}output c1, c2, c3`));
  await expect(app.alert).toContainText(/out of memory.*extract a part/);
  const part = await open((await app.saved("Download")).bytes);
  const [{ data }] = await part.run([{ shape: [1, 1024], data: new Float32Array(1024).fill(1) }]);
  expect([...data]).toEqual(Array(8).fill(256));
  rmSync(path);
});
