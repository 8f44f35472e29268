/** Whether a file that cannot be understood seems to call itself required. Generous, since the slip may be in that very line. */
export function isMarkedRequired(text: string): boolean {
  const header = likelyHeader(text)
  const marked = /^[^\p{L}\n]{0,8}(?:requ\w*\W{0,3}[:=：]|requirement )[^\p{L}]{0,20}(?:req|mand|true|yes)/imu
  return marked.test(header) && !/^transferred.?from/im.test(header)
}

/** What lies between the first two rules of dashes. If the header is unclosed or unopened, the first paragraph. */
export function likelyHeader(text: string): string {
  const unfenced = text.slice(0, 64 * 1024).replace(/^\s*```\w*\s*(?=---)/, "")
  const opening = unfenced.split("```", 1)[0] ?? ""
  const [before = "", inside = "", ...after] = opening.split(/^[ \t]*(?:[-+]{3,}|[–—]+)[ \t]*$/m)
  const paragraph = (part: string): string => part.trim().split("\n\n", 1)[0] ?? ""
  if (before.trim().split("\n").length > 20) return paragraph(before)
  const second = after.length > 2 && after[0]?.trim() === "" ? after[1] : ""
  return [paragraph(before), after.length > 0 ? inside : paragraph(inside), second].join("\n")
}
