// Data sets and statistics: .npy, .npz, zipped folders, pictures, raw files and lists.
import { open } from "../../dist/circlet.js";
import { attempt, smallModel } from "./attempt.js";

const model = await open(Buffer.from(smallModel));
const suffixes = { "\x93N": "npy", PK: "npz", "\x89P": "png", "\xff\xd8": "jpg" };

export async function fuzz(input) {
  const suffix = suffixes[input.toString("latin1", 0, 2)] ?? "txt";
  // The paths of a list stay in the working folder.
  const bytes = suffix === "txt" ? input.filter((byte) => byte !== 0x2f) : input;
  const data = new File([bytes], `data.${suffix}`);
  await attempt(input, () => model.runAll({ data, pixels: "0..1", limit: 4, jobs: 1 }));
  if (suffix === "npz") (await attempt(input, () => model.quantize({ statistics: bytes })))?.close();
}
