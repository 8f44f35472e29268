import { sha256 } from "./digest.ts"
import { Forms } from "./forms.ts"
import type { Item } from "./item.ts"
import { type Facts, watchVerified } from "./judge.ts"
import { Library } from "./library.ts"
import { idOf, once, Recent } from "./recent.ts"
import { watchSettings } from "./settings.ts"
import { findMarkedFolders } from "./subfolders.ts"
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
function fingerprint({ candidates, budget, branch }: View): string {
  const gates = candidates.map((each) => each.scope_reason || each.freshness_reason || each.authority_reason)
  return sha256([budget, branch, ...gates].join("\0"))
}

const watchList = once(({ items }: Stock) => ({
  verified: items.filter((item) => item.verified),
  deadlines: items.flatMap((item) => item.expires ?? []),
}))

type Viewer = (world: World, everywhere: boolean) => Promise<View>

function openViewer(worktree: string, env: NodeJS.ProcessEnv): Viewer {
  const settingsNow = watchSettings(worktree, env)
  const forms = new Forms(openTokenCounter(env))
  const library = new Library(worktree, env, forms)
  const verification = once((item: Item) => watchVerified(worktree, item))
  const taskOf = once((_: World["paths"]) => new Task())
  const views = new Recent<string, View>(32)

  return async (world, everywhere) => {
    const loaded = await settingsNow()
    const task = taskOf(world.paths)
    task.follow(world.paths)
    const folders = everywhere ? new Set([...task.folders, ...findMarkedFolders(worktree)]) : task.folders
    const stock = await library.stock(loaded, folders, world.hostLoaded)
    task.match(stock.items)

    const { verified, deadlines } = watchList(stock)
    const { agent, model, shared } = world
    const { settings } = loaded
    const [branch, now, budget] = [world.branch ?? readBranch(worktree), Date.now(), budgetFor(settings, world.window)]
    const changed = verified.map((item) => verification(item)())
    const expired = deadlines.filter((deadline) => deadline <= now).length

    // Most calls repeat the facts of an earlier one, and are not judged again.
    return task.views.get(JSON.stringify([idOf(stock), agent, model, shared, branch, budget, expired, changed]), () => {
      const unverified = new Map(verified.flatMap((item, at) => (changed[at] ? [[item, changed[at]]] : [])))
      const facts: Facts = { agent, model, shared, branch, now, settings, touched: task.touched, unverified }
      const view = buildView(stock, facts, budget, forms)
      return views.get(`${idOf(stock)} ${fingerprint(view)}`, () => view)
    })
  }
}

/** Reads nothing until the first view, and holds no watcher, timer or open file. */
export function openCatalog({ worktree, env = process.env }: { worktree: string; env?: NodeJS.ProcessEnv }): Catalog {
  let viewer: Viewer | undefined
  let queue: Promise<unknown> = Promise.resolve()

  // One at a time, so that calls which arrive together share one count of the tokens.
  function next(world: World, everywhere: boolean): Promise<View> {
    const view = queue.then(() => {
      viewer ??= openViewer(realPath(worktree), env)
      return viewer(world, everywhere)
    })
    queue = view.then(Boolean, Boolean)
    return view
  }

  return {
    view: (world) => next(world, false),
    survey: (world) => next(world, true),
    close() {
      viewer = undefined
    },
  }
}
