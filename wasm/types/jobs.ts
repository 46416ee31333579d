export interface Progress {
  /** What is going on, such as "Calibrating". A job may have several stages. */
  stage: string;
  done: number;
  total: number;
}

/** What every long call takes. A cancelled call rejects with the signal's reason. */
export interface JobOptions {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
  /** Hears of files in the data that were left out. */
  onWarning?: (warning: string) => void;
  /** How many threads share the samples. By default the cores, when the work repays it. */
  jobs?: number;
}
