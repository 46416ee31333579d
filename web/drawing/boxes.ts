import type { Graph, GraphNode, GraphTensor } from "../../wasm/index.ts";

export const BOX_HEIGHT = 40;
const CHARACTER_WIDTH = 6.7;
const LONGEST_TEXT = 26;

/** An operator, input or output as it is drawn. Constants appear in the caption of their reader. */
export interface Box {
  kind: "input" | "operator" | "output";
  node?: GraphNode;
  /** What flows out of it or, for an output, into it. */
  tensor?: GraphTensor;
  title: string;
  caption: string;
  weighted: boolean;
  /** Computed from constants alone. */
  fixed: boolean;
  sources: Box[];
  targets: Box[];
  width: number;
  /** The middle of its top edge, which the layout sets. */
  x: number;
  y: number;
}

/** Every box comes after its sources. */
export function boxesOf(graph: Graph): Box[] {
  const boxes: Box[] = [];
  const producers = new Map<number | null, Box>();
  const add = (box: Box, operands: (number | null)[], results: number[]) => {
    box.sources = [...new Set(operands.flatMap((tensor) => producers.get(tensor) ?? []))];
    box.fixed = box.kind === "operator" && box.sources.every((source) => source.fixed);
    for (const source of box.sources) source.targets.push(box);
    for (const tensor of results) producers.set(tensor, box);
    boxes.push(box);
  };
  for (const index of graph.inputs) add(portBox("input", graph.tensors[index]), [], [index]);
  for (const node of graph.nodes) {
    const operands = node.operands.map((operand) => operand.tensor);
    add(operatorBox(graph, node), operands, node.results);
  }
  for (const index of graph.outputs) add(portBox("output", graph.tensors[index]), [index], []);
  return boxes;
}

export function shapeText(shape: number[]): string {
  return shape.map((size) => (size < 0 ? "?" : size)).join("×") || "scalar";
}

function portBox(kind: "input" | "output", tensor: GraphTensor): Box {
  return sized({
    kind,
    tensor,
    title: tensor.name || kind,
    caption: `${kind} ${tensor.type}`,
    weighted: false,
  });
}

function operatorBox(graph: Graph, node: GraphNode): Box {
  const operands = node.operands.flatMap(({ name, tensor }) =>
    tensor === null ? [] : [{ ...graph.tensors[tensor], name }],
  );
  const weights = operands.find(({ name }) => name === "filter" || name === "weights");
  const shown = weights ?? operands.find(({ constant, type }) => constant && type !== "int32");
  const activation = node.options.fused_activation_function ?? "NONE";
  const title = node.operator.replace(/^canonical\./, "");
  const caption = [
    title !== node.operator && "canonical",
    shown &&
      !weights &&
      title === node.operator &&
      shown.type === "float32" &&
      shown.shape.length > 0 &&
      "const",
    shown && shapeText(shown.shape),
    shown && shown.type !== "float32" && shown.type,
    activation !== "NONE" && `+${activation}`,
  ];
  return sized({
    kind: "operator",
    node,
    tensor: graph.tensors[node.results[0]],
    title,
    caption: caption.filter(Boolean).join(" "),
    weighted: weights !== undefined,
  });
}

function sized(box: Omit<Box, "fixed" | "sources" | "targets" | "width" | "x" | "y">): Box {
  const title = box.title.length > LONGEST_TEXT ? `…${box.title.slice(1 - LONGEST_TEXT)}` : box.title;
  const width = Math.max(
    96,
    Math.ceil(CHARACTER_WIDTH * Math.max(title.length * 1.1, box.caption.length)) + 24,
  );
  return { ...box, title, width, fixed: false, sources: [], targets: [], x: 0, y: 0 };
}
