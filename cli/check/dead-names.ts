// The files and scripts that a rule's text names, and that the repository does not have.
import { existsSync, readFileSync } from "node:fs"
import { join, posix } from "node:path"
import { unescape as decode } from "node:querystring"
import { findNodeAtLocation } from "jsonc-parser"
import { findLinkTargets, proseLines } from "../../candidates/parse/markdown.ts"
import type { Rule } from "../../candidates/parse/rule.ts"
import { statOf } from "../../workspace/disk.ts"
import { askGit } from "../../workspace/git.ts"
import { parseJsonc } from "../../workspace/jsonc.ts"
import { groupBy } from "../../workspace/lists.ts"
import { oneLine } from "../../workspace/text.ts"
import { type Finding, findingIn } from "./finding.ts"

/** In a code span: at least two names, of which the last is a file's or ends with a slash. */
const PATH = /^(?:\.\/)?(?!\.\/)((?:[\w.-]+\/)+(?:[\w.-]*\.[a-z]\w{0,7}|[\w.-]+\/))(?::\d+)?$/i
/** `bun run` takes a file or a program too, and `yarn run` a program. */
const SCRIPT =
  /\b(?:npm|pnpm) run(?:-script)? +(?:-s +|--silent +)?([a-z][\w:.-]*\w)(?![\w:.-]*[*<{/]|.*--(?:prefix|if-present))/gi
/** A line with such words speaks of what need not be there. */
const NOT_A_CLAIM =
  /\b(?:e\.g|examples?|such as|like|creat(?:e|es|ing)|new|add|never|not|no|don.t|avoid|instead|if|optional|removed|deleted|deprecated|legacy|old|former(?:ly)?|planned|future|todo|generate[sd]?|outputs?|writes?|save[sd]?)\b|[❌→]/i
const PLACEHOLDER =
  /(?:^|[/._-])(?:foo|bar|baz|x{3,}|n{3,}|your|my|example|name|path|yyyy)(?:$|[/._-])|(?:My|Your|Example)[A-Z]|[a-z]Name\b|\.\.\./

export class Names {
  readonly #worktree: string
  readonly #files: readonly string[]
  #byLastName: Map<string, string[]> | undefined
  #listed: Set<string> | undefined
  #scripts: Set<string> | undefined

  /** `files` count as there, whether or not this worktree holds them. */
  constructor(worktree: string, files: readonly string[]) {
    this.#worktree = worktree
    this.#files = files
  }

  /** Git is asked once, about what would be findings, since it may ignore them as built or private. */
  findDead(rules: readonly Rule[]): Finding[] {
    const paths = rules.flatMap((rule) => this.#deadPaths(rule))
    // A name such as `.next` may be a folder's, and git tells those apart by a slash.
    const input = paths.flatMap(({ readings }) => readings.map(asFolder)).join("\0")
    const ignored = new Set(
      input
        ? askGit(this.#worktree, ["check-ignore", "--no-index", "-z", "--stdin"], { input }).stdout?.split("\0")
        : [],
    )
    return [
      ...rules.flatMap((rule) => [...this.#deadLinks(rule), ...this.#deadScripts(rule)]),
      ...paths.flatMap(({ readings, finding }) =>
        readings.some((path) => ignored.has(asFolder(path))) ? [] : finding,
      ),
    ]
  }

  /** Tools read a link from the rule's folder or from the root, and Cursor writes `mdc:` before one. */
  #deadLinks(rule: Rule): Finding[] {
    return [...new Set(findLinkTargets(rule.body))].flatMap((target) => {
      const path = decode(target.replace(/^mdc:/, "").replace(/[#?].*|:\d+$/, ""))
      const isFile = /^[^:${}]*(?:\/|\.\w+$)/.test(path) && !/^(?:\/\/|www\.)|\0/.test(path)
      if (!isFile || readingsOf(path, rule).some((each) => this.#has(each))) return []
      return warn(rule, target, `It links to ${oneLine(path, 200)}, which does not exist. Mend or remove the link.`)
    })
  }

  /** Only a path that begins in one of the project's own folders is taken to be meant as its file. */
  #deadPaths(rule: Rule): { readings: string[]; finding: Finding }[] {
    const spans = proseLines(rule.body).flatMap((line) =>
      NOT_A_CLAIM.test(line.replace(/`[^`]*`/g, ""))
        ? []
        : Array.from(line.matchAll(/(?<!\[)`([^`]{3,200})`/g), ([, span = ""]) => span),
    )
    return [...new Set(spans)].flatMap((span) => {
      const path = PATH.exec(span)?.[1]
      if (!path || PLACEHOLDER.test(path) || path.includes("../")) return []
      const start = `${path.split("/")[0]}/`
      const readings = [...new Set([rule.base, ""])]
        .filter((base) => this.#has(base + start))
        .map((base) => base + path)
      if (
        readings.length === 0 ||
        readingsOf(path, rule).some((each) => this.#has(each)) ||
        this.#endingSo(path).length > 0
      )
        return []
      return {
        readings,
        finding: warn(rule, `\`${span}\``, `It names ${path}, which does not exist. Mend or remove the name.`),
      }
    })
  }

  #deadScripts(rule: Rule): Finding[] {
    const claims = rule.body.includes(" run")
      ? rule.body.split("\n").filter((line) => !NOT_A_CLAIM.test(line.replace(/`[^`]*`|run \S+|#.*/g, "")))
      : []
    const named = new Map(
      claims.flatMap((line) =>
        Array.from(line.slice(0, 1000).matchAll(SCRIPT), ([command, name = ""]) => [name, command] as const),
      ),
    )
    if (named.size > 0)
      this.#scripts ??= new Set(this.#endingSo("package.json").flatMap((file) => scriptsIn(join(this.#worktree, file))))
    return [...named].flatMap(([name, command]) =>
      !this.#scripts?.size || this.#scripts.has(name) || PLACEHOLDER.test(name)
        ? []
        : warn(rule, command, `It names the script ${name}, which no package.json has. Mend or remove the command.`),
    )
  }

  /** Git lists a submodule as one file, and what it holds may not have been fetched. */
  #has(path: string): boolean {
    if (existsSync(join(this.#worktree, path))) return true
    this.#listed ??= new Set(this.#files)
    const isInSubmodule = [...withFolders([path])].some((each) => this.#listed?.has(each))
    return isInSubmodule || this.#endingSo(path).includes(path.replace(/\/$/, ""))
  }

  /** The files and folders whose paths end in these names. People write a path from whichever folder they have in mind. */
  #endingSo(path: string): string[] {
    this.#byLastName ??= groupBy(withFolders(this.#files), (each) => each.slice(each.lastIndexOf("/") + 1))
    const wanted = path.replace(/\/$/, "")
    return this.#byLastName.get(posix.basename(wanted))?.filter((each) => `/${each}`.endsWith(`/${wanted}`)) ?? []
  }
}

const asFolder = (path: string): string => path.replace(/\/?$/, "/")

function withFolders(files: readonly string[]): Set<string> {
  const all = new Set(files)
  for (const path of all) if (path.includes("/")) all.add(path.slice(0, path.lastIndexOf("/")))
  return all
}

function readingsOf(path: string, { name, included, base }: Rule): string[] {
  return [posix.dirname(included?.path ?? name), base, ""].map((folder) => posix.join(".", folder, path))
}

function warn(rule: Rule, written: string, message: string): Finding {
  return findingIn(rule, "warning", message, (line) => line.includes(written))
}

function scriptsIn(file: string): string[] {
  const { root } = parseJsonc(statOf(file)?.isFile() ? readFileSync(file, "utf8") : "")
  return (root && findNodeAtLocation(root, ["scripts"]))?.children?.map(({ children }) => children?.[0]?.value) ?? []
}
