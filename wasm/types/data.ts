import type { Sample, Tensor } from "./tensors.ts";

/** A file of a folder, with its path from there. A `File` from a folder picker knows its own. */
export interface NamedFile {
  path: string;
  file: Blob;
}

/**
 * Samples: an `.npz`, `.npy`, HDF5 or zip file as bytes or a Blob; the files of a folder; in Node, the path
 * of any of those or of a list file; or tensors, of which each may hold one sample or many.
 */
export type DataSource =
  string | Blob | Uint8Array | ArrayBuffer | (File | NamedFile)[] | Tensor | Sample | Sample[];

/** How a picture becomes a tensor. */
export interface PictureOptions {
  /** The range that the model expects. A float model needs this, or `mean` and `std`, or metadata. */
  pixels?: "0..255" | "0..1" | "-1..1" | "imagenet";
  /** value = (pixel − mean) / std, with one number or one a channel. Pixels are 0..1 if `std` is below 1. */
  mean?: number[];
  std?: number[];
  /** Default: "stretch". */
  resize?: "stretch" | "crop" | "letterbox";
  /** Default: "rgb". */
  channels?: "rgb" | "bgr";
}

export interface DataOptions extends PictureOptions {
  data: DataSource;
  /** Use only this many samples, spread evenly over the data. */
  limit?: number;
}

/** Data, as one model would read it. */
export interface DataSummary {
  count: number;
  labelled: boolean;
  pictures: boolean;
  /** The names of the class folders, in label order. */
  classes: string[];
  /** About files that were left out. */
  warnings: string[];
}

export interface SamplePreview {
  /** The file that it came from, or its number. */
  name: string;
  /** Ready for `Model.run`. */
  inputs: Tensor[];
  label?: number;
  /** The first input as RGBA, if it has the shape of a picture. */
  thumbnail?: { width: number; height: number; data: Uint8Array };
}
