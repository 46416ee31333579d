import { type Model, open, type Progress, type Tensor } from "circlet";

const model: Model = await open(new Uint8Array());
const sample: Tensor[] = [{ shape: [1, 2], data: new Float32Array(2) }];
const onProgress = ({ done, total }: Progress) => console.log(done / total);
const small = await (await model.optimize()).quantize({
  data: [sample],
  onProgress,
  signal: AbortSignal.timeout(1),
});
export const outputs: Tensor[] = await small.run(sample);
export const file: Blob = new Blob([await small.save("circle")]);

// @ts-expect-error: ONNX is only read
await small.save("onnx");
// @ts-expect-error: there is no such type
await model.quantize({ dtype: "int7" });
