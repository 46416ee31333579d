// Each setting, described once: for checking calls and recipes, for the command's options and for its help.
import { fail } from "./error.ts";
import type { DataOptions, PictureOptions } from "./types/data.ts";
import type { JobOptions } from "./types/jobs.ts";
import type { OptimizeSettings } from "./types/optimize.ts";
import type { ConversionSettings, QuantizeSettings } from "./types/quantize.ts";
import type { ExtractSettings, OpenSettings } from "./types/recipe.ts";

export interface Setting {
  /** A "switch" is off unless given, while an "either" has both --name and --no-name. */
  kind: "switch" | "either" | "number" | "count" | "name" | "object" | readonly (string | number)[];
  list?: true;
  help: string;
}

export type Table<Settings> = { [Key in keyof Settings]-?: Setting };

const interfaceTypes = ["float32", "uint8", "int8", "int16", "int32", "int64", "bool"];

export const jobSettings: Table<Pick<JobOptions, "jobs">> = {
  jobs: {
    kind: "count",
    help: "threads that share the samples (default: the cores, when the work repays it)",
  },
};

export const openSettings: Table<OpenSettings> = {
  channelsLast: { kind: "switch", help: "give picture inputs and outputs their channels last" },
  dimensions: { kind: "object", help: "fix symbolic dimensions, as batch=1,length=128" },
  singleBatch: { kind: "switch", help: "an unknown first dimension becomes 1" },
  canonical: { kind: "switch", help: "stop at the canonical dialect" },
};

export const extractSettings: Table<ExtractSettings> = {
  inputs: { kind: "name", list: true, help: "the tensors that become inputs (default: the model's own)" },
  outputs: { kind: "name", list: true, help: "the tensors that become outputs (default: the model's own)" },
};

export const optimizeSettings: Table<OptimizeSettings> = {
  level: { kind: [0, 1, 2], help: "-O1 is ONE's set of passes, and -O2 adds more" },
  passes: {
    kind: "name",
    list: true,
    help: "passes to run, each of which is also a flag: see `circlet passes`",
  },
  without: { kind: "name", list: true, help: "passes of the level to leave out" },
  verify: { kind: "either", help: "run both models and fail if they differ (the default)" },
  explain: { kind: "switch", help: "say why rules declined" },
};

export const dataSettings: Table<PictureOptions & Pick<DataOptions, "limit">> = {
  pixels: {
    kind: ["0..255", "0..1", "-1..1", "imagenet"],
    help: "the range of values that the model expects of pictures",
  },
  mean: { kind: "number", list: true, help: "subtracted from each pixel: one number, or one a channel" },
  std: {
    kind: "number",
    list: true,
    help: "divides each pixel; below 1, it and the mean are for pixels of 0..1",
  },
  resize: { kind: ["stretch", "crop", "letterbox"], help: "how pictures are made to fit (default: stretch)" },
  channels: { kind: ["rgb", "bgr"], help: "the order of colours (default: rgb)" },
  limit: { kind: "count", help: "use only this many samples, spread evenly" },
};

export const conversionSettings: Table<ConversionSettings> = {
  fakeQuantize: { kind: "switch", help: "make a float model that rounds like the quantized one" },
  requantize: { kind: "switch", help: "turn an int8 model into uint8" },
  absorbQuantizePairs: { kind: "switch", help: "turn Quantize and Dequantize pairs into an integer model" },
  forceQuantparam: { kind: "switch", help: "give each --tensor-name its --scale and --zero-point" },
  tensorName: { kind: "name", list: true, help: "for --force-quantparam" },
  scale: { kind: "number", list: true, help: "for --force-quantparam" },
  zeroPoint: { kind: "number", list: true, help: "for --force-quantparam" },
  copyQuantparam: { kind: "switch", help: "copy the scale and zero point of each source to its destination" },
  srcTensorName: { kind: "name", list: true, help: "for --copy-quantparam" },
  dstTensorName: { kind: "name", list: true, help: "for --copy-quantparam" },
};

