import type { Comparison, Graph, LayerError } from "../../wasm/index.ts";
import type { Tone } from "./palette.ts";
import type { Marks } from "./scene.ts";

/** Eight bits give a healthy layer about 40 dB. Each tone applies below its figure. */
export const ERROR_TONES: [Tone, number][] = [
  ["severe", 20],
  ["marked", 30],
  ["slight", 40],
];

export function toneOfError(sqnr: number): Tone {
  return ERROR_TONES.find(([, below]) => sqnr < below)?.[0] ?? "plain";
}

/** The error that the layer causes itself, where that is known. */
export function sqnrOf(layer: LayerError): number {
  return (layer.own ?? layer.accumulated).sqnr;
}

export function markErrors(graph: Graph, { layers }: Comparison): Marks {
  const byName = new Map(layers.map((layer) => [layer.name, layer]));
  const marks: Marks = new Map();
  for (const node of graph.nodes) {
    const layer = byName.get(graph.tensors[node.results[0]]?.name);
    const sqnr = layer ? sqnrOf(layer) : Infinity;
    if (sqnr < 100) marks.set(node, { tone: toneOfError(sqnr), note: `${sqnr.toFixed(0)} dB` });
  }
  return marks;
}
