#!/usr/bin/env node
import { CommanderError } from "commander";
import { reason } from "../error.ts";
import { runProgram } from "./program.ts";
import { UsageError, warn } from "./terminal.ts";

// A reader such as `head` may leave early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code === "EPIPE") return;
  warn(`standard output: ${reason(error)}`);
  process.exitCode = 1;
});

try {
  await runProgram(process.argv.slice(2));
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    warn(reason(error));
    process.exitCode = error instanceof UsageError ? 2 : 1;
  }
}
