// A layered drawing, top to bottom: layers, then the order within them, then coordinates, then edges.

import type { Graph } from "../../wasm/index.ts";
import { BOX_HEIGHT, type Box, boxesOf } from "./boxes.ts";
import { assignLayers, type Vertex } from "./layers.ts";
import { initialOrder, sweep } from "./ordering.ts";
import { balance, DIRECTIONS, place } from "./placement.ts";

export const LAYER_PITCH = BOX_HEIGHT + 30;
const MARGIN = 24;
const LONGEST_TURN_MS = 30;

export interface Rectangle {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

/** One stretch of an edge. */
export interface Wire {
  from: [x: number, y: number];
  to: [x: number, y: number];
  /** "through" ends at a waypoint; "direct" is an edge too long to route. */
  kind: "through" | "arrow" | "direct";
}

export interface Layout {
  graph: Graph;
  boxes: Box[];
  wires: Wire[];
  width: number;
  height: number;
}

/** Pauses now and then, so that a large graph does not block the page. */
export async function layOut(graph: Graph): Promise<Layout> {
  const boxes = await turn(() => boxesOf(graph));
  const { vertices, unrouted } = await turn(() => assignLayers(boxes));
  const layers = await turn(() => initialOrder(vertices));
  for (const side of ["above", "below", "above", "below"] as const) await turn(() => sweep(layers, side));
  const placements = [];
  for (const direction of DIRECTIONS) placements.push(await turn(() => place(vertices, layers, direction)));
  const unshifted = balance(placements);

  const halfWidth = (vertex: Vertex) => (vertex.waypoint ? 0 : vertex.box.width / 2);
  const left = vertices.reduce(
    (x, vertex) => Math.min(x, unshifted[vertex.id] - halfWidth(vertex)),
    Infinity,
  );
  const centres = unshifted.map((x) => Math.round(x - left + MARGIN));
  boxes.forEach((box, id) => {
    box.x = centres[id];
    box.y = topOf(vertices[id]);
  });
  const wires = await turn(() => route(vertices, centres));
  for (const [source, target] of unrouted)
    wires.push({ from: [source.x, source.y + BOX_HEIGHT], to: [target.x, target.y], kind: "direct" });

  const width =
    vertices.reduce((x, vertex) => Math.max(x, centres[vertex.id] + halfWidth(vertex)), 0) + MARGIN;
  return { graph, boxes, wires, width, height: (layers.length - 1) * LAYER_PITCH + BOX_HEIGHT + 2 * MARGIN };
}

function topOf(vertex: Vertex): number {
  return MARGIN + vertex.layer * LAYER_PITCH;
}

function route(vertices: Vertex[], centres: Float64Array): Wire[] {
  const wires: Wire[] = [];
  for (const upper of vertices) {
    const from: Wire["from"] = [centres[upper.id], topOf(upper) + BOX_HEIGHT];
    if (upper.waypoint) wires.push({ from: [from[0], topOf(upper)], to: from, kind: "through" });
    for (const lower of upper.below) {
      const centre = centres[lower.id];
      const slack = lower.waypoint || lower.above.length === 1 ? 0 : lower.box.width / 2 - 18;
      const x = Math.min(centre + slack, Math.max(centre - slack, from[0]));
      wires.push({ from, to: [x, topOf(lower)], kind: lower.waypoint ? "through" : "arrow" });
    }
  }
  return wires;
}

let lastPause = 0;

async function turn<Result>(work: () => Result): Promise<Result> {
  if (performance.now() - lastPause > LONGEST_TURN_MS) {
    await new Promise((resolve) => setTimeout(resolve));
    lastPause = performance.now();
  }
  return work();
}
