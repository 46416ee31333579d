/** Bad input or a failed check. The message says where, what, and what to do. */
export class CircletError extends Error {
  override name = "CircletError";

  /** Where the fault is, if it is in `.cir` text. */
  get position(): { line: number; column: number } | undefined {
    const found = /(?:^|:)(\d+):(\d+): /.exec(this.message);
    return found ? { line: Number(found[1]), column: Number(found[2]) } : undefined;
  }
}

/** The name of the error that WebAssembly throws on a trap, after which its memory cannot be trusted. */
export const engineFault = "RuntimeError";

export function fail(message: string): never {
  throw new CircletError(message);
}

const systemErrors: Record<string, string> = {
  ENOENT: "no such file or folder",
  ENOTDIR: "no such file or folder",
  EISDIR: "this is a folder, not a file",
  EACCES: "permission denied",
  ENOSPC: "the disk is full",
  EDQUOT: "the disk quota is used up",
  EFBIG: "the file would be larger than this system allows",
};

/** What went wrong, in words, whatever was thrown. */
export function reason(error: unknown): string {
  const { code, message } = Object(error);
  return systemErrors[code] ?? message ?? String(error);
}

/** Does the work, and puts "place: " before the message of any error. */
export async function inContext<T>(place: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (Object(error).name === engineFault) throw error;
    const message = reason(error);
    const gap = /^\d+:\d+: /.test(message) ? "" : " "; // file:line:column, as editors know it
    return fail(message.startsWith(`${place}:`) ? message : `${place}:${gap}${message}`);
  }
}

/** Escapes what could move the cursor or reorder text in a terminal. */
export function printable(text: string): string {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, escaped);
}
