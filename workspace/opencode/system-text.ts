/** Both hosts head each instruction file that they load with its path, on a line of its own. */
const HEADING = "Instructions from: "

/** The words with which either host begins its own system text. */
export const HOST_OPENING = /^You are (?:opencode|OpenCode|an AI agent running in OpenCode)/m

/** The lines that begin and end the parts of that text. `path` is an instruction file's. */
export const HOST_LANDMARK = new RegExp(
  `^(?:${HEADING}(?<path>.+)|Skills provide specialized instructions|<mcp_instructions>|(?:Today's date: .*\\n\\n)?Here is some useful information about the environment|(?<end></(?:env|available_skills|mcp_instructions)>))`,
  "gm",
)

/** The instruction files in a system text. Each `text` runs from the file's heading to the next. */
export function instructionFiles(system: string): { path: string; text: string }[] {
  const [, ...files] = `\n${system}`.split(`\n${HEADING}`)
  return files.map((rest) => ({ path: rest.split("\n", 1)[0] ?? "", text: HEADING + rest }))
}
