// The classifier as a framework would export it to ONNX: channels first, with a symbolic batch.

/** @param {number} value @returns {number[]} */
const varint = (value) => (value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))]);

// One protobuf field. A message is its fields, one after another; onnx.proto gives their numbers.
/** @param {number} number @param {number | string | number[]} value @returns {number[]} */
function field(number, value) {
  if (typeof value === "number") return [...varint(number * 8), ...varint(value)];
  const bytes = typeof value === "string" ? [...new TextEncoder().encode(value)] : value;
  return [...varint(number * 8 + 2), ...varint(bytes.length), ...bytes];
}

/** @param {Record<number, number | string | (number | string | number[])[]>} fields A list is a repeated field. */
const message = (fields) =>
  Object.entries(fields).flatMap(([number, values]) =>
    [values].flat().flatMap((value) => field(+number, value)),
  );

/** @param {string} name @param {number[]} shape @param {number[]} values */
const initializer = (name, shape, values) =>
  message({ 1: shape, 2: 1, 8: name, 9: [[...new Uint8Array(Float32Array.from(values).buffer)]] });

/** @param {string} name @param {number[]} sample The sizes after the batch. */
function batchOf(name, sample) {
  const shape = message({ 1: [message({ 2: "batch" }), ...sample.map((size) => message({ 1: size }))] });
  return message({ 1: name, 2: [message({ 1: [message({ 1: 1, 2: [shape] })] })] });
}

/** @param {string} type @param {string[]} inputs @param {string} output @param {Record<string, number | number[]>} attributes */
const node = (type, inputs, output, attributes = {}) =>
  message({
    1: inputs,
    2: output,
    4: type,
    5: Object.entries(attributes).map(([name, value]) =>
      message(Array.isArray(value) ? { 1: name, 8: value, 20: 7 } : { 1: name, 3: value, 20: 2 }),
    ),
  });

// Filters go from OHWI to OIHW, and a batch norm's vectors get the axes that put them along the channels.
/** @param {RegExpMatchArray} constant */
function channelsFirst([, name, sizes, data]) {
  const shape = JSON.parse(sizes);
  const values = data === "0" ? Array(shape[0]).fill(0) : JSON.parse(data);
  if (/scale|offset/.test(name)) return initializer(name, [...shape, 1, 1], values);
  if (shape.length < 4) return initializer(name, shape, values);
  const [outputs, height, width, inputs] = shape;
  const [taps, size] = [height * width, height * width * inputs];
  const source = (/** @type {number} */ i) =>
    i - (i % size) + (i % taps) * inputs + Math.floor((i % size) / taps);
  return initializer(
    name,
    [outputs, inputs, height, width],
    Array.from(values, (_, i) => values[source(i)]),
  );
}

/** @param {string} name @param {string} input @param {number} stride @param {string} [shortcut] */
const layer = (name, input, stride, shortcut) => [
  node("Conv", [input, `${name}/filter`, `${name}/bias`], `${name}/conv`, {
    pads: stride === 1 ? [1, 1, 1, 1] : [0, 0, 1, 1],
    strides: [stride, stride],
  }),
  node("Mul", [`${name}/conv`, `${name}/scale`], `${name}/scaled`),
  node("Add", [`${name}/scaled`, `${name}/offset`], `${name}/norm`),
  ...(shortcut ? [node("Add", [`${name}/norm`, shortcut], `${name}/sum`)] : []),
  node("Relu", [shortcut ? `${name}/sum` : `${name}/norm`], `${name}/relu`),
];

/** @param {string} text classifier.cir, for its weights. */
export function classifierAsOnnx(text) {
  const graph = message({
    1: [
      ...layer("stem", "picture", 2),
      ...layer("down", "stem/relu", 2),
      ...layer("block", "down/relu", 1, "down/relu"),
      ...layer("head", "block/relu", 2),
      node("ReduceMean", ["head/relu"], "pooled", { axes: [2, 3], keepdims: 0 }),
      node("Gemm", ["pooled", "dense/weights", "dense/bias"], "logits", { transB: 1 }),
      node("Softmax", ["logits"], "scores"),
    ],
    2: "classifier",
    5: [...text.matchAll(/^const (\S+): float32(\[.*?\]) = (.*)$/gm)].map(channelsFirst),
    11: [batchOf("picture", [3, 32, 32])],
    12: [batchOf("scores", [5])],
  });
  return Uint8Array.from(message({ 1: 8, 7: [graph], 8: [message({ 2: 17 })] }));
}
