import { readlinkSync } from "node:fs"
import { homedir, tmpdir } from "node:os"
import { basename, dirname, isAbsolute, join, parse, resolve, sep } from "node:path"
import { beneath, statOf } from "../../../workspace/disk.ts"
import { realPath } from "../../../workspace/worktree.ts"

const MOST_LINKS = 40

/** Whether a write to this name is sure to land where it may, or in the folder that both hosts offer for temporary work. */
export function staysInside(
  name: string,
  directory: string,
  worktree: string,
  mayWrite: (path: string) => boolean,
): boolean {
  return landings(name, directory).every((place) => {
    const inWorktree = place && beneath(worktree, place)
    return inWorktree ? mayWrite(inWorktree) : Boolean(place && beneath(join(realPath(tmpdir()), "opencode"), place))
  })
}

/**
 * Every place that a write to this name may land on, with undefined for one that cannot be told. Hosts differ
 * in whether `..` or a link is resolved first, and a deletion takes the link itself, so all readings are given.
 */
function landings(name: string, directory: string): (string | undefined)[] {
  const spellings = /^~(?:[/\\]|$)/.test(name) ? [name, homedir() + name.slice(1)] : [name]
  const paths = spellings.flatMap((one) => [resolve(directory, one), isAbsolute(one) ? one : directory + sep + one])
  const places = [...new Set(paths)].flatMap((path) => {
    const [folder, target] = [follow(dirname(path)), follow(path)]
    return isLink(folder && join(folder, basename(path))) ? [join(folder ?? "", basename(path)), target] : [target]
  })
  return [...new Set(places)].map((place) => (place && !hasOtherNames(place) ? place : undefined))
}

/** Where the system would take a path, though its end may not exist yet. Undefined for a loop of links. */
function follow(path: string): string | undefined {
  const separator = sep === "/" ? "/" : /[/\\]/
  const stepsOf = (text: string): string[] => text.slice(parse(text).root.length).split(separator).reverse()
  const steps = stepsOf(path)
  let place = parse(path).root
  let links = 0
  for (let step = steps.pop(); step !== undefined; step = steps.pop()) {
    const next = join(place, step)
    if (!isLink(next)) {
      // This gives the letter case that the disk has.
      place = realPath(next)
      continue
    }
    if (++links > MOST_LINKS) return undefined
    const target = readlinkSync(next)
    if (isAbsolute(target)) place = parse(target).root
    steps.push(...stepsOf(target))
  }
  return place
}

function isLink(path: string | undefined): boolean {
  return path !== undefined && Boolean(statOf(path)?.isSymbolicLink())
}

/** A hard link's other names could lie anywhere. */
function hasOtherNames(path: string): boolean {
  const stats = statOf(path)
  return Boolean(stats?.isFile() && stats.nlink > 1)
}
