import type { GraphNode } from "../../wasm/index.ts";
import { BOX_HEIGHT, type Box, shapeText } from "./boxes.ts";
import { LAYER_PITCH, type Layout, type Rectangle, type Wire } from "./layout.ts";
import { type Markup, markup } from "./markup.ts";
import type { Tone } from "./palette.ts";

/** Colours that replace the usual ones, with a word or figure for those who cannot tell them apart. */
export type Marks = Map<GraphNode, Mark>;
type Mark = { tone: Tone; note: string };

export interface SceneOptions {
  marks?: Marks;
  /** Draw only what touches this. */
  window?: Rectangle;
  /** Leave out the text, where it would be too small to read. */
  outline?: boolean;
}

export function drawScene(layout: Layout, { marks, window, outline }: SceneOptions): Markup {
  const inView = (left: number, top: number, right: number, bottom: number) =>
    !window || (left <= window.right && right >= window.left && top <= window.bottom && bottom >= window.top);
  const wires = layout.wires.filter(({ from, to }) =>
    inView(Math.min(from[0], to[0]), from[1], Math.max(from[0], to[0]), to[1]),
  );
  const path = (direct: boolean) => wires.filter((wire) => (wire.kind === "direct") === direct).map(pathOf);
  const boxes = layout.boxes.filter(({ x, y, width }) => inView(x - width, y, x + width, y + LAYER_PITCH));
  return markup`<path class="wire direct" d="${path(true)}"/><path class="wire" d="${path(false)}"/>${boxes.map(
    (box) => [
      drawFrame(box, toneOf(box, marks)),
      !outline && [drawText(box), drawBadge(box, box.node && marks?.get(box.node))],
    ],
  )}`;
}

export function toneOf(box: Box, marks?: Marks): Tone {
  if (!box.node) return "port";
  if (marks) return marks.get(box.node)?.tone ?? "plain";
  return box.weighted ? "weighted" : "plain";
}

function pathOf({ from: [x0, y0], to: [x1, y1], kind }: Wire): string {
  const middle = (y0 + y1) / 2;
  const line = x0 === x1 ? `V${y1}` : `C${x0} ${middle + 4} ${x1} ${middle - 4} ${x1} ${y1}`;
  return `M${x0} ${y0}${line}${kind === "through" ? "" : "m-3-5l3 4.5l3-4.5"}`;
}

function drawFrame({ x, y, width, node }: Box, tone: Tone): Markup {
  const radius = node ? 7 : BOX_HEIGHT / 2;
  return markup`<rect class="${tone}" x="${x - width / 2}" y="${y}" width="${width}" height="${BOX_HEIGHT}" rx="${radius}"/>`;
}

function drawBadge({ x, y, width }: Box, mark?: Mark): Markup | undefined {
  if (!mark) return undefined;
  const half = 4 + 3 * mark.note.length;
  const centre = x - width / 2 + 2;
  return markup`<rect class="badge ${mark.tone}" x="${centre - half}" y="${y - 8}" width="${2 * half}" height="14" rx="7"/><text class="mark" x="${centre}" y="${y + 2.5}">${mark.note}</text>`;
}

function drawText({ x, y, title, caption, node, tensor, sources, targets }: Box): Markup {
  // A type is named where it starts.
  const type = !node || tensor?.type === (sources[0]?.tensor?.type ?? "float32") ? "" : ` ${tensor?.type}`;
  return markup`${[
    markup`<text class="title" x="${x}" y="${y + (caption ? 17 : 24)}">${title}</text>`,
    caption && markup`<text x="${x}" y="${y + 31}">${caption}</text>`,

    tensor &&
      targets.length > 0 &&
      markup`<text class="shape" x="${x + 7}" y="${y + BOX_HEIGHT + 15}">${shapeText(tensor.shape)}${type}</text>`,
  ]}`;
}
