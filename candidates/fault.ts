import type { Problem } from "./types.ts"

/** What is wrong with a user's file. The message says what happened and what to do, and names no absolute path. */
export class Fault extends Error {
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

/** Users' text as one line of bounded length. */
export function oneLine(text: string, most = 80): string {
  const line = text.replace(/[\s\p{Cc}]+/gu, " ").trim()
  return line.length > most ? `${line.slice(0, most - 1).toWellFormed()}…` : line
}
