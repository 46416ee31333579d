/** The same work for every host. `load` gives a file of the project as bytes. */
export function jobWith({ open }, load) {
  return {
    async quantize() {
      const data = await load("samples.npz");
      const model = await open(await load("model.circle"));
      const small = await (await model.optimize()).quantize({ data, jobs: 2, outputType: ["uint8"] });
      const saved = await open(await small.save("circle"));
      const { accuracy } = await model.compare(saved, { data });
      return { types: [saved.inputs[0].type, saved.outputs[0].type], accuracy: accuracy.second };
    },

    async decode() {
      const model = await open(await load("model.tflite"));
      const picture = new File([await load("picture.jpg")], "picture.jpg");
      const [{ inputs }] = await model.previewData({ data: [picture], pixels: "0..255" }, [0]);
      const [scores] = await model.run(inputs);
      const copying = await open("input x: float32[1, 2, 3]\ny = ABS(x)\noutput y");
      const [{ data }] = await copying.runAll({ data: await load("raw.h5") });
      const { quantization } = await model.quantize({ data: inputs, weights: "int4", weightsOnly: true });
      return {
        gains: quantization.gains.length,
        scores: scores.data.length,
        sum: data.reduce((sum, value) => sum + value),
      };
    },
  };
}

export const fetchBytes = async (name) => (await fetch(`/${name}`)).arrayBuffer();
