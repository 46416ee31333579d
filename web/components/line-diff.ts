import { Change } from "@codemirror/merge";

/** An equal line, by where it starts in each text. */
interface Anchor {
  a: number;
  b: number;
  length: number;
  previous?: Anchor;
}

/**
 * The differences by whole lines, in n log n. Each line of `.cir` names its own tensor, so lines are unique,
 * and the common ones are the longest run that has the same order in both.
 */
export function lineDiff(a: string, b: string): Change[] {
  const linesOf = (text: string) => [...text.matchAll(/[^\n]+\n*/g)];
  const startsInA = new Map(linesOf(a).map((line) => [line[0], line.index]));
  // ends[k] is the earliest end of a run of k + 1 lines.
  const ends: Anchor[] = [];
  for (const line of linesOf(b)) {
    const start = startsInA.get(line[0]);
    if (start === undefined) continue;
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (ends[middle].a < start) low = middle + 1;
      else high = middle;
    }
    ends[low] = { a: start, b: line.index, length: line[0].length, previous: ends[low - 1] };
  }

  const changes: Change[] = [];
  let next: Anchor | undefined = { a: a.length, b: b.length, length: 0, previous: ends.at(-1) };
  for (; next; next = next.previous) {
    const { a: lastA = 0, b: lastB = 0, length = 0 } = next.previous ?? {};
    const change = new Change(lastA + length, next.a, lastB + length, next.b);
    if (change.fromA < change.toA || change.fromB < change.toB) changes.push(change);
  }
  return changes.reverse();
}
