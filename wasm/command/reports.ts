// Results, for people to read.
import type {
  Comparison,
  Diagnosis,
  Metrics,
  OptimizationReport,
  Pass,
  QuantizationReport,
  Summary,
  TensorInfo,
} from "../index.ts";
import { counted, print, printTable, quantity } from "./terminal.ts";

const indent = "  ";
const figure = (value?: number) => (value == null ? "" : String(Number(value.toPrecision(4))));
const decibels = (value?: number) => (value == null ? "" : `${value.toFixed(1)} dB`);
const percent = (share?: number) => (share == null ? "" : `${(100 * share).toFixed(1)}%`);

function tensorRow({ name, type, shape, quantization: grid }: TensorInfo): string[] {
  const sizes = shape.map((size) => (size < 0 ? "?" : size)).join(", ");
  const scale = grid && `scale ${figure(grid.scales[0])}, zero point ${grid.zeroPoints[0]}`;
  return [
    name,
    `${type}[${sizes}]`,
    (grid && grid.scales.length > 1 ? `with ${grid.scales.length} scales` : scale) ?? "",
  ];
}

export function printSummary(path: string, summary: Summary) {
  const format = { circle: "Circle", tflite: "TFLite", onnx: "ONNX", cir: "text" }[summary.format];
  const subgraphs = summary.subgraphs > 1 ? ` in ${summary.subgraphs} subgraphs` : "";
  print(`${path}: ${format}, ${counted(summary.operatorCount, "operator")}${subgraphs}`, "", "Inputs");
  printTable(summary.inputs.map(tensorRow), indent);
  print("Outputs");
  printTable(summary.outputs.map(tensorRow), indent);
  print("Operators");
  const operators = Object.entries(summary.operators).sort((a, b) => b[1] - a[1]);
  printTable(
    operators.map(([name, count]) => [name, String(count)]),
    indent,
  );
  print("");
  printTable([
    ["Weights", quantity(summary.weightBytes, "B")],
    ["Multiply-adds", quantity(summary.multiplyAdds)],
    ["Peak activation memory", quantity(summary.peakActivationBytes, "B")],
  ]);
  if (summary.signatures.length > 0) print(`Signatures: ${summary.signatures.join(", ")}`);
  if (summary.metadata.length > 0) print(`Metadata: ${summary.metadata.join(", ")}`);
}

export function printPasses(passes: Pass[]) {
  const mark = (pass: Pass) =>
    (pass.inO1 && "O1") ||
    (pass.inO2 && "O2") ||
    (pass.changesResults && "changes results") ||
    (pass.changesInterface && "changes interface") ||
    "";
  printTable(passes.map((pass) => [pass.name, mark(pass), pass.summary]));
}

export function printOptimization({ before, after, fired, declined, check }: OptimizationReport) {
  const weights = `${quantity(before.weightBytes, "B")} → ${quantity(after.weightBytes, "B")}`;
  print(`Optimized: ${before.operators} → ${counted(after.operators, "operator")}, ${weights} of weights`);
  printTable(
    fired.map(({ rule, passes, count }) => [
      rule,
      `${count}×`,
      passes.filter((pass) => pass !== rule).join(", "),
    ]),
    indent,
  );
  for (const { rule, passes, node, tensor, reason } of declined) {
    print(`${indent}${passes[0] ?? rule} declined operator ${node} (${JSON.stringify(tensor)}): ${reason}`);
  }
  print(`Check ${check.verdict}: ${check.message}`);
}

function printDiagnoses(diagnoses: Diagnosis[]) {
  for (const { problem, remedy } of diagnoses) print(`Diagnosis: ${problem}`, `${indent}${remedy}`);
}

function printAccuracy({ accuracy }: Comparison) {
  if (accuracy) print(`Accuracy: ${percent(accuracy.first)} → ${percent(accuracy.second)}`);
}

function outputRows({ outputs }: Comparison, cells: (metrics: Metrics) => string[]): string[][] {
  return outputs.flatMap((output) => [
    [output.name, ...cells(output)],
    ...output.parts.map((part) => [`${indent}${part.name}`, ...cells(part)]),
  ]);
}

export function printQuantization({ notes, gains, diagnoses, error }: QuantizationReport) {
  print("Quantized");
  for (const note of notes) print(`${indent}${note}`);
  if (gains.length > 0) print("Gain of GPTQ over plain rounding");
  printTable(
    gains.map(({ tensor, decibels: gain }) => [tensor, decibels(gain)]),
    indent,
  );
  printDiagnoses([...diagnoses, ...(error?.diagnoses ?? [])]);
  if (!error) return print("Output error: not measured, since there are no samples; give --test-data");
  const samples = counted(error.samples, `${error.on} sample`);
  print(`Output error against the float model, on ${samples}: ${decibels(error.sqnr)} signal to noise`);
  const rows = outputRows(error, ({ sqnr }) => [decibels(sqnr)]);
  if (rows.length > 1) printTable(rows, indent);
  printAccuracy(error);
}

export function printComparison(comparison: Comparison) {
  const { layers, samples, sqnr } = comparison;
  if (layers.length > 0) {
    const rows = layers.map((layer) => [
      layer.operator,
      layer.type,
      decibels(layer.accumulated.sqnr),
      decibels(layer.own?.sqnr),
      layer.name,
    ]);
    printTable([["Operator", "Type", "Accumulated", "Own", "Layer"], ...rows]);
    print("");
  }
  const cells = ({ sqnr, cosine, mae, mse, mape, mpeir, top1Match, top5Match }: Metrics) => [
    decibels(sqnr),
    cosine.toFixed(5),
    ...[mae, mse, mape, mpeir].map(figure),
    ...[top1Match, top5Match].map(percent),
  ];
  printTable([
    ["Output", "SQNR", "Cosine", "MAE", "MSE", "MAPE", "MPEIR", "Top-1 match", "Top-5 match"],
    ...outputRows(comparison, cells),
  ]);
  print("");
  printDiagnoses(comparison.diagnoses);
  print(`Worst output on ${counted(samples, "sample")}: ${decibels(sqnr)} signal to noise`);
  printAccuracy(comparison);
}
