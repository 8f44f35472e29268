// A large pool of small objects outgrows the processor's cache and keeps the collector busy, so that time grows
// faster than the pool. Flat arrays of numbers do neither.

/** A number for each index. */
export class Column {
  private readonly values: Int32Array | Float64Array

  constructor(values: Int32Array | Float64Array) {
    this.values = values
  }

  get(index: number): number {
    return this.values[index] as number
  }

  set(index: number, value: number): void {
    this.values[index] = value
  }

  add(index: number, amount: number): void {
    this.values[index] = this.get(index) + amount
  }
}

export function integers(length: number, initial = 0): Column {
  return new Column(new Int32Array(length).fill(initial))
}

export function reals(length: number): Column {
  return new Column(new Float64Array(length))
}

/** A list of numbers for each index, whose length never changes. */
export class Lists {
  private readonly starts: Column
  private readonly items: Column

  /** `pairs` holds an index, an item of its list, the next index, and so on. */
  constructor(length: number, pairs: readonly number[]) {
    this.starts = integers(length + 1)
    this.items = integers(pairs.length / 2)
    if (pairs.length === 0) return
    for (let at = 0; at < pairs.length; at += 2) this.starts.add(pairs[at] as number, 1)
    for (let index = 1; index <= length; index++) this.starts.add(index, this.starts.get(index - 1))
    for (let at = pairs.length - 2; at >= 0; at -= 2) {
      const index = pairs[at] as number
      this.starts.add(index, -1)
      this.items.set(this.starts.get(index), pairs[at + 1] as number)
    }
  }

  size(index: number): number {
    return this.starts.get(index + 1) - this.starts.get(index)
  }

  item(index: number, place: number): number {
    return this.items.get(this.starts.get(index) + place)
  }

  /** A copy of the list. */
  get(index: number): number[] {
    const list = new Array<number>(this.size(index))
    for (let place = 0; place < list.length; place++) list[place] = this.item(index, place)
    return list
  }

  sort(index: number, compare: (a: number, b: number) => number): void {
    if (this.size(index) < 2) return
    let at = this.starts.get(index)
    for (const item of this.get(index).sort(compare)) this.items.set(at++, item)
  }
}
