import { readdirSync } from "node:fs"
import { join } from "node:path"
import { confine, type Disk, readText, watched } from "../../workspace/disk.ts"
import { findPrivate } from "../../workspace/private-files.ts"
import { ProblemError } from "../../workspace/problem.ts"
import { oneLine } from "../../workspace/text.ts"
import { CONTRACTS, type Contract, type ContractFile, MARKDOWN } from "../contracts/files.ts"
import { Fields } from "../parse/fields.ts"
import { readHeader } from "../parse/header.ts"

const KEYS = ["agent", "receives", "withholds", "writes", "returns", "open_decisions", "description"]
const MOST_CONTRACTS = 1000

/** Gives the same array for as long as the files are untouched. */
export function watchContracts(worktree: string): () => readonly ContractFile[] {
  return watched((disk) => {
    const folder = join(worktree, CONTRACTS)
    if (disk.stamp(folder)?.kind !== "folder") return []
    const files = readdirSync(folder).filter((file) => MARKDOWN.test(file) && !/^(?:\.|readme\.)/i.test(file))
    if (files.length > MOST_CONTRACTS) {
      const problem = new ProblemError("It goes past the limit of 1,000 files. Move some out of it.")
      return [{ name: "", path: CONTRACTS, problem }]
    }
    return files.sort().map((file) => readContract(disk, worktree, file))
  })
}

function readContract(disk: Disk, worktree: string, file: string): ContractFile {
  const named = { name: file.replace(MARKDOWN, "").normalize(), path: `${CONTRACTS}/${file}` }
  const whole = join(worktree, named.path)
  const stamp = disk.stamp(whole)
  try {
    const real = confine(worktree, whole)
    const cause = real !== whole && findPrivate(disk, { root: worktree }, [real], process.env).get(real)
    if (cause) throw new ProblemError(`It was not read. A link leads from it to a file that ${cause}`)
    const document = readHeader(readText(real, stamp))
    const fields = new Fields(document)
    fields.refuseOthers(KEYS)
    const contract: Contract = {
      ...named,
      body: document.body,
      description: fields.text("description"),
      agent: fields.text("agent"),
      receives: fields.globs("receives") ?? [],
      withholds: fields.globs("withholds") ?? [],
      writes: fields.globs("writes"),
      returns: fields.list("returns")?.map((section) => oneLine(section.replace(/^#+/, ""))),
      openDecisions: fields.list("open_decisions") ?? [],
    }
    return { ...named, contract }
  } catch (error) {
    return { ...named, problem: disk.explain(error) }
  }
}
