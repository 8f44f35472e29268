import type { Receipt } from "../records/types.ts"
import type { ReasonCode } from "./reasons.ts"

const FIND_PLUGIN = "Turn your other plugins off one by one, and run `waybill qualify --project` after each."
const CHECK_LOADED =
  "Run `waybill qualify --project` to see whether Waybill loads, and read waybill.log in its state folder."
const CHECK_DISK = "Check that Waybill's state folder is writable and not full. Later calls can be proven."
const ASK_PROVIDER =
  "OpenCode shows the provider's own message. The usual causes are the key, the quota and the model's name."
const NOT_PROVABLE = "This route cannot be proven. Use another provider, or report it with `waybill show --raw`."

const ADVICE: Partial<Record<ReasonCode, string>> = {
  refused: "Run `waybill preview --session` to see what to mend.",
  rejected: ASK_PROVIDER,
  error_event: ASK_PROVIDER,
  truncated:
    "Give the model a larger window, with OLLAMA_CONTEXT_LENGTH for Ollama, and tell OpenCode its size as the model's `limit.context`.",
  out_of_system:
    "A login plugin usually does this. If you trust it, use `--accept relocated`, or put it under `accept` in your settings.",
  moved:
    "Another plugin reorders the messages. If you trust it, use `--accept relocated`, or put it under `accept` in your settings.",
  fetch_wrapped:
    "List Waybill first among your plugins, as `waybill init` does. If that does not help, `--accept assembled` trusts the other.",
  request_unseen: "This provider sends where Waybill cannot look. `--accept assembled` trusts it.",
  unrecorded: CHECK_LOADED,
  no_hook: CHECK_LOADED,
  no_dispatch: CHECK_LOADED,
  stray_request: `Another plugin sent it. ${FIND_PLUGIN}`,
  dispatch_lost: CHECK_DISK,
  context_lost: CHECK_DISK,
  request_lost: CHECK_DISK,
  samples_lost: CHECK_DISK,
  missing_link: CHECK_DISK,
  unknown_format: NOT_PROVABLE,
  not_json: NOT_PROVABLE,
  repeated_key: NOT_PROVABLE,
  unknown_model: NOT_PROVABLE,
  moved_unseen: "List Waybill first among your plugins, as `waybill init` does.",
  threads_unseen: NOT_PROVABLE,
  no_answer: "Audit again once the turn has ended.",
  pruned: "Only calls whose text is kept can be searched.",
  thread_leak: `Another plugin puts that text back. ${FIND_PLUGIN}`,
}

const CULPRITS: Record<NonNullable<Receipt["broke"]>, string> = {
  "before the hook": "Another plugin changed it while OpenCode was putting the call together.",
  "between hook and wire":
    "It was right when OpenCode had put the call together, and changed as it was sent. A login or proxy plugin usually does this.",
}

/** Who is likely to have caused a fault, and what to do next. */
export function adviceFor({ code, broke }: Pick<Receipt, "code" | "broke">): string | undefined {
  const withoutCulprit = code === "duplicated" || code === "not_due" ? FIND_PLUGIN : undefined
  return ADVICE[code as ReasonCode] ?? (broke ? `${CULPRITS[broke]} ${FIND_PLUGIN}` : withoutCulprit)
}
