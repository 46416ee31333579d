import { html, nothing } from "lit";
import { guard } from "lit/directives/guard.js";
import { ref } from "lit/directives/ref.js";

export interface Pixels {
  width: number;
  height: number;
  /** RGBA. */
  data: ArrayLike<number>;
}

export function thumbnail(pixels?: Pixels) {
  if (!pixels) return nothing;
  const { width, height, data } = pixels;
  const paint = (canvas?: Element) =>
    (canvas as HTMLCanvasElement | undefined)
      ?.getContext("2d")
      ?.putImageData(new ImageData(new Uint8ClampedArray(data), width), 0, 0);
  return guard(
    [pixels],
    () =>
      html`<canvas class=${width <= 64 ? "coarse" : ""} width=${width} height=${height} ${ref(paint)}></canvas>`,
  );
}
