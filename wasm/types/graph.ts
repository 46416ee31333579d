import type { TensorInfo } from "./tensors.ts";

export type Format = "circle" | "tflite" | "cir";

/** Takes the piece at `offset` of a file of `size` bytes. It may return a promise. */
export type PieceWriter = (piece: Uint8Array, offset: number, size: number) => unknown;

export interface Summary {
  /** What the model was read from. */
  format: Format | "onnx";
  inputs: TensorInfo[];
  outputs: TensorInfo[];
  subgraphs: number;
  operatorCount: number;
  /** How often each operator occurs, by names such as "CONV_2D". */
  operators: Record<string, number>;
  weightBytes: number;
  multiplyAdds: number;
  peakActivationBytes: number;
  signatures: string[];
  metadata: string[];
  /** What was repaired on reading. */
  warnings: string[];
}

/** A subgraph, for drawing. The first is the main one. */
export interface Graph {
  name: string;
  /** In execution order. */
  nodes: GraphNode[];
  tensors: GraphTensor[];
  /** Indices into `tensors`. */
  inputs: number[];
  outputs: number[];
}

export interface GraphNode {
  /** Unique in its graph. An operator that a transformation leaves alone keeps its id. */
  id: number;
  /** Such as "CONV_2D", or the name of a custom operator. */
  operator: string;
  /** `tensor` is an index into the graph's `tensors`, or null where the operand is omitted. */
  operands: { name: string; tensor: number | null }[];
  results: number[];
  /** As the `.cir` text spells them. */
  options: Record<string, string>;
  /** The ids of the operators of the opened file that this one came from. */
  origins: number[];
  /** The rule that made it, if any did. */
  rule?: string;
  /** The subgraphs that it runs. */
  subgraphs: number[];
}

export interface GraphTensor extends Omit<TensorInfo, "quantization"> {
  constant: boolean;
  bytes: number;
  /** The first scale and zero point. `Model.tensor` gives them all. */
  quantization?: { scale: number; zeroPoint: number; channels: number };
}

/** A name, or a position in the answer of `Model.graphs`. */
export type TensorReference = string | { subgraph: number; tensor: number };
