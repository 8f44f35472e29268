/** Something wrong with a user's file. */
export interface Problem {
  path: string
  line?: number
  message: string
}

/** What is wrong with a user's file. The message says what happened and what to do, and names no absolute path. */
export class ProblemError extends Error {
  readonly line: number | undefined

  constructor(message: string, line?: number) {
    super(message)
    this.line = line
  }

  at(path: string): Problem {
    return { path, ...(this.line === undefined ? {} : { line: this.line }), message: this.message }
  }
}

export function describeProblem({ path, line, message }: Problem): string {
  return `${path}${line === undefined ? "" : `:${line}`}: ${message}`
}
