import { readFile } from "node:fs/promises";
import * as circlet from "circlet";
import { jobWith } from "./job.js";

const job = jobWith(circlet, readFile);
console.log(JSON.stringify({ ...(await job.quantize()), ...(await job.decode()) }));
