// The words of JavaScript's and the engine's own faults, which must never be the answer to bad input.
const fault =
  /Cannot (read|convert|destructure)|is not (a function|iterable)|Invalid (typed array|array|string|code point)|outside the bounds|out of bounds|should be a multiple|call stack|unreachable|a fault in Circlet|json\.exception|undefined|\[object /;

/** The ways in which inputs were refused: how each message ends. */
export const refusals = new Set();

/** The result of the work, or undefined if it refused its input in words of our own. */
export async function attempt(input, work) {
  try {
    return await work();
  } catch (error) {
    const [words] = fault.exec(error.message) ?? [];
    // A message may quote the input.
    if (error.name !== "CircletError" || (words && !input.includes(words))) throw error;
    refusals.add(error.message.replace(/"[^"]*"|[^a-z ]/g, "").slice(-12));
  }
}

export const smallModel = `
  input picture: float32[1, 4, 4, 3]
  const filter: float32[2, 3, 3, 3] = random(1)
  y = CONV_2D(picture, filter, [0.5, 0], padding=VALID)
  output y`;