export const quantizeSettings: Table<QuantizeSettings> = {
  dtype: {
    kind: ["uint8", "int8", "int16"],
    help: "the type of activations (default: uint8, or int8 for TFLite)",
  },
  granularity: { kind: ["channel", "layer"], help: "what shares a scale in weights (default: channel)" },
  weights: { kind: ["int8", "int4", "uint8", "uint4", "int16"], help: "the type of weights" },
  weightsOnly: { kind: "switch", help: "leave activations in float" },
  blockSize: { kind: "count", help: "weights that share a scale, where the format has blocks" },
  method: {
    kind: ["nearest", "gptq"],
    help: "how weights are rounded (default: gptq for four bits when there is data)",
  },
  ranges: {
    kind: ["auto", "minmax", "percentile", "moving-average", "element-percentile", "mse", "entropy"],
    help: "how ranges are chosen (default: auto, which tries several and keeps the best)",
  },
  minPercentile: { kind: "number", help: "for percentile ranges (default: 1 of samples, 0.001 of elements)" },
  maxPercentile: {
    kind: "number",
    help: "for percentile ranges (default: 99 of samples, 99.999 of elements)",
  },
  movingAverageBatch: { kind: "count", help: "for moving-average ranges (default: 16)" },
  movingAverageConstant: { kind: "number", help: "for moving-average ranges (default: 0.1)" },
  biasCorrection: { kind: "either", help: "repair the mean error of each layer (default: tried)" },
  equalize: { kind: "either", help: "even out channels between layers (default: tried)" },
  inputType: { kind: interfaceTypes, list: true, help: "one for all inputs, or one each (default: float32)" },
  outputType: {
    kind: interfaceTypes,
    list: true,
    help: "one for all outputs, or one each (default: float32)",
  },
  config: { kind: "object", help: "types for single layers: ONE's qconf, as a file or as JSON" },
  targetSqnr: {
    kind: "number",
    help: "raise layers to a higher precision until the output reaches this many dB",
  },
  sizeBudget: { kind: "count", help: "mix four and eight bits within this many bytes of weights" },
  runtime: { kind: ["one", "litert", "tflite-micro"], help: "use only what this runtime takes" },
  splitOutputs: { kind: "switch", help: "give each part of a concatenated output its own scale" },
  noise: { kind: "count", help: "calibrate on this many samples of noise: good for size and speed only" },
  oneDefaults: {
    kind: "switch",
    help: "start from ONE's defaults: per layer, percentiles, a quantized interface",
  },
  saveMinMax: { kind: "switch", help: "keep the calibrated ranges in the model" },
  ...conversionSettings,
};

export const stepSettings = {
  optimize: optimizeSettings,
  extract: extractSettings,
  quantize: { ...quantizeSettings, ...dataSettings },
};

export const noSamples =
  "activation ranges come from samples: give --data or --stats; or use --weights-only, or --noise 32 to see only size and speed";

/** "targetSqnr" is "target-sqnr" on the command line. */
export function flagOf(key: string): string {
  return key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

/** What the value should be, if it is not that. */
export function expectation({ kind }: Setting, value: unknown): string | undefined {
  if (typeof kind !== "string")
    return kind.includes(value as string) ? undefined : `one of ${kind.join(", ")}`;
  if (kind === "number") return Number.isFinite(value) ? undefined : "a number";
  if (kind === "count")
    return Number.isSafeInteger(value) && Number(value) > 0 ? undefined : "a whole number above 0";
  if (kind === "name") return typeof value === "string" ? undefined : "a name";
  if (kind === "object") return typeof value === "object" && !Array.isArray(value) ? undefined : "an object";
  return typeof value === "boolean" ? undefined : "true or false";
}

/** The table's settings among the options, checked. A lone value may stand for a list. */
export function pick<Settings>(table: Table<Settings>, options: object): Settings {
  const picked: Record<string, unknown> = {};
  for (const [key, setting] of Object.entries<Setting>(table)) {
    const value = (options as Record<string, unknown>)[key];
    if (value == null) continue;
    const spelt = (item: unknown) =>
      typeof item === "string" && Array.isArray(setting.kind) ? item.trim().toLowerCase() : item;
    const items = (setting.list ? [value].flat() : [value]).map(spelt);
    for (const item of items) {
      const expected = expectation(setting, item);
      if (expected) fail(`${key} must be ${expected}, not ${JSON.stringify(item)}`);
    }
    picked[key] = setting.list ? items : items[0];
  }
  return picked as Settings;
}

/** A misspelt option must not quietly give the default. */
export function refuseUnknown(options: object, known: string[]) {
  const unknown = Object.entries(options).find(
    ([key, value]) => value !== undefined && !known.includes(key),
  )?.[0];
  if (unknown) fail(`there is no setting ${JSON.stringify(unknown)}; there are ${known.join(", ")}`);
}

/** The settings among a call's options, which may hold only those, the `others` and the options of a job. */
export function checkOptions<Settings>(
  table: Table<Settings>,
  options: object,
  others: string[] = [],
): Settings {
  refuseUnknown(options, [...Object.keys(table), ...others, "signal", "onProgress", "onWarning", "jobs"]);
  pick(jobSettings, options);
  return pick(table, options);
}
