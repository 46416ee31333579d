// Small models, as text.

export const FUSABLE = `input x: float32[1, 4]
const w = [[1.0, 0, 0, 2], [0, -1, 3, 0]]
dense = FULLY_CONNECTED(x, w, [0.5, 0])
y = RELU(dense)
output y
`;

export const BRANCHING = `input condition: bool[1]
input x: float32[2]
y: float32[2] = IF(condition, x, then_subgraph_index=1, else_subgraph_index=2)
output y
graph "then"
input a: float32[2]
rising = EXP(a)
output rising
graph "else"
input b: float32[2]
falling = NEG(b)
output falling
`;

export const HOSTILE_NAME = `</text></svg><img src=x onerror="window.attacked=true">'$(reboot)`;

const quoted = JSON.stringify(HOSTILE_NAME);
export const HOSTILE = `input "<b>in": float32[1, 4]
const "<i>w": float32[4, 4] = random(1)
dense = FULLY_CONNECTED("<b>in", "<i>w", _)
${quoted} = RELU(dense)
output ${quoted}
`;

/** Protocol buffer fields, each a number or under 128 bytes. */
function message(...fields) {
  const encode = ([number, value]) =>
    typeof value === "number" ? [8 * number, value] : [8 * number + 2, value.length, ...Buffer.from(value)];
  return fields.flatMap(encode);
}

/** y = Relu(x) on a float picture [1, 3, 4, 5], as ONNX. */
export function onnxRelu() {
  const shape = message(...[1, 3, 4, 5].map((size) => [1, message([1, size])]));
  const value = (name) => message([1, name], [2, message([1, message([1, 1], [2, shape])])]);
  const graph = message([1, message([1, "x"], [2, "y"], [4, "Relu"])], [11, value("x")], [12, value("y")]);
  return message([1, 8], [7, graph], [8, message([2, 17])]);
}

/** Residual blocks of four operators. */
export function residualChain(operators) {
  const blocks = Array.from(
    { length: operators / 4 },
    (_, k) =>
      `a${k} = TANH(x${k})\nb${k} = MUL(a${k}, 0.5)\nc${k} = ABS(b${k})\nx${k + 1} = ADD(x${k}, c${k})\n`,
  );
  return `input x0: float32[1, 8]\n${blocks.join("")}output x${operators / 4}\n`;
}
