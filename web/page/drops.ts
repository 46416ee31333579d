import type { NamedFile } from "../../wasm/index.ts";
import type { Page } from "./page.ts";

/** Takes files and folders that are dropped anywhere. */
export function listenForDrops(page: Page): void {
  const onFiles = (
    type: "dragover" | "dragleave" | "drop",
    handle: (event: DragEvent, transfer: DataTransfer) => void,
  ) => {
    const listener = (event: DragEvent) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      event.stopPropagation();
      handle(event, event.dataTransfer);
    };
    addEventListener(type, listener, { capture: true });
  };
  onFiles("dragover", () => page.look.dragging || page.show({ dragging: true }));
  onFiles("dragleave", (event) => event.relatedTarget || page.show({ dragging: false }));
  onFiles("drop", (_, transfer) => {
    page.show({ dragging: false });
    const reading = [...transfer.items].filter(({ kind }) => kind === "file").map(filesOf);
    page.act(async () => page.arrivals.drop((await Promise.all(reading)).flat()));
  });
}

/** Must start during the event, after which the item is emptied. */
async function filesOf(item: DataTransferItem): Promise<NamedFile[]> {
  const entry = item.webkitGetAsEntry();
  if (entry?.isDirectory) return filesUnder(entry);
  const file = item.getAsFile() as File;
  return [{ path: file.name, file }];
}

async function filesUnder(entry: FileSystemEntry): Promise<NamedFile[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) =>
      (entry as FileSystemFileEntry).file(resolve, reject),
    );
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const nextBatch = () =>
    new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
  const found: NamedFile[][] = [];
  for (let batch = await nextBatch(); batch.length > 0; batch = await nextBatch())
    found.push(...(await Promise.all(batch.map(filesUnder))));
  return found.flat();
}
