import type { Handle } from "../engine/calls.ts";
import type { Thread } from "../engine/thread.ts";
import type { Format, PieceWriter } from "../types/graph.ts";

export async function saveInPieces(thread: Thread, model: Handle, format: Format, write: PieceWriter) {
  const { file, size } = await thread.call("save", { model, format });
  await thread.holding(file, async () => {
    for (let offset = 0; offset < size; ) {
      const piece = await thread.call("nextPiece", { file });
      const { length } = piece;
      await write(piece, offset, size);
      offset += length;
    }
  });
}

export async function saveWhole(
  thread: Thread,
  model: Handle,
  format: Format,
): Promise<Uint8Array<ArrayBuffer>> {
  let whole = new Uint8Array();
  await saveInPieces(thread, model, format, (piece, offset, size) => {
    if (offset === 0) whole = new Uint8Array(size);
    whole.set(piece, offset);
  });
  return whole;
}

/** Opens in one engine what another has saved. */
export async function openCopy(thread: Thread, file: Uint8Array): Promise<Handle> {
  return (await thread.invoke("open", { name: "model", content: file }, {})).handle;
}
