import { html, svg } from "lit";
import { guard } from "lit/directives/guard.js";
import { BOX_HEIGHT } from "../drawing/boxes.ts";
import type { Tone } from "../drawing/palette.ts";
import type { Panel } from "../drawing/picture.ts";
import { toneOf } from "../drawing/scene.ts";
import type { Camera } from "./camera.ts";

const WIDTH = 44;
const TALLEST = 220;

/** The whole graph in a strip, with the part in view framed. The two axes shrink independently. */
export function minimap(panel: Panel, camera: Camera, moveTo: (x: number, y: number) => void) {
  const { layout } = panel;
  const across = Math.min(0.1, WIDTH / layout.width);
  const down = Math.min(0.12, Math.min(TALLEST, camera.height / 2) / layout.height);
  const inset = (WIDTH - across * layout.width) / 2;
  const { left, top, right, bottom } = camera.window();
  const follow = (event: PointerEvent) => {
    if (event.buttons !== 1) return;
    const map = event.currentTarget as SVGElement;
    map.setPointerCapture(event.pointerId);
    const corner = map.getBoundingClientRect();
    moveTo((event.clientX - corner.left - inset) / across, (event.clientY - corner.top) / down);
  };
  const [frameLeft, frameRight] = [
    Math.max(1, inset + left * across),
    Math.min(WIDTH - 1, inset + right * across),
  ];
  return html`
    <svg class="minimap" aria-hidden="true" width=${WIDTH} height=${layout.height * down}
      @pointerdown=${follow} @pointermove=${follow}>
      <g transform="translate(${inset} 0)">${guard([panel, down], () => dashes(panel, across, down))}</g>
      <rect class="frame" rx="2" x=${frameLeft} y=${top * down} width=${frameRight - frameLeft}
        height=${Math.max(3, (bottom - top) * down)} />
    </svg>`;
}

/** One path a tone, in which boxes that fall on the same pixels are drawn once. */
function dashes({ layout, marks }: Panel, across: number, down: number) {
  const paths = new Map<Tone, Set<string>>([["plain", new Set()]]);
  for (const box of layout.boxes) {
    const tone = toneOf(box, marks);
    const [x, y] = [
      Math.round((box.x - box.width / 2) * across),
      Math.round((box.y + BOX_HEIGHT / 2) * down),
    ];
    paths.set(
      tone,
      (paths.get(tone) ?? new Set<string>()).add(`M${x} ${y}h${Math.ceil(box.width * across)}`),
    );
  }
  const thickness = Math.max(1, BOX_HEIGHT * down);
  return [...paths].map(
    ([tone, path]) => svg`<path class=${tone} stroke-width=${thickness} d=${[...path].join("")} />`,
  );
}
