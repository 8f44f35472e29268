import { listFew } from "../../workspace/lists.ts"
import { oneLine } from "../../workspace/text.ts"
import type { Addition, World } from "../types.ts"
import { type Contract, type ContractFile, sectionsOf } from "./files.ts"

// What a block says about contracts.

export function quoteNames(names: readonly string[]): string {
  return listFew(
    names.map((name) => JSON.stringify(oneLine(name, 200))),
    20,
  )
}

/** For comparing two wordings. A plural counts as its singular. */
export function wordsOf(text: string): string[] {
  return Array.from(text.toLowerCase().matchAll(/[\p{L}\p{N}]+/gu), ([word]) => word.replace(/s$/, ""))
}

/** What a block says about contracts in this world: a child's brief, or the lead's list. */
export function contractTexts(
  files: readonly ContractFile[],
  { bound, isChild }: Pick<World, "bound" | "isChild">,
): Addition[] {
  if (bound) return brief(bound.contract, bound.isDirect)
  return isChild ? [] : offer(files)
}

/** The list of contracts for the lead. It says only as much of each as the lead needs in order to choose one. */
function offer(files: readonly ContractFile[]): Addition[] {
  if (files.length === 0) return []
  const how = "To delegate under a contract, make `contract: NAME` the first line of the sub-agent's prompt."
  const describe = (file: ContractFile): string => {
    if ("problem" in file) return "its file is broken"
    const { description, agent, writes = [] } = file.contract
    const terms = `${agent ? `agent ${oneLine(agent)}; ` : ""}writes ${oneLine(writes.join(", "), 200) || "nothing"}`
    return description ? `${oneLine(description, 200)} (${terms})` : terms
  }
  const text = [how, ...files.map((file) => `- ${oneLine(file.name, 255)}: ${describe(file)}`)].join("\n")
  const summary = `${how} Names: ${files.map(({ name }) => oneLine(name, 255)).join(", ")}`
  return [{ name: "waybill:contracts", text, summary, requirement: "PREFERRED", role: "tool", relevance: 1 }]
}

/** What a child is told of its contract. The body is sent apart from the terms, so that it cannot pass for them. */
function brief(contract: Contract, isDirect: boolean): Addition[] {
  const [{ path, body, writes = [], openDecisions }, returns] = [contract, sectionsOf(contract)]
  const terms = [
    `You work under the contract in ${oneLine(path, 300)}.`,
    writes.length > 0 ? `Change only these files, by any means: ${writes.join(", ")}.` : "Change no file.",
    "If the work needs more, hand the request back in your final message.",
    openDecisions.length > 0 && `Still open, and not yours to close: ${quoteNames(openDecisions)}.`,
    isDirect && "Keep that message under a page.",
    isDirect && returns.length > 0 && `Give it these headings: ${returns.join(", ")}.`,
  ]
  const common = { requirement: "MANDATORY", role: "task", relevance: 1 } as const
  return [
    { ...common, name: path, text: body },
    { ...common, name: "waybill:terms", text: terms.filter(Boolean).join("\n") },
  ]
}
