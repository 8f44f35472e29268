import fs from "node:fs"
import { dirname, join } from "node:path"
import { findNodeAtLocation, getNodeValue, type Node } from "jsonc-parser"
import writeAtomically from "write-file-atomic"
import { userConfigFolder, usualConfigFolder } from "../folders.ts"
import { end, insert, lineAt, parseJsonc, remove } from "../jsonc.ts"
import { UserError } from "../problem.ts"

/** `plugin` is read by both lines of OpenCode, `plugins` by V2 alone. */
const KEYS = ["plugin", "plugins"] as const

export interface PluginListing {
  key: (typeof KEYS)[number]
  spec: string
  /** As written, with any comments. */
  options?: string
  /** The same options, as a value. */
  values?: Record<string, unknown>
  /** Whether it opens the `plugin` list in a form that both lines read. */
  first: boolean
  node: Node
}

const NAMES = ["opencode.json", "opencode.jsonc"]

/** The user's config files, in the order that they are loaded. V2 reads some of those that V1 does. */
export function userConfigPaths(line: "v1" | "v2", env: NodeJS.ProcessEnv = process.env): string[] {
  const usual = line === "v1" ? ["config.json", ...NAMES].map((name) => join(usualConfigFolder(env), name)) : []
  return [...new Set([...usual, ...NAMES.map((name) => join(userConfigFolder(env), name))])]
}

/** The config files that one folder of a project may have, in the order that the hosts load them. */
export function projectConfigPaths(folder: string): string[] {
  return ["", ".opencode"].flatMap((inner) => NAMES.map((name) => join(folder, inner, name)))
}

const newFile = (kind: string): string =>
  kind === "waybill" ? "{\n}\n" : `{\n  "$schema": "https://opencode.ai/${kind}.json"\n}\n`

/** One config of OpenCode's, or Waybill's settings. Edits change `text` and leave the rest of it as it was; nothing is written before `save`. */
export class ConfigFile {
  readonly path: string
  readonly exists: boolean
  readonly #original: string
  readonly #blank: string
  text: string

  /** A `tui` config is that of V1's terminal. */
  constructor(path: string, kind: "config" | "tui" | "waybill" = "config") {
    this.#blank = newFile(kind)
    this.path = path
    this.exists = fs.existsSync(path)
    this.#original = this.exists ? this.#read() : ""
    this.text = this.#original
    this.#root()
  }

  #read(): string {
    try {
      return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(fs.readFileSync(this.path))
    } catch (error) {
      const cause = error instanceof TypeError ? "is not UTF-8 text" : `cannot be read (${(error as Error).message})`
      throw new UserError(`${this.path} ${cause}. Nothing was changed: mend it and run this again.`)
    }
  }

  #fail(offset: number, cause: string): never {
    throw new UserError(
      `${this.path}:${lineAt(this.text, offset)}: ${cause}. Nothing was changed: mend it and run this again.`,
    )
  }

  #root(): Node | undefined {
    const { root, error } = parseJsonc(this.text.replace(/^\uFEFF/, " "))
    if (error) this.#fail(error.offset, error.cause)
    if (root && root.type !== "object") this.#fail(root.offset, "the config must be an object")
    for (const key of KEYS) {
      const [first, second] = root?.children?.filter(({ children }) => children?.[0]?.value === key) ?? []
      if (second) this.#fail(second.offset, `"${key}" is given twice`)
      if (first && first.children?.[1]?.type !== "array") this.#fail(first.offset, `"${key}" must be a list`)
    }
    return root
  }

  list(key: PluginListing["key"] | "instructions"): Node | undefined {
    const root = this.#root()
    return root && findNodeAtLocation(root, [key])
  }

  entries(): PluginListing[] {
    return KEYS.flatMap((key) =>
      (this.list(key)?.children ?? []).flatMap((node, at): PluginListing[] => {
        const part = (index: number, name: string) => findNodeAtLocation(node, [node.type === "array" ? index : name])
        const spec = (node.type === "string" ? node : part(0, "package"))?.value
        const given = part(1, "options")
        const options = given && this.text.slice(given.offset, end(given))
        const first = key === "plugin" && at === 0 && node.type !== "object"
        return typeof spec === "string"
          ? [{ key, spec, options, values: given && getNodeValue(given), first, node }]
          : []
      }),
    )
  }

  addFirst(spec: string, options?: string): void {
    const item = options ? `[${JSON.stringify(spec)}, ${options}]` : JSON.stringify(spec)
    const root = this.#ensureRoot()
    const list = this.list("plugin")
    const schema = findNodeAtLocation(root, ["$schema"])?.parent
    this.text = list ? insert(this.text, list, item) : insert(this.text, root, `"plugin": [${item}]`, schema)
  }

  /** Makes this the last member of the object at `key`, in place of one with its name. */
  setLast(key: string, name: string, value: string): void {
    const find = (...path: string[]): Node | undefined => findNodeAtLocation(this.#ensureRoot(), path)
    const old = find(key, name)?.parent
    if (old) this.text = remove(this.text, old)
    const [table, item] = [find(key), `${JSON.stringify(name)}: ${value}`]
    if (table && table.type !== "object") this.#fail(table.offset, `"${key}" must be an object`)
    this.text = table
      ? insert(this.text, table, item, table.children?.at(-1))
      : insert(this.text, this.#ensureRoot(), `"${key}": {\n    ${item}\n  }`)
  }

  #ensureRoot(): Node {
    if (!this.#root()) this.text += this.text.trim() && !this.text.endsWith("\n") ? `\n${this.#blank}` : this.#blank
    return this.#root() as Node
  }

  /** Takes out every entry that `matches`, and with `tidy` a list that this leaves bare. */
  removeAll(matches: (entry: PluginListing) => boolean, tidy: boolean): void {
    for (let entry = this.entries().find(matches); entry; entry = this.entries().find(matches)) {
      this.text = remove(this.text, entry.node)
      const property = this.list(entry.key)?.parent
      const bare = property && /^"\w+"\s*:\s*\[\s*\]$/.test(this.text.slice(property.offset, end(property)))
      if (tidy && bare) this.text = remove(this.text, property)
    }
  }

  /** Whether it holds just what we put into a new file. */
  get isBlank(): boolean {
    return this.text === this.#blank
  }

  get changed(): boolean {
    return this.text !== this.#original
  }

  /** All or nothing, through a link, and with the file's mode, since configs hold keys. */
  save(): void {
    this.#root()
    try {
      fs.mkdirSync(dirname(this.path), { recursive: true })
      if (this.exists) fs.accessSync(this.path, fs.constants.W_OK)
      writeAtomically.sync(this.path, this.text)
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException
      throw new UserError(`${this.path} cannot be written (${code}). Check its permissions.`)
    }
  }
}
