// JPEG and PNG, loaded on demand. Node and browsers use the same decoders, so both give the same model.
import createJpegDecoder from "@jsquash/jpeg/codec/dec/mozjpeg_dec.js";
import { decode as decodePng, initSync as startPngDecoder } from "@jsquash/png/codec/pkg/squoosh_png.js";
import type { Packed } from "../data/arrays.ts";
import { bytesOf, startsWith, viewOf } from "../data/files.ts";
import { fail } from "../error.ts";
import { compileFrom } from "../platform.ts";
import { orientationOfPng, type Picture, upright } from "./orientation.ts";

const pixelLimit = 2 ** 27;

function checkSize(width: number, height: number) {
  if (width * height > pixelLimit)
    fail(`${width} × ${height} is over the limit of ${pixelLimit} pixels; shrink it`);
}

/** The size stands in the start-of-frame segment: markers C0 to CF, but for C4, C8 and CC. */
function checkJpegSize(file: DataView) {
  for (let at = 2; at + 9 <= file.byteLength; ) {
    const marker = file.getUint8(at + 1);
    if (file.getUint8(at) !== 0xff || marker === 0xff) at++;
    else if (marker >> 4 !== 0xc || [0xc4, 0xc8, 0xcc].includes(marker)) at += 2 + file.getUint16(at + 2);
    else return checkSize(file.getUint16(at + 7), file.getUint16(at + 5));
  }
}

export class PictureDecoder {
  readonly #urls: { jpeg: string; png: string };
  #jpeg?: ReturnType<typeof createJpegDecoder>;
  #png?: Promise<unknown>;
  #complaint = "";

  constructor(urls: { jpeg: string; png: string }) {
    this.#urls = urls;
  }

  /** As RGBA, upright. The content decides the format, since suffixes are often wrong. */
  async decode(file: Uint8Array): Promise<Packed> {
    let picture: Picture;
    if (startsWith(file, "\xff\xd8")) picture = await this.#decodeJpeg(file);
    else if (startsWith(file, "\x89PNG") && file.length > 24) picture = await this.#decodePng(file);
    else fail("this is not a JPEG or PNG picture; convert or remove it");
    return { type: "rgba", shape: [picture.height, picture.width, 4], data: bytesOf(picture.data) };
  }

  async #decodePng(file: Uint8Array): Promise<Picture> {
    checkSize(viewOf(file).getUint32(16), viewOf(file).getUint32(20));
    this.#png ??= compileFrom(this.#urls.png).then(startPngDecoder);
    await this.#png;
    try {
      return upright(decodePng(file), orientationOfPng(file));
    } catch {
      return fail("the PNG picture is damaged or cut off; replace or remove it");
    }
  }

  async #decodeJpeg(file: Uint8Array): Promise<Picture> {
    checkJpegSize(viewOf(file));
    this.#jpeg ??= this.#startJpegDecoder();
    const decoder = await this.#jpeg;
    this.#complaint = "";
    try {
      const picture = decoder.decode(file as BufferSource, true);
      // libjpeg only warns of a cut-off file, and fills the rest with grey.
      if (picture && !/premature end/i.test(this.#complaint)) return picture;
    } catch {
      this.#jpeg = undefined; // it has exited
    }
    if (/color conversion/.test(this.#complaint))
      fail("the JPEG picture is in CMYK; save it in RGB, or remove it");
    return fail(`the JPEG picture cannot be read (${this.#complaint || "damaged"}); replace or remove it`);
  }

  async #startJpegDecoder() {
    const module = await compileFrom(this.#urls.jpeg);
    const settings = {
      locateFile: () => this.#urls.jpeg,
      printErr: (line: string) => {
        this.#complaint = line;
      },
      instantiateWasm: (imports: WebAssembly.Imports, done: (instance: WebAssembly.Instance) => void) =>
        done(new WebAssembly.Instance(module, imports)),
    };
    return createJpegDecoder(settings as never);
  }
}
