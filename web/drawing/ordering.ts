import type { Vertex } from "./layers.ts";

/** The layers from the top, each in depth-first order, which draws a tree without crossings. */
export function initialOrder(vertices: Vertex[]): Vertex[][] {
  const depth = vertices.reduce((most, vertex) => Math.max(most, vertex.layer + 1), 0);
  const layers = Array.from({ length: depth }, (): Vertex[] => []);
  const seen = new Uint8Array(vertices.length);
  const pending = vertices.filter((vertex) => vertex.above.length === 0).reverse();
  for (let vertex = pending.pop(); vertex; vertex = pending.pop()) {
    if (seen[vertex.id]) continue;
    seen[vertex.id] = 1;
    vertex.position = layers[vertex.layer].push(vertex) - 1;
    for (const next of vertex.below.toReversed()) pending.push(next);
  }
  return layers;
}

/** Reduces crossings: sorts each layer by the mean position of its neighbours on one side. */
export function sweep(layers: Vertex[][], side: "above" | "below"): void {
  for (const layer of side === "above" ? layers : layers.toReversed()) {
    if (layer.length < 2) continue;
    const movable = layer.filter((vertex) => vertex[side].length > 0);
    const places = movable.map((vertex) => vertex.position);
    movable
      .map((vertex) => ({ vertex, centre: barycentre(vertex[side]) }))
      .sort((a, b) => a.centre - b.centre)
      .forEach(({ vertex }, index) => {
        vertex.position = places[index];
        layer[vertex.position] = vertex;
      });
  }
}

function barycentre(vertices: Vertex[]): number {
  return vertices.reduce((sum, vertex) => sum + vertex.position, 0) / vertices.length;
}
