import type { LayerError } from "../../wasm/index.ts";
import type { QuantizeStep } from "./choices.ts";
import type { Snapshot } from "./snapshot.ts";

/** The step that made a quantized snapshot, with one layer at the next higher precision, if there is one. */
export function raised(
  { model }: Snapshot,
  layer: LayerError,
): { step: QuantizeStep; dtype: string } | undefined {
  const step = model.steps.at(-1);
  if (step?.step !== "quantize" || layer.operator === "INPUT") return undefined;
  const config = model.quantization?.config ?? step.config;
  const earlier = config?.layers.find(({ name }) => name === layer.name);
  const dtype = nextType(step, layer, earlier?.dtype);
  if (!dtype) return undefined;
  const others = config?.layers.filter((entry) => entry !== earlier) ?? [];
  const layers = [...others, { name: layer.name, dtype, granularity: "channel" }];
  // What a search chose is in the configuration now, and need not be searched for again.
  const { targetSqnr, sizeBudget, ...settings } = step;
  return { step: { ...settings, config: { ...config, layers } }, dtype };
}

function nextType(step: QuantizeStep, layer: LayerError, raisedTo?: string): string | undefined {
  const hasWeights = /CONV|FULLY_CONNECTED/.test(layer.operator);
  if (hasWeights && !raisedTo && step.weights?.endsWith("4")) return step.weightsOnly ? "int8" : layer.type;
  if (step.weightsOnly) return hasWeights && raisedTo !== "float32" ? "float32" : undefined;
  return { uint8: "int16", int8: "int16", int16: "float32" }[raisedTo ?? layer.type];
}
