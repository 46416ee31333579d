import type { Handle } from "../engine/calls.ts";
import type { Thread } from "../engine/thread.ts";
import type { CompareSettings, Comparison } from "../types/compare.ts";
import type { JobOptions } from "../types/jobs.ts";
import type { Samples } from "./samples.ts";
import { spread, type Work } from "./spread.ts";

export async function compare(
  home: Thread,
  models: [Handle, Handle],
  samples: Samples,
  options: CompareSettings & JobOptions,
): Promise<Comparison> {
  const { layers = true, report } = options;
  const start: Work["start"] = (thread, [model, other]) =>
    thread.call("startComparing", { model, other, layers, pictures: samples.pictures });
  return home.holding(await start(home, models), async (task) => {
    const absorb: Work["absorb"] = (arrays) => home.call("merge", { task, arrays });
    await spread(home, samples, { stage: "Comparing", models, start, absorb }, options);
    return home.call("finishComparing", { task, report });
  });
}
