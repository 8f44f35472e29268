import type { Receipt, Verdict } from "../records/types.ts"

type Words = (...facts: string[]) => string

/** Every reason for a verdict. Receipts hold these codes, so none is ever renamed. No fact is a request's text. */
const REASONS = {
  delivered: { delivered: () => "It arrived unchanged, exactly once." },
  exempt: {
    nothing_due: () => "Nothing was due, and nothing was found.",
    router_unseen: () =>
      "Nothing is due in a router call. OpenCode made it outside any session, so its request was not seen.",
  },
  unsent: { unsent: () => "The connection failed or the call was aborted." },
  rejected: {
    rejected: (status) => `It was right as sent, but the provider answered ${status}, so no model read it.`,
    error_event: () => "It was right as sent, but the provider's answer held only an error, so no model read it.",
  },
  refused: { refused: (refusal) => `The call was stopped with ${refusal}.` },
  missing: { missing: () => "The rules' block is not in the request." },
  altered: { altered: (place) => `The copy in ${place} differs from what was due.` },
  duplicated: { duplicated: (count, ...places) => `There are ${count} copies: ${places.join(", ")}.` },
  misrouted: {
    not_due: (place) => `Nothing was due, but there is a copy in ${place}.`,
    other_session: () => "The request holds another session's block instead.",
    wrong_place: (place) => `It is in ${place}, which the model does not read as instructions.`,
    wrong_agent: (meant, actual) => `It was compiled for ${meant}, but the call is ${actual}.`,
    wrong_model: (meant, sent) => `It was meant for the model ${meant}, but the request names ${sent}.`,
    thread_leak: (place) => `Text of another thread, which was to be left out, is in ${place}.`,
  },
  assembled: {
    request_unseen: () => "It was right when OpenCode had put the call together, but the request itself was not seen.",
    fetch_wrapped: () => "Another plugin handles the request after Waybill has seen it, and could change it.",
  },
  truncated: {
    truncated: (count, least, itCut) =>
      `It was right as sent, but the provider counted ${count} tokens of a request that holds some ${least} or more. ${itCut} the request.`,
  },
  relocated: {
    out_of_system: (place) => `It arrived unchanged, but in ${place} and not in the system text.`,
    moved: (place) => `It arrived unchanged, but in ${place} and not after the message that it was to follow.`,
  },
  unproven: {
    unrecorded: () =>
      "OpenCode made this call, but Waybill has no record of it: the plugin was not loaded, or could not write.",
    no_hook: () => "The observer left no record of this call.",
    stray_request: () => "A request was sent that no hook had seen.",
    no_dispatch: () => "The injector left no record of this call, so what was due is not known.",
    dispatch_lost: () => "The record of what was due is lost or damaged.",
    dispatch_false: () => "The recorded block does not match its own digest.",
    dispatch_ambiguous: () => "Calls with different bundles overlapped, and cannot be told apart.",
    dispatch_for_other: (meant, actual) => `It was compiled for ${meant}, but the call is ${actual}.`,
    context_lost: () => "The recorded context is lost or damaged.",
    request_lost: () => "The recorded request is lost or damaged.",
    unknown_format: () => "The request is in a format that Waybill cannot read.",
    not_json: () => "The request's body is not the JSON that its format calls for.",
    repeated_key: () => "The request repeats a key, so providers may read it in different ways.",
    missing_link: () => "The request continues a response that was not recorded.",
    unknown_model: () => "The model's name on the wire could not be established.",
    moved_unseen: (place) => `It was moved to ${place}, and the request as it finally left was not seen.`,
    no_answer: () => "No answer is recorded: the call is still running, or the host was killed.",
    threads_unseen: () => "Other threads were left out, but the request was not seen.",
    samples_lost: () => "The record of what the other threads said is lost or damaged.",
    pruned: () => "The text of this call has been pruned.",
  },
} satisfies Record<Verdict, Record<string, Words>>

export type ReasonCode = { [Each in Verdict]: keyof (typeof REASONS)[Each] }[Verdict]

/** The fields of a receipt that say what became of a call. */
export function describeReason(code: ReasonCode, ...facts: string[]): Pick<Receipt, "verdict" | "code" | "reason"> {
  const [verdict, words] = Object.entries(REASONS).find(([, own]) => code in own) as [
    Verdict,
    Record<ReasonCode, Words>,
  ]
  return { verdict, code, reason: words[code](...facts) }
}
