// The files beside circlet.js. A bundler copies each file that is named in this way.
import { compileFrom } from "../platform.ts";

// Vite's development server moves this module to its cache, but not the files beside it.
const located = (url: URL) => url.href.replace("/node_modules/.vite/deps/", "/node_modules/circlet/dist/");

export const engineUrl = located(new URL("./circlet-engine.js", import.meta.url));

export const decoderUrls = {
  pictures: located(new URL("./decoders/pictures.js", import.meta.url)),
  jpeg: located(new URL("./decoders/jpeg.wasm", import.meta.url)),
  png: located(new URL("./decoders/png.wasm", import.meta.url)),
  hdf5: located(new URL("./decoders/hdf5.js", import.meta.url)),
};
export type DecoderUrls = typeof decoderUrls;

const baseline = {
  url: located(new URL("./circlet.wasm", import.meta.url)),
  extrasUrl: located(new URL("./circlet-extras.wasm", import.meta.url)),
};
const relaxed = {
  url: located(new URL("./circlet-relaxed.wasm", import.meta.url)),
  extrasUrl: located(new URL("./circlet-relaxed-extras.wasm", import.meta.url)),
};

// (func (param v128) (result v128) (f32x4.relaxed_madd (local.get 0) (local.get 0) (local.get 0)))
const relaxedProbe = Uint8Array.of(
  ...[0, 97, 115, 109, 1, 0, 0, 0, 1, 6, 1, 96, 1, 123, 1, 123, 3, 2, 1, 0],
  ...[10, 13, 1, 11, 0, 32, 0, 32, 0, 32, 0, 253, 133, 2, 11],
);

async function compileCore() {
  const { url, extrasUrl } = WebAssembly.validate(relaxedProbe) ? relaxed : baseline;
  return { module: await compileFrom(url), extrasUrl };
}

let compiled: ReturnType<typeof compileCore> | undefined;

/** Compiled once, and shared by all threads. */
export function coreModule() {
  compiled ??= compileCore().catch((error) => {
    compiled = undefined;
    throw error;
  });
  return compiled;
}
