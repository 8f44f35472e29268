import { resolve } from "node:path"
import { type Command, Option } from "commander"
import { findLastWrites } from "../../audit/blame.ts"
import { auditWorktree } from "../../audit/worktree-audit.ts"
import { isMounted } from "../../candidates/discover/layers.ts"
import { stateFolder } from "../../records/folders.ts"
import { type Explanation, explainItem, findItems, type ItemOutcome, splitId } from "../../transport/explain.ts"
import { toOpening } from "../../transport/payload.ts"
import { beneath, isAmong } from "../../workspace/disk.ts"
import { listFew } from "../../workspace/lists.ts"
import { UserError } from "../../workspace/problem.ts"
import { pathOnDisk } from "../../workspace/worktree.ts"
import { findCall, leadSession, prunedNotice, type RecordedCall } from "../audit/recorded.ts"
import { type Story, StoryTeller } from "../audit/story.ts"
import { cell, inWords, showExplanation, showProblems } from "../rules/show.ts"
import {
  addWorldOptions,
  describeWorld,
  inWorktree,
  openPreview,
  type Preview,
  showWorld,
  type WorldOptions,
} from "../rules/world.ts"
import { printJson } from "../terminal.ts"

interface Flags extends WorldOptions {
  session?: string
  call?: string
}

export function define(command: Command): void {
  // A recorded call has a world of its own.
  const world = ["prompt", "tool", "agent", "model", "branch", "window", "shared", "subAgent", "contract"]
  addWorldOptions(command)
    .addOption(new Option("--session <id>", "in a recorded session, not now (default: the latest)").conflicts(world))
    .addOption(new Option("--call <number>", "in this recorded call (default: the last)").conflicts(world))
    .argument("<rule>", "its path, LAYER:PATH, or just its file name")
    .addHelpText(
      "after",
      "\nExamples:\n  waybill why testing.mdc --path src/cart.test.ts\n  waybill why testing.mdc --session ses_4f2a --call 3",
    )
    .action(async (wanted: string, options: Flags) => {
      if (options.session !== undefined || options.call !== undefined) {
        const recorded = findCall(options.session, options.call)
        if (!recorded.pruned) return explainRecorded(wanted, recorded, options)
        // Receipts still tell a session's story, but not one call's trace.
        if (options.call !== undefined) throw new UserError(prunedNotice(recorded))
      }
      const preview = await openPreview(options, "survey")
      const explanation = explainNow(wanted, preview)
      const problems = preview.view.problems.filter(
        ({ path }) => path === explanation.item || path.endsWith("/config.json"),
      )
      const { item } = explanation
      const { story, told } = explanation.outcome === "absent" ? {} : await storyOf(item, preview.worktree, options)
      const hint =
        explanation.outcome === "out-of-scope"
          ? ["This is for a new session. Add --path FILE to touch a file, or --call N to ask about a recorded call."]
          : []
      if (options.json) printJson({ ...explanation, story, world: describeWorld(preview), ...inWords(problems) })
      else
        console.log(
          [
            ...(told ? [told, `In a new session, ${showExplanation(explanation)}`] : [showExplanation(explanation)]),
            ...showProblems(problems),
            showWorld(preview),
            ...hint,
          ].join("\n\n"),
        )
    })
}

/** What recorded calls had of an item: in the session asked for, the one that `blame` names for a `--path`, or the latest. */
async function storyOf(item: string, worktree: string, flags: Flags): Promise<{ story?: Story[]; told?: string }> {
  const files = (flags.path ?? []).flatMap((file) => beneath(worktree, pathOnDisk(resolve(file))) ?? [])
  const writes = files.length > 0 && !flags.session ? findLastWrites(stateFolder(), worktree, isAmong(files)) : []
  const session = flags.session ?? leadSession(worktree, writes.sort((a, b) => b.at - a.at)[0]?.session)
  if (!session) return {}
  const teller = new StoryTeller(item, worktree)
  await auditWorktree({ directory: worktree, session, recordsOnly: true, onCall: (call) => teller.add(call) })
  return { story: teller.stories, told: teller.tell(files) }
}

/** The one name among these that the argument means. */
export function chooseItem(wanted: string, names: readonly string[], worktree: string): string | undefined {
  const path = inWorktree(worktree, wanted)
  const found = path && names.includes(path) ? [path] : findItems(wanted, names)
  if (found.length > 1)
    throw new UserError(`${wanted} could be ${found.slice(0, 10).join(" or ")}. Give the whole name.`)
  return found[0]
}

function explainNow(wanted: string, { worktree, view, tag }: Preview): Explanation {
  const names = view.rules.map(({ name }) => name)
  const found = chooseItem(wanted, names, worktree)
  const item = found ?? wanted
  const out = (outcome: ItemOutcome, reason: string): Explanation => ({ item, outcome, form: null, reason })
  const layer = view.settings.layers.find(({ name }) => wanted.startsWith(`${name}:`))
  if (!found && layer && !isMounted(layer, worktree))
    return out("out-of-scope", `project: the layer ${layer.name} does not name this project in its \`projects\``)
  if (!found) return out("absent", "no rule has that name; `waybill list` shows them all")
  if (view.requiredIds.includes(`${item}#full`))
    return out("refused", "it is required and cannot be read, so every call is stopped")
  const { bundle, refusal } = toOpening(view, tag)
  const explanation = explainItem(item, bundle.trace)
  if (!refusal || explanation.outcome !== "refused") return explanation
  return out("refused", `the call would be stopped with ${refusal.reason}; \`waybill preview\` gives the remedy`)
}

/** From the call's own trace, whatever the files say today. */
async function explainRecorded(wanted: string, recorded: RecordedCall, options: Flags): Promise<void> {
  const { worktree, session, number, call } = recorded
  const { dispatch } = call
  const bundle = dispatch?.journal.bundle(dispatch.bundle)
  if (!dispatch || !bundle) {
    const cause = call.hook?.purpose === "title" ? "a title call gets no block" : "no compilation is recorded for it"
    throw new UserError(`Call ${number} has no trace: ${cause}. \`waybill audit ${session}\` lists the other calls.`)
  }
  const names = [...bundle.trace.map(({ id }) => id), ...bundle.blocking].map((id) => splitId(id).item)
  const item = chooseItem(wanted, names, worktree) ?? wanted
  const explanation = explainItem(item, bundle.trace)
  if (explanation.outcome === "absent" && names.includes(item)) {
    Object.assign(explanation, { outcome: "refused", reason: "it is required and could not be read" })
  }
  const { agent, model } = dispatch
  const supplement = (bundle.supplements ?? []).findIndex(({ items }) => items.some(({ name }) => name === item)) + 1
  const held = call.holds.filter(({ items }) => items.includes(item)).flatMap(({ files }) => files)
  const carried = { supplement: supplement || undefined, held: held.length > 0 ? held : undefined }
  const { story, told } = await storyOf(item, worktree, { ...options, session })
  if (options.json) return printJson({ ...explanation, story, ...carried, session, call: number, agent, model })
  if (supplement) explanation.reason += `; it goes in supplement ${supplement}`
  if (carried.held) explanation.reason += `; this call's write to ${listFew(held, 3)} was held for it`
  const proof = `\`waybill show ${session} ${number}\` says whether it arrived.`
  const compiled = cell(`As compiled for call ${number}, ${agent} on ${model}. ${proof}`)
  console.log([options.call === undefined && told, showExplanation(explanation), compiled].filter(Boolean).join("\n\n"))
}
