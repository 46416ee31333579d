// Graphs as SVG files. Needs no browser, so the command uses it too.

import type { Graph } from "../../wasm/index.ts";
import { markChanges } from "./changes.ts";
import { type Layout, layOut } from "./layout.ts";
import { Markup, markup } from "./markup.ts";
import { sceneStyle } from "./palette.ts";
import { drawScene, type Marks } from "./scene.ts";

/** Room for the shapes that are written beside the rightmost edges. */
const GUTTER = 56;
const HEADING_HEIGHT = 20;

export interface Panel {
  layout: Layout;
  marks?: Marks;
  heading?: string;
  /** The layout beside it, which is shown at the same scale. */
  neighbour?: Layout;
}

export async function drawGraph(graph: Graph): Promise<string> {
  return drawPanels([{ layout: await layOut(graph) }]);
}

/** Side by side, with the changes marked. */
export async function drawChanges(before: Graph, after: Graph): Promise<string> {
  return drawPanels(changePanels(await layOut(before), await layOut(after)));
}

export function changePanels(before: Layout, after: Layout): Panel[] {
  const marks = markChanges(before.graph, after.graph);
  return [
    { layout: before, marks: marks.before, heading: "Before", neighbour: after },
    { layout: after, marks: marks.after, heading: "After", neighbour: before },
  ];
}

export function drawPanels(panels: Panel[]): string {
  let width = 0;
  let height = 0;
  const groups = panels.map(({ layout, marks, heading }) => {
    const top = heading ? HEADING_HEIGHT : 0;
    const title = heading && markup`<text class="title" x="${layout.width / 2}" y="6">${heading}</text>`;
    const group = markup`<g transform="translate(${width} ${top})">${title}${drawScene(layout, { marks })}</g>`;
    width += layout.width + GUTTER;
    height = Math.max(height, top + layout.height);
    return group;
  });
  return markup`<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">
<style>${new Markup(sceneStyle("file"))}</style>
<rect class="paper" width="${width}" height="${height}"/>
${groups}
</svg>
`.source;
}
