import stringWidth from "string-width"

export const EXIT = { pass: 0, fail: 1, usage: 2, unproven: 3 } as const

/** JSON leaves some characters bare that a terminal would obey, or that a reader of lines would break at. */
export function toJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(
    /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  )
}

export function printJson(value: unknown): void {
  console.log(toJson(value, 2))
}

export function count(n: number, noun: string): string {
  return `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`
}

/** Aligned columns. Cells may be coloured, so pass users' text through `plain` first. */
export function table(rows: readonly (readonly (string | number)[])[]): string {
  const cells = rows.map((row) => row.map((cell) => (typeof cell === "number" ? cell.toLocaleString("en") : cell)))
  // Measuring is slow, and plain ASCII needs none.
  const width = (cell: string): number => (/^[ -~]*$/.test(cell) ? cell.length : stringWidth(cell))
  const widths = (cells[0] ?? []).map((_, at) => cells.reduce((most, row) => Math.max(most, width(row[at] ?? "")), 0))
  const numeric = widths.map((_, at) => rows.some((row) => typeof row[at] === "number"))
  const pad = (cell: string, at: number): string => {
    const space = " ".repeat((widths[at] ?? 0) - width(cell))
    return numeric[at] ? space + cell : cell + space
  }
  return cells.map((row) => row.map(pad).join("  ").trimEnd()).join("\n")
}
