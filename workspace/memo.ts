import { LRUCache } from "lru-cache"

/** Gives the value for a key, making it if need be. Only the `max` keys used last are remembered. */
export function memoByKey<Value extends object>(max: number): (key: string, make: () => Value) => Value {
  const made = new LRUCache<string, Value, () => Value>({
    maxSize: max,
    sizeCalculation: () => 1,
    memoMethod: (_, __, { context }) => context(),
  })
  return (key, make) => made.memo(key, { context: make })
}

/** Makes one value for each object, and lets it go with the object. */
export function once<K extends object, V>(make: (key: K) => V): (key: K) => V {
  const made = new WeakMap<K, V>()
  return (key) => {
    if (!made.has(key)) made.set(key, make(key))
    return made.get(key) as V
  }
}

let serial = 0

/** A number for an object's identity, for use in keys. */
export const idOf = once((_: object): number => serial++)
