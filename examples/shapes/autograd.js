// Just enough reverse-mode differentiation to train a small convolutional network.

/** A batch of square feature maps, [count, size, size, channels], with its gradient. */
export class Maps {
  /** @param {number} count @param {number} size @param {number} channels */
  constructor(count, size, channels) {
    this.count = count;
    this.size = size;
    this.channels = channels;
    this.values = new Float64Array(count * size * size * channels);
    this.gradient = new Float64Array(this.values.length);
  }

  like() {
    return new Maps(this.count, this.size, this.channels);
  }
}

/** Each operation computes its result and records how to pass the gradient back. */
export class Tape {
  /** @type {(() => void)[]} */
  #backward = [];

  backpropagate() {
    for (const step of this.#backward.reverse()) step();
  }

  /**
   * With SAME padding. The filter is [outputs, size, size, inputs].
   * @param {Maps} x @param {Maps} filter @param {number} stride
   */
  convolve(x, filter, stride) {
    const y = new Maps(x.count, x.size / stride, filter.count);
    forEachFilterRow(x, filter, y, (from, weight, to, length) => {
      let sum = 0;
      for (let i = 0; i < length; i++) sum += x.values[from + i] * filter.values[weight + i];
      y.values[to] += sum;
    });
    this.#backward.push(() =>
      forEachFilterRow(x, filter, y, (from, weight, to, length) => {
        const slope = y.gradient[to];
        for (let i = 0; i < length; i++) {
          x.gradient[from + i] += slope * filter.values[weight + i];
          filter.gradient[weight + i] += slope * x.values[from + i];
        }
      }),
    );
    return y;
  }

  /**
   * Brings each channel to mean 0 and deviation 1 over the batch.
   * @param {Maps} x
   */
  normalize(x) {
    const y = x.like();
    const { channels } = x;
    const mean = channelMeans(x, (i) => x.values[i]);
    const variance = channelMeans(x, (i) => (x.values[i] - mean[i % channels]) ** 2);
    const deviation = variance.map((value) => Math.sqrt(value + 1e-5));
    for (let i = 0; i < x.values.length; i++)
      y.values[i] = (x.values[i] - mean[i % channels]) / deviation[i % channels];
    this.#backward.push(() => {
      const along = channelMeans(y, (i) => y.gradient[i]);
      const across = channelMeans(y, (i) => y.gradient[i] * y.values[i]);
      for (let i = 0; i < x.values.length; i++) {
        const c = i % channels;
        x.gradient[i] += (y.gradient[i] - along[c] - y.values[i] * across[c]) / deviation[c];
      }
    });
    return { y, mean, deviation };
  }

  /** `b` repeats if it is shorter. @param {Maps} a @param {Maps} b */
  multiply(a, b) {
    const y = a.like();
    const period = b.values.length;
    for (let i = 0; i < a.values.length; i++) y.values[i] = a.values[i] * b.values[i % period];
    this.#backward.push(() => {
      for (let i = 0; i < a.values.length; i++) {
        a.gradient[i] += y.gradient[i] * b.values[i % period];
        b.gradient[i % period] += y.gradient[i] * a.values[i];
      }
    });
    return y;
  }

  /** `b` repeats if it is shorter. @param {Maps} a @param {Maps} b */
  add(a, b) {
    const y = a.like();
    const period = b.values.length;
    for (let i = 0; i < a.values.length; i++) y.values[i] = a.values[i] + b.values[i % period];
    this.#backward.push(() => {
      for (let i = 0; i < a.values.length; i++) {
        a.gradient[i] += y.gradient[i];
        b.gradient[i % period] += y.gradient[i];
      }
    });
    return y;
  }

  /** @param {Maps} x */
  relu(x) {
    const y = x.like();
    for (let i = 0; i < x.values.length; i++) y.values[i] = Math.max(0, x.values[i]);
    this.#backward.push(() => {
      for (let i = 0; i < x.values.length; i++) if (x.values[i] > 0) x.gradient[i] += y.gradient[i];
    });
    return y;
  }

  /** The mean over height and width. @param {Maps} x */
  pool(x) {
    const y = new Maps(x.count, 1, x.channels);
    const area = x.size ** 2;
    /** @param {number} i */
    const target = (i) => Math.floor(i / (area * x.channels)) * x.channels + (i % x.channels);
    for (let i = 0; i < x.values.length; i++) y.values[target(i)] += x.values[i] / area;
    this.#backward.push(() => {
      for (let i = 0; i < x.values.length; i++) x.gradient[i] += y.gradient[target(i)] / area;
    });
    return y;
  }
}

/** @param {Maps} maps @param {(index: number) => number} term */
function channelMeans({ values, channels }, term) {
  const sums = new Float64Array(channels);
  for (let i = 0; i < values.length; i++) sums[i % channels] += term(i);
  return sums.map((sum) => (sum * channels) / values.length);
}

/**
 * Visits the dot products of a convolution: the part of one filter row that lies inside the input.
 * @param {Maps} x @param {Maps} filter @param {Maps} y
 * @param {(from: number, weight: number, to: number, length: number) => void} visit
 */
function forEachFilterRow(x, filter, y, visit) {
  const stride = x.size / y.size;
  const padding = Math.floor((filter.size - stride) / 2);
  for (let pixel = 0; pixel < y.count * y.size ** 2; pixel++) {
    const picture = Math.floor(pixel / y.size ** 2);
    const top = (Math.floor(pixel / y.size) % y.size) * stride - padding;
    const left = (pixel % y.size) * stride - padding;
    const first = Math.max(0, -left);
    const length = (Math.min(filter.size, x.size - left) - first) * x.channels;
    for (let row = Math.max(0, -top); row < Math.min(filter.size, x.size - top); row++) {
      const from = ((picture * x.size + top + row) * x.size + left + first) * x.channels;
      for (let c = 0; c < y.channels; c++)
        visit(
          from,
          ((c * filter.size + row) * filter.size + first) * x.channels,
          pixel * y.channels + c,
          length,
        );
    }
  }
}
