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
  const dtype = nextType(step, earlier?.dtype ?? layer.type, earlier !== undefined);
  if (!dtype) return undefined;
  const others = config?.layers.filter((entry) => entry !== earlier) ?? [];
  const layers = [...others, { name: layer.name, dtype, granularity: "channel" }];
  // What a search chose is in the configuration now, and need not be searched for again.
  const { targetSqnr, sizeBudget, ...settings } = step;
  return { step: { ...settings, config: { ...config, layers } }, dtype };
}

function nextType(step: QuantizeStep, type: string, raisedBefore: boolean): string | undefined {
  if (step.weightsOnly && !raisedBefore) return step.weights?.endsWith("4") ? "int8" : "float32";
  if (type === "int16" || (step.weightsOnly && type !== "float32")) return "float32";
  return type.endsWith("int8") ? "int16" : undefined;
}
