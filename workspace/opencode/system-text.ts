/** Both hosts head each instruction file that they load with its path, on a line of its own. */
const HEADING = "Instructions from: "
const HEADINGS = new RegExp(`${HEADING}(?<=^${HEADING})(.*)`, "gm")

/** The words with which either host begins its own system text. */
export const HOST_OPENING = /^You are (?:opencode|OpenCode|an AI agent running in OpenCode)/m

/** The lines that begin and end the parts of that text. `path` is an instruction file's. */
export const HOST_LANDMARK = new RegExp(
  `^(?:${HEADING}(?<path>.+)|Skills provide specialized instructions|<mcp_instructions>|(?:Today's date: .*\\n\\n)?Here is some useful information about the environment|(?<end></(?:env|available_skills|mcp_instructions)>))`,
  "gm",
)

/**
 * The instruction files that a system text claims to hold. Each `text` runs from the file's heading to the next, and
 * `following` from below its heading to the end: a file may hold such a line itself.
 */
export function instructionFiles(system: string): { path: string; text: string; following: string }[] {
  const headings = [...system.matchAll(HEADINGS)]
  return headings.map(({ 0: line, 1: path = "", index }, at) => ({
    path,
    text: system.slice(index, (headings[at + 1]?.index ?? system.length + 1) - 1),
    following: system.slice(index + line.length + 1),
  }))
}

/** What a heading's `following` holds before the host's next file or section. */
export function untilNextFile(following: string): string {
  return following.split(HOST_LANDMARK, 1)[0] ?? ""
}
