// What the options of ONE's tools mean in Circlet's terms.
import { fail, reason } from "../../error.ts";
import {
  type Metrics,
  passes,
  type QuantizationConfig,
  type QuantizeSettings,
  type Step,
} from "../../index.ts";
import { dataSettings, flagOf, quantizeSettings, type Setting } from "../../settings.ts";
import type { Job } from "../job.ts";
import { readJson } from "../models.ts";
import { parseWord } from "../options.ts";
import { parseBoolean } from "./cfg.ts";
import type { OneStep } from "./steps.ts";

export interface OneJob extends Job {
  tool: string;
  /** To print in ONE's words. */
  metrics?: (keyof Metrics)[];
  /** Of ampq: where between the errors of int16 (0) and uint8 (1) the result should lie. */
  errorRatio?: number;
}

/** A step's options. What has been asked for is crossed off, so that the rest can be reported. */
export class OneOptions {
  readonly #values: Map<string, string>;
  readonly #read: Set<string>;

  constructor({ tool, options, inherited }: OneStep) {
    this.#values = options ?? fail(`it is on, but there is no section [${tool}]`);
    this.#read = new Set([...inherited, "verbose"]);
  }

  get unread(): string[] {
    return [...this.#values.keys()].filter((key) => !this.#read.has(key));
  }

  text(key: string): string | undefined {
    this.#read.add(key);
    return this.#values.get(key);
  }

  flag(key: string): boolean | undefined {
    const value = this.text(key);
    return value === undefined ? undefined : parseBoolean(key, value);
  }

  setting(key: string, setting: Setting): unknown {
    const value = this.text(key);
    if (value === undefined || setting.kind === "switch" || setting.kind === "either") return this.flag(key);
    try {
      if (!setting.list) return parseWord(setting, value);
      return (setting.kind === "name" ? [value] : value.split(",")).map((item) => parseWord(setting, item));
    } catch (error) {
      return fail(`${key} is ${value}. ${reason(error)}`);
    }
  }

  /** These change nothing here. */
  pass(...keys: string[]) {
    for (const key of keys) this.#read.add(key);
  }
}

type Translation = (options: OneOptions, step: OneStep) => Promise<Partial<OneJob>>;

const passStep = (wanted: boolean | undefined, pass: string): Step[] =>
  wanted ? [{ step: "optimize", passes: [pass] }] : [];

const importOnnx: Translation = async (options) => {
  options.pass(
    "keep_io_order",
    "experimental_disable_batchmatmul_unfold",
    "force_ext",
    "disable_ext",
    "unroll_rnn",
  );
  const singleBatch = options.flag("dynamic_batch_to_single_batch");
  return { open: { singleBatch }, steps: passStep(options.flag("unroll_lstm"), "unroll_unidirseqlstm") };
};

const optimize: Translation = async (options, { level }) => {
  const on: string[] = [];
  const without: string[] = [];
  for (const { name, argument, inO1, inO2 } of await passes()) {
    const value = argument ? options.text(name) : options.flag(name);
    if (value) on.push(argument ? `${name}=${value}` : name);
    if (value === false && level && (level === 1 ? inO1 : inO2)) without.push(name);
  }
  if (options.unread.length > 0) fail(`there is no pass ${options.unread[0]}; circlet passes lists them`);
  return { steps: [{ step: "optimize", level: level ?? 0, passes: on, without }] };
};

// Any other setting of ours may be given too, with underscores.
const oneNames: Record<string, string> = {
  dtype: "quantized_dtype",
  movingAverageBatch: "moving_avg_batch",
  movingAverageConstant: "moving_avg_const",
  config: "quant_config",
};
const metricFlags = {
  mae: "mae",
  mape: "mape",
  mpeir: "mpeir",
  mse: "mse",
  top1Match: "top1_match",
  top5Match: "top5_match",
};

/** ONE's defaults, spelt out so that they can be shown. */
function withOneDefaults(given: QuantizeSettings, mode: unknown): QuantizeSettings {
  const dtype =
    given.dtype ?? (given.config?.default_quantization_dtype?.toLowerCase() as "uint8") ?? "uint8";
  const granularity =
    given.granularity ?? (given.config?.default_granularity?.toLowerCase() as "layer") ?? "layer";
  const ranges = given.ranges ?? (mode === "moving_average" ? "moving-average" : "percentile");
  const parameters: Record<string, QuantizeSettings> = {
    percentile: { minPercentile: 1, maxPercentile: 99 },
    "moving-average": { movingAverageBatch: 16, movingAverageConstant: 0.1 },
  };
  return {
    oneDefaults: true,
    dtype,
    granularity,
    inputType: [dtype],
    outputType: [dtype],
    ranges,
    ...parameters[ranges],
    ...given,
  };
}

function errorRatioOf(options: OneOptions): number | undefined {
  options.pass(
    "bisection_type",
    "ampq_bisection_visq",
    "u8_layernorm_with_s16_variance",
    "u8_softmax_with_s16_sub_exp",
  );
  const algorithm = options.setting("ampq_algorithm", { kind: ["bisection", "pattern"], help: "" });
  const ratio = options.setting("ampq_qerror_ratio", { kind: "number", help: "" }) as number | undefined;
  if (!options.flag("ampq")) return undefined;
  if (algorithm === "pattern")
    fail("ampq_algorithm=pattern is not supported; use bisection, or name the layers in a quant_config");
  return ratio ?? 0.5;
}

const quantize: Translation = async (options) => {
  options.pass("input_data_format", "input_model_dtype", "input_dtype", "tf-style_maxpool");
  const given: Record<string, unknown> = {};
  for (const [key, setting] of Object.entries({ ...quantizeSettings, ...dataSettings })) {
    const value = options.setting(oneNames[key] ?? flagOf(key).replaceAll("-", "_"), setting);
    if (value !== undefined) given[key] = key === "config" ? await readJson(String(value)) : value;
  }
  const mode = options.setting("mode", { kind: ["percentile", "moving_average"], help: "" });
  const converts = ["forceQuantparam", "copyQuantparam", "fakeQuantize", "requantize"].some(
    (key) => given[key],
  );
  const settings = converts ? given : withOneDefaults(given as { config?: QuantizationConfig }, mode);
  const metrics = Object.entries(metricFlags)
    .filter(([, flag]) => options.flag(`print_${flag}`))
    .map(([metric]) => metric);
  const testData = options.text("test_data");
  const evaluates = options.flag("evaluate_result");
  return {
    data: options.text("input_data"),
    configFile: options.text("quant_config"),
    testData: evaluates ? testData : undefined,
    metrics: evaluates ? (metrics as OneJob["metrics"]) : [],
    errorRatio: errorRatioOf(options),
    steps: [
      { step: "quantize", ...settings },
      ...passStep(options.flag("generate_profile_data"), "generate_profile_data"),
    ],
  };
};

const plain: Translation = async () => ({});

export const tools = new Map<string, Translation>([
  ["one-import-tflite", plain],
  ["one-import-onnx", importOnnx],
  ["one-optimize", optimize],
  ["one-quantize", quantize],
  ["one-pack", plain],
]);
