import QuickLRU from "quick-lru"

/** Gives the value for a key, making it if need be. The `max` keys used last are remembered, and at most as many more. */
export function memoByKey<Value extends object | number>(max: number): (key: string, make: () => Value) => Value {
  const made = new QuickLRU<string, Value>({ maxSize: max })
  return (key, make) => {
    const known = made.get(key)
    if (known !== undefined) return known
    const value = make()
    made.set(key, value)
    return value
  }
}

/** Makes one value for each object, and lets it go with the object. */
export function memoByObject<K extends object, V>(make: (key: K) => V): (key: K) => V {
  const made = new WeakMap<K, V>()
  return (key) => {
    if (!made.has(key)) made.set(key, make(key))
    return made.get(key) as V
  }
}

let serial = 0

/** A number for an object's identity, for use in keys. */
export const idOf = memoByObject((_: object): number => serial++)
