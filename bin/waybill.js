#!/usr/bin/env node
import { load } from "./load.js"

await load("waybill.js", "cli/main.ts")
