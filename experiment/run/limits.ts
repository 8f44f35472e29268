/** The names of two files beside a copy: its `RunSource`, and the mark that the run's limits are in force. */
export const SOURCE = "source.json"
export const MARK = "guarded"

/** It must hold no number and not sound like a passing fault, or V1 would retry the call. */
export const CAP_MESSAGE = "This run has used up its calls."
