import { Forms } from "./forms.ts"
import type { Item } from "./item.ts"
import { type Facts, watchVerified } from "./judge.ts"
import { Library } from "./library.ts"
import { once, Recent } from "./recent.ts"
import { watchSettings } from "./settings.ts"
import { Task } from "./task.ts"
import { openTokenCounter } from "./tokens.ts"
import type { Catalog, Settings, View, World } from "./types.ts"
import { buildView, type Stock } from "./view.ts"
import { readBranch, realPath } from "./worktree.ts"

const DEFAULT_BUDGET = 8000

function budgetFor({ budget }: Settings, window: number): number {
  if (typeof budget === "number") return budget
  return window > 0 ? Math.min(DEFAULT_BUDGET, Math.floor(window / 10)) : DEFAULT_BUDGET
}

/** Within one stock, two views with the same gates are the same view. */
function fingerprint({ candidates, budget, branch }: View, numberOf: (reason: string) => number): string {
  const gates = candidates.map((each) => numberOf(each.scope_reason || each.freshness_reason || each.authority_reason))
  return `${budget} ${branch} ${gates.join()}`
}

function openViews({ worktree, env }: Required<Parameters<typeof openCatalog>[0]>) {
  const settingsNow = watchSettings(worktree, env)
  const forms = new Forms(openTokenCounter(env))
  const library = new Library(worktree, env, forms)
  const verification = once((item: Item) => watchVerified(worktree, item))
  let tasks = 0
  const taskOf = once((_: World["paths"]) => ({ id: tasks++, task: new Task() }))
  const memoryOf = once(({ items }: Stock) => ({
    verified: items.filter((item) => item.verified),
    deadlines: items.flatMap((item) => item.expires ?? []),
    reasons: new Map<string, number>(),
    byFacts: new Recent<string, View>(128),
    byOutcome: new Recent<string, View>(128),
  }))

  return async (world: World, everywhere: boolean): Promise<View> => {
    const loaded = await settingsNow()
    const { id, task } = taskOf(world.paths)
    task.follow(world.paths)
    const folders = everywhere ? new Set([...task.folders, ...library.allFolders()]) : task.folders
    const stock = await library.stock(loaded, folders, world.hostLoaded)
    task.match(stock.items)

    const { verified, deadlines, reasons, byFacts, byOutcome } = memoryOf(stock)
    const { agent, model, shared } = world
    const { settings } = loaded
    const [branch, now, budget] = [readBranch(worktree), Date.now(), budgetFor(settings, world.window)]
    const changed = verified.map((item) => verification(item)())
    const expired = deadlines.filter((deadline) => deadline <= now).length

    // Most calls repeat the facts of an earlier one, and are not judged again.
    return byFacts.get(
      JSON.stringify([id, task.matches, agent, model, shared, branch, budget, expired, changed]),
      () => {
        const unverified = new Map(verified.flatMap((item, at) => (changed[at] ? [[item, changed[at]]] : [])))
        const facts: Facts = { agent, model, shared, branch, now, settings, touched: task.touched, unverified }
        const view = buildView(stock, facts, budget, forms)
        const numberOf = (reason: string): number => reasons.get(reason) ?? reasons.set(reason, reasons.size).size - 1
        return byOutcome.get(fingerprint(view, numberOf), () => view)
      },
    )
  }
}

/** Reads nothing until the first view, and holds no watcher, timer or open file. */
export function openCatalog({ worktree, env = process.env }: { worktree: string; env?: NodeJS.ProcessEnv }): Catalog {
  let views: ReturnType<typeof openViews> | undefined
  let queue: Promise<unknown> = Promise.resolve()

  // One at a time, so that calls which arrive together share one count of the tokens.
  function next(world: World, everywhere: boolean): Promise<View> {
    const view = queue.then(() => {
      views ??= openViews({ worktree: realPath(worktree), env })
      return views(world, everywhere)
    })
    queue = view.then(Boolean, Boolean)
    return view
  }

  return {
    view: (world) => next(world, false),
    survey: (world) => next(world, true),
    close() {
      views = undefined
    },
  }
}
