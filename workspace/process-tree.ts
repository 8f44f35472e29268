import { spawnSync } from "node:child_process"
import { readdirSync, readFileSync, readlinkSync } from "node:fs"

interface ProcessRow {
  pid: number
  parent: number
  group: number
}

/** Any process may end while we look at it. */
function unlessGone<Result>(look: () => Result): Result | undefined {
  try {
    return look()
  } catch {
    return undefined
  }
}

function listProcesses(): ProcessRow[] {
  const entry = ([pid, parent, group]: string[]): ProcessRow => ({
    pid: Number(pid),
    parent: Number(parent),
    group: Number(group),
  })
  if (process.platform !== "linux") {
    const table = spawnSync("ps", ["-A", "-o", "pid=,ppid=,pgid="], { encoding: "utf8" }).stdout ?? ""
    return table.split("\n").map((row) => entry(row.trim().split(/\s+/)))
  }
  // Slim Linux images have no ps.
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      const stat = unlessGone(() => readFileSync(`/proc/${pid}/stat`, "utf8"))
      return stat ? entry([pid, ...stat.slice(stat.lastIndexOf(")") + 4).split(" ")]) : []
    })
}

/** A group leader's group and descendants. Hosts start each shell in a new group, so one group is not enough. */
export function family(leader: number): number[] {
  const all = listProcesses()
  const found = new Set([leader])
  for (const member of found) {
    for (const { pid, parent, group } of all) if (parent === member || group === member) found.add(pid)
  }
  return [...found]
}

/** Background jobs that have lost their parents: those that work under `root` with the HOME we gave them. Linux only. */
export function orphans(root: string, home: string): number[] {
  if (process.platform !== "linux") return []
  const isOurs = (pid: number): boolean =>
    `${readlinkSync(`/proc/${pid}/cwd`)}/`.startsWith(`${root}/`) &&
    readFileSync(`/proc/${pid}/environ`, "utf8").split("\0").includes(`HOME=${home}`)
  return listProcesses().flatMap(({ pid }) => (unlessGone(() => isOurs(pid)) ? pid : []))
}

export function killAll(pids: number[]): void {
  for (const pid of pids) {
    if (process.platform === "win32") spawnSync("taskkill", ["/pid", String(pid), "/t", "/f"])
    else unlessGone(() => process.kill(pid, "SIGKILL"))
  }
}
