// One inference in Chromium, beside LiteRT.js or onnxruntime-web.
import { basename } from "node:path";
import { inPage, offer } from "./browser.js";
import { duration, median, realModel } from "./measure.js";
import { outsideModel } from "./models.js";

// LiteRT.js cannot load digits_lstm.
const floatModels = [
  "anomaly",
  "face_detection_short_range",
  "hand_landmark_lite",
  "keywords_hybrid",
  "resnet8",
  "selfie_segmentation",
  "wake_words",
];
const int8Models = ["keywords_int8", "resnet8_int8", "wake_words_int8"];

/** The median milliseconds of each engine. A dynamic batch is 1, and any other dynamic size 128. */
export async function race(path) {
  const times = await inPage("bench/page/index.html", (page) =>
    page.evaluate(async (job) => (await import("./race.js")).race(job), {
      url: offer(path),
      peer: path.toLowerCase().endsWith(".onnx") ? "onnxruntime" : "litert",
    }),
  );
  return { circlet: median(times.circlet), peer: median(times.peer) };
}

const speed = (ratio, least) => ({
  result: `${ratio.toFixed(2)}× as fast`,
  ...(least && { target: `≥ ${least}×`, met: ratio >= least }),
});
const row = (work, { circlet, peer }, least) => ({
  work,
  circlet: duration(circlet),
  peer: duration(peer),
  ...speed(peer / circlet, least),
});

async function* besideLiteRt(kind, models, leastEach, leastMean) {
  let product = 1;
  for (const name of models) {
    const times = await race(realModel(name, "model.tflite"));
    product *= times.peer / times.circlet;
    yield row(`${name}, against LiteRT.js`, times, leastEach);
  }
  yield { work: `${kind} inference, geometric mean`, ...speed(product ** (1 / models.length), leastMean) };
}

export const float = () => besideLiteRt("Float", floatModels, 1, 1.5);
export const int8 = () => besideLiteRt("int8", int8Models, undefined, 1);

export async function* encoder({ models }) {
  yield row(
    "all-MiniLM-L6-v2, 128 tokens, against onnxruntime-web",
    await race(outsideModel(models, "minilm.onnx")),
    1,
  );
}

export async function* raced(paths) {
  for (const path of paths) yield row(basename(path), await race(path));
}
