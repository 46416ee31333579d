/** How far the second model's tensor is from the first's, over all samples. */
export interface Metrics {
  /** Signal-to-noise ratio in dB. Equal tensors give a large finite number. */
  sqnr: number;
  cosine: number;
  mae: number;
  mse: number;
  mape: number;
  mpeir: number;
  top1Match?: number;
  top5Match?: number;
}

export interface OutputError extends Metrics {
  name: string;
  /** Where the output concatenates unlike parts. */
  parts: (Metrics & { name: string })[];
}

export interface LayerError {
  /** The layer's output tensor. */
  name: string;
  operator: string;
  /** Its type in the second model. */
  type: string;
  /** With all the error that reached it. */
  accumulated: Metrics;
  /** Caused by this layer alone. */
  own?: Metrics;
}

export interface Diagnosis {
  /** The tensor concerned, if it is about one. */
  tensor?: string;
  problem: string;
  remedy: string;
}

export interface Comparison {
  samples: number;
  /** Of the worst output, or the worst part of one. */
  sqnr: number;
  outputs: OutputError[];
  layers: LayerError[];
  /** Top-1 of each model, from 0 to 1, where the samples have labels. */
  accuracy?: { first: number; second: number };
  diagnoses: Diagnosis[];
  /** With `report`: one self-contained HTML page. */
  report?: string;
}

export interface CompareSettings {
  /** Measure each layer as well as the outputs. Default: true. */
  layers?: boolean;
  /** Also write the HTML report. */
  report?: boolean;
}
