// EXIF orientation in PNG files. The JPEG decoder sees to its own.
import { viewOf } from "../data/files.ts";

export type Picture = Pick<ImageData, "width" | "height" | "data">;

const exifChunk = 0x65584966; // "eXIf"
const orientationTag = 0x0112;

/** From the first directory of a TIFF structure, whose entries are 12 bytes each. */
function orientationIn(tiff: DataView): number {
  const little = tiff.getUint8(0) === 0x49;
  const directory = tiff.getUint32(4, little);
  for (let entry = 0; entry < tiff.getUint16(directory, little); entry++) {
    const at = directory + 2 + 12 * entry;
    if (tiff.getUint16(at, little) === orientationTag) return tiff.getUint16(at + 8, little);
  }
  return 1;
}

/** A chunk is its length, its type, its data and a checksum. */
export function orientationOfPng(file: Uint8Array): number {
  const view = viewOf(file);
  for (let at = 8; at + 8 <= file.length; at += 12 + view.getUint32(at)) {
    if (view.getUint32(at + 4) === exifChunk) return orientationIn(viewOf(file.subarray(at + 8)));
  }
  return 1;
}

export function upright(stored: Picture, orientation: number): Picture {
  if (orientation < 2 || orientation > 8) return stored;
  const transposed = orientation > 4;
  const fromRight = [2, 3, 7, 8].includes(orientation);
  const fromBottom = [3, 4, 6, 7].includes(orientation);
  const [width, height] = transposed ? [stored.height, stored.width] : [stored.width, stored.height];
  const source = new Uint32Array(stored.data.buffer, stored.data.byteOffset, width * height);
  const pixels = source.map((_, index) => {
    const [x, y] = [index % width, Math.floor(index / width)];
    const [column, row] = transposed ? [y, x] : [x, y];
    return source[
      (fromBottom ? stored.height - 1 - row : row) * stored.width +
        (fromRight ? stored.width - 1 - column : column)
    ];
  });
  return { width, height, data: new Uint8ClampedArray(pixels.buffer) };
}
