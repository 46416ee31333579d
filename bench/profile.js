// The time of each step of a model's plan, in Chromium.
import { execFileSync } from "node:child_process";
import { inPage, offer } from "./browser.js";
import { root, scratch, timeCommand } from "./measure.js";

/** Runs in the page, for two seconds after one of warming up. */
async function timeSteps(url) {
  const { Profiler } = await (await import("/build/wasm/bench/profiler.mjs")).default();
  const profiler = new Profiler(new Uint8Array(await (await fetch(url)).arrayBuffer()), 128);
  const start = performance.now();
  while (performance.now() - start < 1000) profiler.run();
  for (let runs = 0; runs < 5 || (runs < 2000 && performance.now() - start < 3000); runs++)
    profiler.timeSteps();
  return profiler.steps();
}

/** The clock ticks every 5 µs, so this is a mean; but of the runs that nothing interrupted. */
function typicalMs(times) {
  const quartile = times.toSorted((a, b) => a - b)[times.length >> 2];
  const undisturbed = times.filter((ms) => ms <= 1.25 * quartile + 0.011);
  return undisturbed.reduce((a, b) => a + b) / undisturbed.length;
}

export async function profile(model) {
  execFileSync(`${root}scripts/compile`, ["wasm", "profiler"], { stdio: ["ignore", 2, 2] });
  timeCommand("convert", model, "-o", scratch("profiled.circle"));
  const steps = await inPage("bench/page/index.html?isolated", (page) =>
    page.evaluate(timeSteps, offer(scratch("profiled.circle"))),
  );
  const kinds = new Map();
  for (const step of steps) {
    step.ms = typicalMs(step.ms);
    const { ms = 0, multiplyAdds = 0 } = kinds.get(step.operator) ?? {};
    kinds.set(step.operator, {
      operator: step.operator,
      ms: ms + step.ms,
      multiplyAdds: multiplyAdds + step.multiplyAdds,
    });
  }
  const total = steps.reduce((sum, { ms }) => sum + ms, 0);
  const print = ({ operator, shapes = "", ms, multiplyAdds }) => {
    const rate = multiplyAdds > 0 && ms > 0 ? ((2 * multiplyAdds) / ms / 1e6).toFixed(0) : "";
    const figures = [(1000 * ms).toFixed(1), ((100 * ms) / total).toFixed(1), rate];
    console.log(`${figures.map((figure) => figure.padStart(9)).join("")}  ${operator} ${shapes}`.trimEnd());
  };
  console.log("       µs        %  GFLOP/s  Step, with the neighbours that it has absorbed");
  steps.forEach(print);
  console.log();
  [...kinds.values()].sort((a, b) => b.ms - a.ms).forEach(print);
  print({ operator: "All", ms: total });
}
