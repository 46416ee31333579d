// Runs in the page. Each engine gets the same typed arrays and gives typed arrays back, on one thread.
import { open } from "/dist/circlet.js";

const rounds = 11;
const roundMs = 60;
const sequence = 128;

function randomSample(model) {
  return model.inputs.map(({ name, type, shape: declared }) => {
    const shape = declared.map((size, axis) => (size >= 0 ? size : axis === 0 ? 1 : sequence));
    const length = shape.reduce((a, b) => a * b);
    const data =
      type === "int64" ? new BigInt64Array(length).fill(1n) : Float32Array.from({ length }, Math.random);
    return { name, type, shape, data };
  });
}

/** LiteRT.js has no int8 arrays, so both engines get a model that converts at its boundary. */
async function withFloatBoundary(model) {
  const [{ type, shape }] = model.inputs;
  if (type === "float32") return model;
  const text = (await model.text({ elide: true }))
    .replace(/^signature .*$/gm, "")
    .replace(/^order .*$/gms, "")
    .replace(/^input (.*)$/m, `input reals: float32[${shape.map(Math.abs)}]\n$1 = QUANTIZE(reals)`)
    .replace(/^output (.*)$/m, "scores = DEQUANTIZE($1)\noutput scores");
  return model.edit(text);
}

const peers = {
  async litert(bytes, sample) {
    const { loadLiteRt, loadAndCompile, Tensor } = await import("/node_modules/@litertjs/core/dist/index.js");
    await loadLiteRt("/node_modules/@litertjs/core/wasm/");
    const compiled = await loadAndCompile(bytes, { accelerator: "wasm" });
    return async () => {
      const inputs = sample.map(({ data, shape }) => new Tensor(data, shape));
      const outputs = await compiled.run(inputs);
      const arrays = outputs.map((output) => output.toTypedArray());
      for (const tensor of [...inputs, ...outputs]) tensor.delete();
      return arrays;
    };
  },

  async onnxruntime(bytes, sample) {
    const { env, InferenceSession, Tensor } = await import(
      "/node_modules/onnxruntime-web/dist/ort.wasm.min.mjs"
    );
    env.wasm.numThreads = 1;
    const session = await InferenceSession.create(bytes);
    const feeds = Object.fromEntries(
      sample.map(({ name, type, data, shape }) => [name, new Tensor(type, data, shape)]),
    );
    return () => session.run(feeds);
  },
};

async function timeRound(run) {
  const start = performance.now();
  let runs = 0;
  for (; performance.now() - start < roundMs; runs++) await run();
  return (performance.now() - start) / runs;
}

/** The milliseconds of one run in each round, as the two engines take turns after warming up. */
export async function race({ url, peer }) {
  const file = new Uint8Array(await (await fetch(url)).arrayBuffer());
  const opened = await open(file.slice());
  const model = peer === "litert" ? await withFloatBoundary(opened) : opened;
  const sample = randomSample(model);
  const engines = {
    circlet: () => model.run(sample),
    peer: await peers[peer](model === opened ? file : await model.save("tflite"), sample),
  };
  const times = { circlet: [], peer: [] };
  for (let round = -5; round < rounds; round++) {
    for (const [name, run] of Object.entries(engines)) {
      const ms = await timeRound(run);
      if (round >= 0) times[name].push(ms);
    }
  }
  return times;
}
