import type { Command } from "commander"
import { type Explanation, explainItem, findItems } from "../../candidates/explain.ts"
import { describeProblem } from "../../candidates/fault.ts"
import { isMounted } from "../../candidates/layers.ts"
import { compileView } from "../../plugin/bundle.ts"
import { showExplanation, showProblems } from "../items/show.ts"
import {
  addWorldOptions,
  describeWorld,
  inWorktree,
  look,
  type Sight,
  showWorld,
  type WorldOptions,
} from "../items/world.ts"
import { printJson } from "../terminal.ts"

export function define(command: Command): void {
  addWorldOptions(command)
    .argument("<item>", "its path, LAYER:PATH, or just its file name")
    .addHelpText("after", "\nExample:\n  waybill why testing.mdc --path src/cart.test.ts")
    .action(async (wanted: string, options: WorldOptions) => {
      const sight = await look(options, "survey")
      const explanation = explainNow(wanted, sight)
      const problems = sight.view.problems.filter(
        ({ path }) => path === explanation.item || path.endsWith("/config.json"),
      )
      if (options.json)
        printJson({ ...explanation, world: describeWorld(sight), problems: problems.map(describeProblem) })
      else console.log([showExplanation(explanation), ...showProblems(problems), showWorld(sight)].join("\n\n"))
    })
}

/** The one name among these that the argument means. */
export function chooseItem(wanted: string, names: readonly string[], worktree: string): string | undefined {
  const path = inWorktree(worktree, wanted)
  const found = path && names.includes(path) ? [path] : findItems(wanted, names)
  if (found.length > 1) throw new Error(`${wanted} could be ${found.slice(0, 10).join(" or ")}. Give the whole name.`)
  return found[0]
}

function explainNow(wanted: string, { worktree, view }: Sight): Explanation {
  const names = view.items.map(({ name }) => name)
  const item = chooseItem(wanted, names, worktree)
  if (item === undefined) {
    const layer = view.settings.layers.find(({ name }) => wanted.startsWith(`${name}:`))
    if (layer && !isMounted(layer, worktree)) {
      const reason = `project: the layer ${layer.name} does not name this project in its \`projects\``
      return { item: wanted, outcome: "out-of-scope", form: null, reason }
    }
    return {
      item: wanted,
      outcome: "absent",
      form: null,
      reason: "no item has that name; `waybill list` shows them all",
    }
  }
  if (view.requiredIds.includes(`${item}#full`)) {
    return {
      item,
      outcome: "refused",
      form: null,
      reason: "it is required and cannot be read, so every call is stopped",
    }
  }
  const result = compileView(view)
  const explanation = explainItem(item, result.trace)
  if (result.ok || explanation.outcome !== "refused") return explanation
  return {
    ...explanation,
    reason: `the call would be stopped with ${result.reason}; \`waybill preview\` gives the remedy`,
  }
}
