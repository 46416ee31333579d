import type { Comparison, Graph, GraphNode, LayerError } from "../../wasm/index.ts";
import type { Tone } from "./palette.ts";
import type { Marks } from "./scene.ts";

/** Eight bits give a healthy layer about 40 dB. Each tone applies below its figure. */
export const ERROR_TONES: [Tone, number][] = [
  ["severe", 15],
  ["marked", 25],
  ["slight", 35],
];

export function toneOfError(sqnr: number): Tone {
  return ERROR_TONES.find(([, below]) => sqnr < below)?.[0] ?? "plain";
}

/** The error that the layer causes itself, where that is known. */
export function sqnrOf(layer: LayerError): number {
  return (layer.own ?? layer.accumulated).sqnr;
}

/** The operator of each layer. At an output, a layer's name has passed to the conversion after it. */
export function layersOf({ nodes, tensors }: Graph, { layers }: Comparison): Map<GraphNode, LayerError> {
  const producers = new Map<number | null, GraphNode>(
    nodes.flatMap((node) => node.results.map((index) => [index, node])),
  );
  const byName = new Map(layers.map((layer) => [layer.name, layer]));
  const found = new Map<GraphNode, LayerError>();
  for (const node of nodes) {
    const layer = byName.get(tensors[node.results[0]]?.name);
    if (!layer) continue;
    const converts = node.operator !== layer.operator && node.operator.endsWith("QUANTIZE");
    found.set((converts && producers.get(node.operands[0].tensor)) || node, layer);
  }
  return found;
}

export function markErrors(graph: Graph, comparison: Comparison): Marks {
  const marks: Marks = new Map();
  for (const [node, layer] of layersOf(graph, comparison)) {
    const sqnr = sqnrOf(layer);
    if (sqnr < 100) marks.set(node, { tone: toneOfError(sqnr), note: `${sqnr.toFixed(0)} dB` });
  }
  return marks;
}
