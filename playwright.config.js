import { defineConfig } from "@playwright/test";

// The conformance tests need material from outside the project, and gigabytes of memory: CONFORMANCE=1 runs them alone.
const conformance = Boolean(process.env.CONFORMANCE);

export default defineConfig({
  testDir: conformance ? "e2e/conformance" : "e2e",
  testIgnore: conformance ? [] : "conformance/**",
  fullyParallel: true,
  workers: conformance ? 1 : 2,
  timeout: conformance ? 300_000 : 180_000,
  expect: { timeout: 60_000 },
  reporter: "list",
  use: {
    launchOptions: { executablePath: process.env.CHROMIUM || undefined },
    viewport: { width: 1280, height: 720 },
    serviceWorkers: "block",
  },
});
