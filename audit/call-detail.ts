// What the accounts need of a call beyond its receipt. An export has only the receipt, and so no file's name.
import type { Examined } from "../reconcile/examine.ts"
import { lateRules } from "../reconcile/items.ts"
import type { Receipt, RecordedBundle, RecordOf } from "../records/types.ts"
import { type Had, hadIn, hadOfRules } from "./had.ts"

export interface CallDetail {
  late: readonly { item: string; files: readonly string[] }[]
  checks: readonly Pick<RecordOf<"check">, "at" | "files" | "results">[]
  brought: readonly Pick<RecordOf<"due">, "items" | "how" | "files">[]
  hadOf(item: string): Had | "offered"
  trace?: RecordedBundle["trace"]
}

const unnamed = (files: number): string[] => Array<string>(files).fill("")

export function detailOfReceipt(receipt: Receipt): CallDetail {
  const { at, late = [], checks = [], brought = [] } = receipt
  return {
    late: late.map(({ item, files }) => ({ item, files: unnamed(files) })),
    checks: checks.map(({ files, ...result }) => ({ at, files: unnamed(files), results: [result] })),
    brought: brought.map(({ item, how }) => ({ items: [item], how, files: [] })),
    hadOf: (item) => hadIn(receipt).get(item) ?? "absent",
  }
}

export function detailOf(examined: Examined): CallDetail {
  const { receipt, call, due } = examined
  const late = due?.bundle ? lateRules(call, receipt, due.bundle.byPath) : detailOfReceipt(receipt).late
  return { late, checks: call.checks, brought: call.brought, hadOf: hadOfRules(examined), trace: due?.bundle?.trace }
}
