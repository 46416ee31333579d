/** The elements of a tensor, in row-major order. `bool` comes as Uint8Array, `float16` as its bits. */
export type Elements =
  | Float32Array
  | Float64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint8ClampedArray
  | Uint16Array
  | Uint32Array
  | BigUint64Array
  | string[];

export interface Tensor {
  shape: number[];
  data: Elements;
  /** Such as "float32". Circlet always sets it; on the way in, the class of `data` tells. */
  type?: string;
}

/** One tensor for each input of a model, in order or by name. */
export type Sample = Tensor[] | Record<string, Tensor>;

/** real = scale × (code − zeroPoint), with one pair for each index along `axis` if there are several. */
export interface Quantization {
  scales: number[];
  zeroPoints: number[];
  axis: number;
}

export interface TensorInfo {
  name: string;
  /** Such as "float32" or "uint8". */
  type: string;
  /** −1 marks a dynamic dimension. */
  shape: number[];
  quantization?: Quantization;
}

/** Bins of equal width from `min` to `max`. */
export interface Histogram {
  min: number;
  max: number;
  counts: number[];
}
