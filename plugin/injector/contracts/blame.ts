import { TICK } from "./snapshot.ts"

/** A stretch of time in which one tool call could change files. */
export interface ToolRun {
  /** The contract's child that it ran for, or the session itself when there is no contract. */
  task: string
  start: number
  /** Absent while it runs. */
  end?: number
  /** All that it can have changed, where that is known, as it is for an editing tool. */
  files?: readonly string[]
  /** What its command plainly changes. A folder ends with a slash. */
  aims: readonly string[]
  /** Absent when no contract binds it. */
  mayWrite?: (path: string) => boolean
}

type Blame = "yes" | "perhaps" | "no"

/**
 * Whether a change outside a shell's boundary was that shell's doing. Sub-agents share one worktree and run at once,
 * and a file does not say who wrote it. `changed` is when, unless the file is gone.
 */
export function blame(file: string, changed: number | undefined, own: ToolRun, runs: readonly ToolRun[]): Blame {
  const wasRunning = ({ start, end = Number.POSITIVE_INFINITY }: ToolRun): boolean =>
    changed === undefined ? end >= own.start : start - TICK <= changed && changed <= end + TICK
  const others = runs.filter((run) => run.task !== own.task && wasRunning(run))
  const rivals = others.filter(({ files }) => !files || files.includes(file))
  if (aimsAt(own, file) || rivals.length === 0) return "yes"
  const explains = (rival: ToolRun): boolean => Boolean(rival.files || rival.mayWrite?.(file)) || aimsAt(rival, file)
  return rivals.some(explains) ? "no" : "perhaps"
}

function aimsAt({ aims }: ToolRun, file: string): boolean {
  return aims.some((path) => path === file || (path.endsWith("/") && file.startsWith(path)))
}
