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
import { type Run, type RunName, runSchema } from "./run.ts"

export type SavedRuns = ReturnType<typeof openSavedRuns>

export function experimentKey(plan: ExperimentPlan, { line, version }: Host, commands: boolean): string {
  return sha256(JSON.stringify([plan.digest, line, version, commands])).slice(0, 16)
}

/** The valid runs of an experiment that still lacks some. */
export function openSavedRuns(folder: string, key: string, keepsText = true) {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  // A folder that cannot be written to must fail now, before any run is paid for.
  accessSync(folder, constants.W_OK)
  const file = join(folder, `unfinished-${key}.jsonl`)
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n") : []
  const fileOf = ({ id, arm, task, repeat }: RunName, ending: string): string => {
    // The id tells apart two names that come to the same letters.
    const words = [arm, task].map((name) => name.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 30))
    return join(folder, "runs", [...words, repeat + 1, id.slice(0, 6), ending].join("."))
  }
  return {
    earlier: [...new Map(lines.flatMap(readLine).map((run) => [run.id, run])).values()],
    // The line break comes first, so that a torn line spoils only itself.
    add: (run: Run) => appendFileSync(file, `\n${JSON.stringify(run)}`, { mode: 0o600 }),
    /** Stores a text of one run under `runs`, for its owner alone. */
    keep(run: RunName, ending: string, text: string): void {
      if (!keepsText) return
      mkdirSync(join(folder, "runs"), { recursive: true, mode: 0o700 })
      writeFileSync(fileOf(run, ending), text, { mode: 0o600 })
    },
    read: (run: RunName, ending: string): string | undefined =>
      existsSync(fileOf(run, ending)) ? readFileSync(fileOf(run, ending), "utf8") : undefined,
    /** The next experiment then starts anew. */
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
