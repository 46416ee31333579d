import type { Comparison, Diagnosis } from "./compare.ts";

/** ONE's qconf: types for single layers, each named by its output tensor. */
export interface QuantizationConfig {
  default_quantization_dtype?: string;
  default_granularity?: string;
  layers: {
    name?: string;
    names?: string[];
    /** "uint8", "int8", "int16" or "float32". */
    dtype: string;
    granularity: string;
    alternate?: Record<string, string[]>;
  }[];
}

export interface QuantizeSettings extends ConversionSettings {
  /** Of activations. Default: "uint8", or "int8" for a TFLite runtime. */
  dtype?: "uint8" | "int8" | "int16";
  /** Default: "channel". */
  granularity?: "channel" | "layer";
  weights?: "int8" | "uint8" | "int4" | "uint4" | "int16";
  weightsOnly?: boolean;
  /** Weights that share a scale, where the format has blocks. */
  blockSize?: number;
  /** Default: "gptq" for four bits when there is data, else "nearest". */
  method?: "nearest" | "gptq";
  /** How activation ranges are chosen. The default, "auto", tries several and keeps the best. */
  ranges?: "auto" | "minmax" | "percentile" | "moving-average" | "element-percentile" | "mse" | "entropy";
  minPercentile?: number;
  maxPercentile?: number;
  movingAverageBatch?: number;
  movingAverageConstant?: number;
  /** Left out, "auto" decides. */
  biasCorrection?: boolean;
  equalize?: boolean;
  /** One type for all, or one for each. Default: float32. */
  inputType?: string[];
  outputType?: string[];
  config?: QuantizationConfig;
  /** Raise layers to a higher precision until the output reaches this many dB. */
  targetSqnr?: number;
  /** Mix four and eight bits within this many bytes of weights. */
  sizeBudget?: number;
  runtime?: "one" | "litert" | "tflite-micro";
  /** Give each part of a concatenated output its own scale. */
  splitOutputs?: boolean;
  /** Calibrate on this many samples of noise. Good for measuring size and speed only. */
  noise?: number;
  /** Start from ONE's defaults: per layer, percentiles 1 and 99, and a quantized interface. */
  oneDefaults?: boolean;
  /** Activations keep their calibrated range. */
  saveMinMax?: boolean;
}

/** Edits that replace quantization, under ONE's names. None needs data. */
export interface ConversionSettings {
  /** A float model that rounds like the quantized one. */
  fakeQuantize?: boolean;
  /** From int8 to uint8. */
  requantize?: boolean;
  /** Turn pairs of Quantize and Dequantize into the integer model that they describe. */
  absorbQuantizePairs?: boolean;
  /** Give each `tensorName` its `scale` and `zeroPoint`. */
  forceQuantparam?: boolean;
  tensorName?: string[];
  scale?: number[];
  zeroPoint?: number[];
  /** Give each `dstTensorName` the scale and zero point of its `srcTensorName`. */
  copyQuantparam?: boolean;
  srcTensorName?: string[];
  dstTensorName?: string[];
}

export interface QuantizationReport {
  /** What was chosen and what stayed float, in words. */
  notes: string[];
  diagnoses: Diagnosis[];
  /** The layers that `targetSqnr` or `sizeBudget` raised. */
  config?: QuantizationConfig;
  /** What GPTQ gained over plain rounding. */
  gains: { tensor: string; decibels: number }[];
  /** Against the float model, at the outputs. Absent when there were no samples. */
  error?: Comparison & { on: "test" | "calibration" | "noise" };
}

export interface CalibrateSettings {
  /** Also record each weighted layer's Hessian, for GPTQ. */
  hessian?: boolean;
  /** Use one of `count` equal runs of the samples. `index` counts from 1. */
  shard?: { index: number; count: number };
}
