import type { PictureOptions } from "./data.ts";
import type { OptimizeSettings } from "./optimize.ts";
import type { QuantizeSettings } from "./quantize.ts";

export interface OpenSettings {
  /** ONNX: give picture inputs and outputs their channels last. */
  channelsLast?: boolean;
  /** ONNX: values for symbolic dimensions. */
  dimensions?: Record<string, number>;
  /** ONNX: an unknown first dimension of an input becomes 1. */
  singleBatch?: boolean;
  /** ONNX: stop at the canonical dialect, to be lowered by passes. */
  canonical?: boolean;
}

/** The tensors between which to cut. Left out, the model's own. */
export interface ExtractSettings {
  inputs?: string[];
  outputs?: string[];
}

export type Step =
  | ({ step: "optimize" } & OptimizeSettings)
  | ({ step: "extract" } & ExtractSettings)
  | ({ step: "quantize"; limit?: number } & QuantizeSettings & PictureOptions);

/** All steps and settings, which `circlet build` replays. Paths start at the recipe's folder. */
export interface Recipe {
  version: 1;
  model: string;
  open?: OpenSettings;
  data?: string;
  testData?: string;
  /** Files from `calibrate`, in place of calibrating on `data`. */
  statistics?: string[];
  steps: Step[];
  output: string;
}
