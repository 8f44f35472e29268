import createSpinner from "yocto-spinner"
import { plain } from "../workspace/text.ts"

/** Shows what long work is doing, on standard error: as a spinner in a terminal, else as a line for each new stage. */
export async function withProgress<Result>(
  work: (progress: (message: string) => void) => Promise<Result>,
): Promise<Result> {
  // Signals are left to the clean-up of the hosts that the work has started.
  const spinner = process.stderr.isTTY ? createSpinner({ handleSignals: false }) : undefined
  let last = ""
  try {
    return await work((message) => {
      const stage = message.replace(/\d+/g, "")
      if (spinner) spinner.start().text = plain(message)
      else if (stage !== last) console.error(plain(message))
      last = stage
    })
  } finally {
    spinner?.stop()
  }
}
