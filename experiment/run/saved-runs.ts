import {
  accessSync,
  appendFileSync,
  constants,
  existsSync,
  mkdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs"
import { join } from "node:path"
import type { Host } from "../../qualification/hosts/index.ts"
import { sha256 } from "../../workspace/digest.ts"
import type { ExperimentPlan } from "../plan/plan.ts"
import { type Run, runSchema } from "./run.ts"

/** The valid runs of an experiment that still lacks some. */
export interface SavedRuns {
  earlier: Run[]
  add(run: Run): void
  /** Stores a text of one run under `runs`, for its owner alone. */
  keep(run: string, ending: string, text: string): void
  /** The next experiment then starts anew. */
  finish(): void
}

export function experimentKey(plan: ExperimentPlan, { line, version }: Host, commands: boolean): string {
  return sha256(JSON.stringify([plan.digest, line, version, commands])).slice(0, 16)
}

export function openSavedRuns(folder: string, key: string, keepsText = true): SavedRuns {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  // Before any run is paid for.
  accessSync(folder, constants.W_OK)
  const file = join(folder, `unfinished-${key}.jsonl`)
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n") : []
  return {
    earlier: [...new Map(lines.flatMap(readLine).map((run) => [run.id, run])).values()],
    // The line break comes first, so that a torn line spoils only itself.
    add: (run) => appendFileSync(file, `\n${JSON.stringify(run)}`, { mode: 0o600 }),
    keep(run, ending, text) {
      if (!keepsText) return
      mkdirSync(join(folder, "runs"), { recursive: true, mode: 0o700 })
      writeFileSync(join(folder, "runs", `${run}.${ending}`), text, { mode: 0o600 })
    },
    finish: () => rmSync(file, { force: true }),
  }
}

function readLine(line: string): Run[] {
  try {
    return [runSchema.parse(JSON.parse(line))]
  } catch {
    return []
  }
}
