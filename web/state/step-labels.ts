import type { Graph, Step } from "../../wasm/index.ts";
import { FOR_TFLITE } from "./choices.ts";

const CONVERSIONS = {
  fakeQuantize: "Fake-quantized",
  requantize: "Requantized",
  absorbQuantizePairs: "Pairs absorbed",
  forceQuantparam: "Scales set",
  copyQuantparam: "Scales copied",
};

/** A few letters for a step, given the graph that it made. */
export function labelOf(step: Step, graph: Graph): string {
  if (step.step === "extract") return "Cut";
  if (step.step === "optimize") {
    const { passes = [], level = step.passes ? 0 : 1 } = step;
    const [first = "-O0", ...others] = level ? [`-O${level}`, ...passes] : passes;
    return withCount(first, others.filter((pass) => pass !== FOR_TFLITE).length);
  }
  const conversion = Object.entries(CONVERSIONS).find(([key]) => step[key as keyof typeof CONVERSIONS]);
  if (conversion) return conversion[1];
  const types = step.weightsOnly
    ? `${step.weights ?? "int8"} weights`
    : [...new Set([step.dtype ?? usualType(graph), step.weights ?? []].flat())].join("/");
  return withCount(types, step.config?.layers.length);
}

function withCount(label: string, more = 0): string {
  return more > 0 ? `${label} +${more}` : label;
}

/** Left unstated, the type depends on the runtime and the weights, and is one of two. */
function usualType({ tensors }: Graph): string {
  return tensors.some(({ type, constant }) => type === "int8" && !constant) ? "int8" : "uint8";
}
