// What an audit says of a call, and what is kept of that when the text is pruned.
import * as z from "zod/mini"
import { anchor, checkResult, filter, foldCause, price, purpose, touch, unseenCause, usage } from "./schema.ts"

export const verdict = z.enum([
  "delivered",
  "exempt",
  "unsent",
  "rejected",
  "missing",
  "altered",
  "duplicated",
  "misrouted",
  "refused",
  "assembled",
  "truncated",
  "relocated",
  "unproven",
])

/** A receipt is made for sharing: it holds ids, item names, digests, counts, offsets and verdicts, and no text. */
export const receipt = z.object({
  /** The journal and record that the call began with. */
  id: z.string(),
  session: z.string(),
  parent: z.nullable(z.string()),
  /** The call's number in its session, from 1; null for a router call, and for a step that only the host knows of. */
  number: z.nullable(z.int()),
  at: z.number(),
  duration: z.nullable(z.number()),
  purpose: z.union([purpose, z.enum(["router", "unknown"])]),
  agent: z.string(),
  model: z.string(),
  verdict,
  /** Why, as a code that a program can rely on. Receipts kept in format 1 have none. */
  code: z.optional(z.string()),
  reason: z.string(),
  /** For a block that went with another model or agent: whom it was meant for, and who got it. */
  mismatch: z.optional(z.tuple([z.string(), z.string()])),
  broke: z.nullable(z.enum(["before the hook", "between hook and wire"])),
  /** Of the opening's render, as the reconciler hashed it. */
  digest: z.nullable(z.string()),
  /** The compiler's estimate for all the blocks that were due. */
  tokens: z.number(),
  items: z.array(z.string()),
  /** What each of them took of `tokens`. This and the next four came with format 4. */
  itemTokens: z.optional(z.array(z.number())),
  /** Those of them that went as a reference, and those whose file the agent then read. */
  references: z.optional(z.array(z.string())),
  opened: z.optional(z.array(z.string())),
  /** The path rules that are new in it, and how the session came upon their files. */
  brought: z.optional(z.array(z.object({ item: z.string(), how: touch }))),
  /** The path rules of the files that it changed. */
  wroteUnder: z.optional(z.array(z.string())),
  lost: z.array(z.string()),
  /** The bundle's own list of the items that are no rules. */
  additions: z.optional(z.array(z.string())),
  /** Those of `items` that went in a poorer form than their own, and those that were due and are not among them. */
  reduced: z.optional(z.array(z.string())),
  absent: z.optional(z.array(z.string())),
  /** How many files it changed, and for each rule that it lacked, how many of them that rule was due for. */
  wrote: z.optional(z.int()),
  late: z.optional(z.array(z.object({ item: z.string(), files: z.int(), required: z.boolean() }))),
  /** What the rules' checks made of its changes. Each result holds for so many files. */
  checks: z.optional(z.array(z.extend(checkResult, { files: z.int() }))),
  /** Why it may have changed other files too. `shared`: some changed while another session's tools ran, and neither is credited. */
  unseen: z.optional(z.array(z.enum([...unseenCause.options, "shared"]))),
  /** Only if there are any. `code` is its own fault's, "intact" beside another block's, or else the call's. `items` above holds theirs too. */
  supplements: z.optional(
    z.array(
      z.object({
        digest: z.string(),
        place: anchor.shape.place,
        tokens: z.number(),
        items: z.array(z.string()),
        code: z.string(),
      }),
    ),
  ),
  /** The provider's count shows that it cut the request, even if a worse fault gives the verdict. */
  cut: z.optional(z.literal(true)),
  /** Why this call has a new opening. */
  fold: z.optional(foldCause),
  /** The items for whose sake a write that this call asked for was held. */
  held: z.optional(z.array(z.string())),
  copies: z.array(
    z.object({
      place: z.string(),
      offset: z.int(),
      digest: z.string(),
      kind: z.enum(["exact", "damaged", "rival", "echo"]),
    }),
  ),
  /** Where in the block an altered copy first differs. */
  difference: z.nullable(z.int()),
  notes: z.array(z.string()),
  format: z.nullable(z.string()),
  status: z.nullable(z.int()),
  bytes: z.nullable(z.int()),
  /** As reported by the provider; `input` leaves out cached tokens, and `output` counts reasoning in. */
  usage: z.nullable(usage),
  /** In dollars, as the host reckons them. Absent where it has no price. */
  cost: z.optional(z.number()),
  price: z.optional(price),
  /** The session's text is gone, and this is the receipt made before it went. */
  pruned: z.boolean(),
  /** The contract that bound the call's session, if one did. */
  contract: z.optional(z.string()),
  /**
   * Only under threads. `proven`: the request was searched for the absent turns, and held none. `saved`, `missed` and
   * `sent` estimate the tokens not sent, less the ledgers; those that a switch kept a cache from serving; and the request's.
   */
  threads: z.optional(
    z.object({ ...filter, proven: z.boolean(), saved: z.number(), missed: z.number(), sent: z.optional(z.number()) }),
  ),
})

/** What is kept in place of a session's text. */
export const keptReceipts = z.object({
  format: z.int(),
  at: z.number(),
  cause: z.enum(["deleted", "cap", "pruned"]),
  receipts: z.array(receipt),
  gaps: z.array(z.string()),
})
