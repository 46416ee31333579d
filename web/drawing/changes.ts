import type { Graph, GraphNode } from "../../wasm/index.ts";
import type { Box } from "./boxes.ts";
import type { Layout } from "./layout.ts";
import type { Marks } from "./scene.ts";

/** Marks the operators that a transformation removed, added or changed. */
export function markChanges(before: Graph, after: Graph): { before: Marks; after: Marks } {
  const marks = { before: new Map() as Marks, after: new Map() as Marks };
  const partners = pair(before, after);
  for (const node of before.nodes) marks.before.set(node, { tone: "removed", note: "−" });
  for (const node of after.nodes) {
    const partner = partners.get(node);
    if (!partner) {
      marks.after.set(node, { tone: "added", note: "+" });
    } else if (signature(before, partner) === signature(after, node)) {
      marks.before.delete(partner);
    } else {
      marks.before.set(partner, { tone: "changed", note: "~" });
      marks.after.set(node, { tone: "changed", note: "~" });
    }
  }
  return marks;
}

/** What a box of one step became, or came from, in another. */
export function counterpart({ kind, node, tensor }: Box, { boxes }: Layout): Box | undefined {
  const origins = new Set(node?.origins);
  const related = boxes.filter((box) => box.node?.origins.some((origin) => origins.has(origin)));
  const namesake = (box: Box) => box.kind === kind && box.tensor?.name === tensor?.name;
  return related.find((box) => box.node?.operator === node?.operator) ?? related[0] ?? boxes.find(namesake);
}

/** Two operators of one kind are the same if their results have one name or, failing that, they share an origin. */
function pair(before: Graph, after: Graph): Map<GraphNode, GraphNode> {
  const byName = (graph: Graph, node: GraphNode) => [graph.tensors[node.results[0]]?.name];
  const byOrigin = (_: Graph, node: GraphNode) => node.origins;
  const partners = new Map<GraphNode, GraphNode>();
  const unpaired = new Set(before.nodes);
  for (const traits of [byName, byOrigin]) {
    const keys = (graph: Graph, node: GraphNode) =>
      traits(graph, node).map((trait) => `${node.operator} ${trait}`);
    const candidates = new Map<string, GraphNode[]>();
    for (const node of [...unpaired].reverse())
      for (const key of keys(before, node)) candidates.get(key)?.push(node) ?? candidates.set(key, [node]);
    for (const node of after.nodes) {
      for (const key of keys(after, node)) {
        const candidate = partners.has(node) ? undefined : candidates.get(key)?.pop();
        if (candidate && unpaired.delete(candidate)) partners.set(node, candidate);
      }
    }
  }
  return partners;
}

function signature(graph: Graph, node: GraphNode): string {
  const tensors = [...node.operands.map((operand) => operand.tensor), ...node.results];
  const types = tensors.map((index) => {
    const tensor = index === null ? undefined : graph.tensors[index];
    return [tensor?.type, tensor?.shape, tensor?.quantization, tensor?.constant];
  });
  return JSON.stringify([node.options, node.rule, types]);
}
