// The files beside circlet.js. A bundler copies each file that is named in this way.
import { compileFrom } from "../platform.ts";

export const engineUrl = new URL("./circlet-engine.js", import.meta.url).href;

export const decoderUrls = {
  pictures: new URL("./decoders/pictures.js", import.meta.url).href,
  jpeg: new URL("./decoders/jpeg.wasm", import.meta.url).href,
  png: new URL("./decoders/png.wasm", import.meta.url).href,
  hdf5: new URL("./decoders/hdf5.js", import.meta.url).href,
};
export type DecoderUrls = typeof decoderUrls;

const baselineUrl = new URL("./circlet.wasm", import.meta.url).href;
const relaxedUrl = new URL("./circlet-relaxed.wasm", import.meta.url).href;

// (func (param v128) (result v128) (f32x4.relaxed_madd (local.get 0) (local.get 0) (local.get 0)))
const relaxedProbe = Uint8Array.of(
  ...[0, 97, 115, 109, 1, 0, 0, 0, 1, 6, 1, 96, 1, 123, 1, 123, 3, 2, 1, 0],
  ...[10, 13, 1, 11, 0, 32, 0, 32, 0, 32, 0, 253, 133, 2, 11],
);

let compiled: Promise<WebAssembly.Module> | undefined;

/** Compiled once, and shared by all threads. */
export function coreModule(): Promise<WebAssembly.Module> {
  compiled ??= compileFrom(WebAssembly.validate(relaxedProbe) ? relaxedUrl : baselineUrl).catch((error) => {
    compiled = undefined;
    throw error;
  });
  return compiled;
}
