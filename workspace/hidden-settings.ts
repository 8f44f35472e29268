/** The settings that do harm if a broken file hides them, each with how it may be spelt there. */
const SPELLINGS = {
  audience: /^/,
  budget: /budget|"bu/i,
  layers: /\b(?:l[aey]{1,3}e?rs?|path)\b/i,
  home_rules: /home/i,
  rules: /requ|mandatory|\bso?u?rces?\b/i,
  require_contract: /contr/i,
  retention_mb: /\b(?:ret|keep)|mb\b/i,
}

export type HiddenSetting = keyof typeof SPELLINGS

/** Those that a broken text may have set. All of them, if it cannot be read at all. */
export function findHidden(text: string | undefined): HiddenSetting[] {
  return (Object.keys(SPELLINGS) as HiddenSetting[]).filter((key) => text === undefined || SPELLINGS[key].test(text))
}
