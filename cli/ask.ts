import { createInterface } from "node:readline/promises"

/** One line that the user types. It is empty if the input ends first. */
export async function ask(question: string): Promise<string> {
  // In terminal mode, readline would take Ctrl-C for itself, and the process would get no signal.
  const lines = createInterface({ input: process.stdin, terminal: false })
  process.stderr.write(question)
  const { value = "" } = await lines[Symbol.asyncIterator]().next()
  lines.close()
  return value.trim()
}
