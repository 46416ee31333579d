// Horizontal coordinates, after Brandes and Köpf: line vertices up with a median neighbour in each of four
// directions, pack the resulting columns, and take the middle of the four answers.

import type { Vertex } from "./layers.ts";

const BOX_MARGIN = 14;
const WAYPOINT_MARGIN = 10;

export interface Direction {
  /** Where a vertex looks for the neighbour to line up with. */
  side: "above" | "below";
  /** 1 packs to the left, −1 to the right. */
  sign: 1 | -1;
}

export const DIRECTIONS: Direction[] = [
  { side: "above", sign: 1 },
  { side: "above", sign: -1 },
  { side: "below", sign: 1 },
  { side: "below", sign: -1 },
];

/** The centre of each vertex, by id. */
export function place(vertices: Vertex[], layers: Vertex[][], direction: Direction): Float64Array {
  const rows = direction.sign === 1 ? layers : layers.map((layer) => layer.toReversed());
  const columnOf = Int32Array.from(vertices.keys());
  for (const row of direction.side === "above" ? rows : rows.toReversed()) align(row, direction, columnOf);
  const centres = pack(rows, columnOf);
  return Float64Array.from(columnOf, (column) => direction.sign * centres[column]);
}

/** Lays the four placements over the narrowest, and takes the mean of the two medians. */
export function balance(placements: Float64Array[]): Float64Array {
  const extents = placements.map((centres) => [
    centres.reduce((a, b) => Math.min(a, b), Infinity),
    centres.reduce((a, b) => Math.max(a, b), -Infinity),
  ]);
  const narrowest = extents.reduce((a, b) => (b[1] - b[0] < a[1] - a[0] ? b : a));
  const shifts = DIRECTIONS.map(({ sign }, i) =>
    sign === 1 ? narrowest[0] - extents[i][0] : narrowest[1] - extents[i][1],
  );
  return placements[0].map((_, id) => {
    const [a, b, c, d] = placements.map((centres, i) => centres[id] + shifts[i]);
    return (a + b + c + d - Math.min(a, b, c, d) - Math.max(a, b, c, d)) / 2;
  });
}

/** Joins each vertex to the column of a median neighbour, unless that would cross a joined pair or a trunk. */
function align(row: Vertex[], { side, sign }: Direction, columnOf: Int32Array): void {
  const along = (vertex: Vertex) => sign * vertex.position;
  const trunkOf = (vertex: Vertex) =>
    vertex.waypoint ? vertex[side].find((next) => next.waypoint) : undefined;
  const nextTrunk = new Array<number>(row.length + 1).fill(Infinity);
  for (let i = row.length - 1; i >= 0; i--) {
    const trunk = trunkOf(row[i]);
    nextTrunk[i] = trunk ? along(trunk) : nextTrunk[i + 1];
  }

  let taken = -Infinity;
  row.forEach((vertex, i) => {
    // Weights stand aside, so that the path of the activations runs straight.
    const neighbours = vertex[side]
      .filter(({ box }) => box.fixed === vertex.box.fixed)
      .sort((a, b) => along(a) - along(b));
    const medians = neighbours.slice((neighbours.length - 1) >> 1, (neighbours.length >> 1) + 1);
    const trunk = trunkOf(vertex);
    const partner = (trunk ? [trunk] : medians).find(
      (next) => along(next) > taken && (trunk || along(next) < nextTrunk[i + 1]),
    );
    if (!partner) return;
    columnOf[vertex.id] = columnOf[partner.id];
    taken = along(partner);
  });
}

/** The centre of each column: as far left as fits, then drawn towards the columns on its right. */
function pack(rows: Vertex[][], columnOf: Int32Array): Float64Array {
  const toTheRight = new Map<number, { column: number; gap: number }[]>();
  const waiting = new Int32Array(columnOf.length);
  for (const row of rows) {
    for (let i = 1; i < row.length; i++) {
      const [left, column] = [columnOf[row[i - 1].id], columnOf[row[i].id]];
      if (!toTheRight.has(left)) toTheRight.set(left, []);
      toTheRight.get(left)?.push({ column, gap: reach(row[i - 1]) + reach(row[i]) });
      waiting[column]++;
    }
  }

  const centres = new Float64Array(columnOf.length);
  const order = [...toTheRight.keys()].filter((column) => waiting[column] === 0);
  for (const left of order) {
    for (const { column, gap } of toTheRight.get(left) ?? []) {
      centres[column] = Math.max(centres[column], centres[left] + gap);
      if (--waiting[column] === 0) order.push(column);
    }
  }
  for (const left of order.reverse()) {
    const limit = toTheRight
      .get(left)
      ?.reduce((x, { column, gap }) => Math.min(x, centres[column] - gap), Infinity);
    centres[left] = limit ?? centres[left];
  }
  return centres;
}

function reach(vertex: Vertex): number {
  return vertex.waypoint ? WAYPOINT_MARGIN : vertex.box.width / 2 + BOX_MARGIN;
}
