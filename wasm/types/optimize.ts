export interface Pass {
  /** ONE's flag, such as "fuse_activation_function". */
  name: string;
  summary: string;
  inO1: boolean;
  inO2: boolean;
  changesResults: boolean;
  changesInterface: boolean;
  /** What its value is called, if it takes one. */
  argument?: string;
}

export interface OptimizeSettings {
  /** -O1 or -O2. Default: 1, unless `passes` is given. */
  level?: 0 | 1 | 2;
  /** Passes to run beside those of the level. One that takes a value is "name=value". */
  passes?: string[];
  /** Passes of the level to leave out. */
  without?: string[];
  /** Run both models on seeded inputs, and fail if they differ. Default: true. */
  verify?: boolean;
  /** Record why rules declined. */
  explain?: boolean;
}

export interface OptimizationReport {
  /** How often each rule fired, and the requested passes that it belongs to. */
  fired: { rule: string; passes: string[]; count: number }[];
  /** With `explain`. `node` is an id in the optimised model, and `tensor` names its first result. */
  declined: {
    rule: string;
    passes: string[];
    subgraph: number;
    node: number;
    tensor: string;
    reason: string;
  }[];
  before: { operators: number; weightBytes: number };
  after: { operators: number; weightBytes: number };
  /** A check that fails is an error, so there is no such verdict. */
  check: { verdict: "passed" | "partial" | "skipped"; message: string };
}
