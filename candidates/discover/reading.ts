import { Disk, isOlder } from "../../workspace/disk.ts"
import type { LoadedSettings } from "../../workspace/settings.ts"
import type { Item } from "../parse/item.ts"
import type { View } from "../types.ts"
import type { Groups, Inventory, Reach } from "./inventory.ts"

/** One check of all the files within a session's reach. Its quiet calls go by that, and check only the files in force. */
export class Reading {
  readonly groups: Groups
  readonly #inventory: Inventory
  readonly #loaded: LoadedSettings
  readonly #at = Date.now()
  #folders: number
  #inForce: { view: View; disk: Disk; isSettled: boolean } | undefined

  constructor(inventory: Inventory, loaded: LoadedSettings, reach: Reach & { folders: ReadonlySet<string> }) {
    this.#inventory = inventory
    this.#loaded = loaded
    this.#folders = reach.folders.size
    this.groups = inventory.groups(loaded, reach)
  }

  /** Whether nothing in force has changed, and no folder that was touched since has rules. `folders` only ever grows. */
  holds(loaded: LoadedSettings, folders: ReadonlySet<string>): boolean {
    if (loaded !== this.#loaded || !this.#inForce?.isSettled || this.#inForce.disk.changed()) return false
    const fresh = folders.size > this.#folders ? [...folders].slice(this.#folders) : []
    this.#folders = folders.size
    return !fresh.some((folder) => this.#inventory.hasRules(folder))
  }

  /** Takes note of a view's items in force. False if one of them may have changed since it was read. */
  vouchFor(view: View, items: readonly Item[]): boolean {
    if (this.#inForce?.view !== view) {
      const disk = new Disk()
      // A file that could not be read is tried again at once.
      const isSettled = ({ name, file, broken }: Item): boolean =>
        !broken && (view.gates.has(name) || isOlder(disk.stamp(file), this.#at))
      this.#inForce = { view, disk, isSettled: items.every(isSettled) }
    }
    return this.#inForce.isSettled
  }
}
