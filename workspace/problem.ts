/** Something wrong with a user's file. */
export interface Problem {
  path: string
  line?: number
  message: string
  /**
   * Absent for an error: something cannot be understood. A warning is about what is understood and looks wrong. A hint is
   * about what its own tool would pass over too, and interrupts no session.
   */
  severity?: "warning" | "hint"
}

/** An error that the user can mend. Its message says what happened and what to do. Any other error is our fault. */
export class UserError extends Error {}

/** What is wrong with a user's file. The message names no absolute path. */
export class ProblemError extends UserError {
  readonly line: number | undefined

  constructor(message: string, line?: number) {
    super(message)
    this.line = line
  }

  at(path: string): Problem {
    return { path, ...(this.line === undefined ? {} : { line: this.line }), message: this.message }
  }
}

export class Warning extends ProblemError {
  override at(path: string): Problem {
    return { ...super.at(path), severity: "warning" }
  }
}

export class Hint extends ProblemError {
  override at(path: string): Problem {
    return { ...super.at(path), severity: "hint" }
  }
}

/** Whether an error of the file system may pass by itself, as EMFILE or EIO may. The others say how things stand. */
export function mayPass(error: unknown): boolean {
  const { code = "" } = error as NodeJS.ErrnoException
  return !(error instanceof ProblemError || /^E(?:NOENT|NOTDIR|ISDIR|LOOP|NAMETOOLONG|ACCES|PERM)$/.test(code))
}

export function describeProblem({ path, line, message }: Problem): string {
  return `${path}${line === undefined ? "" : `:${line}`}: ${message}`
}
