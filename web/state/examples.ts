import { CLASSES } from "../../examples/shapes/draw.js";
import type { OptimizeSettings, Step } from "../../wasm/index.ts";

export interface Example {
  id: string;
  title: string;
  /** What to try. */
  hint: string;
  /** Files in the site's examples/. */
  model: string;
  data?: string;
  classes?: string[];
  /** What the controls are set to. */
  optimize: OptimizeSettings;

  /** Taken at once. */
  steps?: Step[];
}

export const EXAMPLES: Example[] = [
  {
    id: "classifier",
    title: "Shape classifier",
    hint: "A trained network with 200 labelled pictures. Press Quantize to see what 8 bits cost, then try int4 weights.",
    model: "model.circle",
    data: "samples.npz",
    classes: CLASSES,
    optimize: { level: 1 },
  },
  {
    id: "transpose-conv",
    title: "Batch norm after TransposeConv",
    hint: "Press Optimize: the scale and the shift fold into the filter and a new bias. The Text view shows the numbers.",
    model: "transpose-conv.cir",
    optimize: { level: 1 },
  },
  {
    id: "shuffle",
    title: "FullyConnected to shuffle",
    hint: "Press Optimize to repack the weights in blocks of 16 rows. The pass list says why one layer is left alone.",
    model: "shuffle.cir",
    optimize: { level: 0, passes: ["shuffle_weight_to_16x1float32"] },
  },
  {
    id: "attention",
    title: "Attention block",
    hint: "Press Optimize: a scale and a bias fold in, transposes merge, and five operators become one RMS norm.",
    model: "attention.cir",
    optimize: { level: 1, passes: ["fuse_rmsnorm"] },
  },
  {
    id: "canonical",
    title: "From ONNX to Circle",
    hint: "Click through the steps: layout-free operators, lowered to Circle, their transposes cancelled, and all fused.",
    model: "canonical.cir",
    optimize: { level: 1 },
    steps: [
      { step: "optimize", passes: ["lower_canonical"] },
      { step: "optimize", passes: ["cancel_codecs"] },
      { step: "optimize", level: 1 },
    ],
  },
];
