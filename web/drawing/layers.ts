import type { Box } from "./boxes.ts";

/** Long edges can need a quadratic number of waypoints. Past this many, the longest go unrouted. */
const MAX_WAYPOINTS = 40_000;

/** A box, or a waypoint where the edges from one box pass through a layer. Edges join adjacent layers only. */
export interface Vertex {
  id: number;
  /** The box itself, or the one whose edges pass. */
  box: Box;
  waypoint: boolean;
  layer: number;
  /** Its place in the layer, from the left. */
  position: number;
  above: Vertex[];
  below: Vertex[];
}

export interface Layered {
  /** By id. The boxes come first, in their own order. */
  vertices: Vertex[];
  unrouted: [source: Box, target: Box][];
}

export function assignLayers(boxes: Box[]): Layered {
  const vertices: Vertex[] = [];
  const addVertex = (box: Box, layer: number, waypoint: boolean) => {
    vertices.push({ id: vertices.length, box, waypoint, layer, position: 0, above: [], below: [] });
    return vertices[vertices.length - 1];
  };
  const ranks = rank(boxes);
  const vertexOf = new Map(boxes.map((box) => [box, addVertex(box, ranks.get(box) ?? 0, false)]));
  const edges = boxes
    .flatMap((box) =>
      box.targets.map((target) => [vertexOf.get(box), vertexOf.get(target)] as [Vertex, Vertex]),
    )
    .sort(([a, b], [c, d]) => b.layer - a.layer - (d.layer - c.layer));

  // All edges from one box share a trunk of waypoints, which grows as the edges get longer.
  const trunkEnds = new Map<Vertex, Vertex>();
  const unrouted: Layered["unrouted"] = [];
  for (const [source, target] of edges) {
    let end = trunkEnds.get(source) ?? source;
    if (vertices.length + target.layer - 1 - end.layer > boxes.length + MAX_WAYPOINTS) {
      unrouted.push([source.box, target.box]);
      continue;
    }
    while (end.layer + 1 < target.layer) end = link(end, addVertex(source.box, end.layer + 1, true));
    trunkEnds.set(source, end);
    link(end, target);
  }
  return { vertices, unrouted };
}

function link(upper: Vertex, lower: Vertex): Vertex {
  upper.below.push(lower);
  lower.above.push(upper);
  return lower;
}

/** As high as possible, except that inputs and what is computed from constants sit just above their readers. */
function rank(boxes: Box[]): Map<Box, number> {
  const ranks = new Map<Box, number>();

  const rankOf = (box: Box) => ranks.get(box) ?? 0;
  for (const box of boxes) {
    const deepest = box.sources.reduce((most, source) => Math.max(most, rankOf(source)), -1);
    ranks.set(box, deepest + 1);
  }
  for (const box of boxes.toReversed()) {
    if (box.targets.length === 0 || !(box.kind === "input" || box.fixed)) continue;
    ranks.set(box, box.targets.reduce((least, target) => Math.min(least, rankOf(target)), Infinity) - 1);
  }
  return ranks;
}
