import * as z from "zod/mini"

function described<T extends z.ZodMiniType>(schema: T, description: string): T {
  z.globalRegistry.add(schema, { description })
  return schema
}

const FOLDER = "an absolute path, or one that starts with ~/"
const folder = z.string(FOLDER).check(z.regex(/^(?:~?[/\\]|[a-zA-Z]:[/\\])/, FOLDER))
const WHOLE = "a whole number above zero"
const whole = (): z.ZodMiniNumberFormat => z.int(WHOLE).check(z.positive(WHOLE))
const MEGABYTES = "a whole number of megabytes"
const NAMES = 'a list of names, such as ["ana", "ops"]'
const NAME = "a name of at least two letters, digits, dots or dashes"
const MODEL = '"provider/id"'

export const layerSchema = z.strictObject(
  {
    name: described(z.string(NAME).check(z.regex(/^\w[\w.-]+$/, NAME)), "Its rules are named NAME:PATH."),
    kind: z.enum(["organisation", "organization", "team", "personal"], '"organisation", "team" or "personal"'),
    path: described(folder.clone(), "The folder that holds the rules."),
    projects: described(
      z.union([z.literal("all"), z.array(folder)], `"all", or a list in which each is ${FOLDER}`),
      "The projects that receive it.",
    ),
  },
  "an object with name, kind, path and projects",
)

const AGENTS = 'a list of agents, such as ["general"]'
const SOURCE = "a folder inside the worktree, from its root"
const PRIORITY = "a whole number from 0 to 100"

const sourcePath = z.string(SOURCE).check(z.regex(/^(?![/\\~]|\w:|(?:.*[/\\])?\.\.(?:[/\\]|$)|[./\\]*$)/, SOURCE))
const isOptional = described(z.boolean("true or false"), "Whether calls go on while it is missing.")
const source = z.union(
  [sourcePath, z.strictObject({ path: sourcePath, optional: z.optional(isOptional) })],
  `${SOURCE}, or { "path": FOLDER, "optional": true }`,
)

const patterns = z.optional(z.union([z.string(), z.array(z.string())], "a regular expression, or a list of them"))

const GLOBS = "a glob, or a list of them"
const glob = z.string(GLOBS).check(z.regex(/\S/, GLOBS))

const ranking = {
  priority: z.optional(z.int(PRIORITY).check(z.gte(0, PRIORITY), z.lte(100, PRIORITY))),
  enabled: z.optional(z.boolean("true or false")),
}

const override = z.strictObject(
  {
    requirement: z.optional(
      z.enum(
        ["mandatory", "required", "preferred", "discretionary"],
        '"mandatory", "required", "preferred" or "discretionary"',
      ),
    ),
    ...ranking,
    paths: z.optional(z.union([glob, z.array(glob).check(z.minLength(1, GLOBS))], GLOBS)),
    on_request: z.optional(z.boolean("true or false")),
    forbid: patterns,
    must_match: patterns,
    forbid_command: patterns,
  },
  "an object with requirement, priority, enabled, paths, on_request or checks",
)

const shared = {
  $schema: z.optional(z.string("a URL")),
  budget: z.optional(described(whole(), "Tokens for all the blocks of one call.")),
  audience: z.optional(described(z.array(z.string(NAMES), NAMES), "Everyone who may see a session.")),
}

/** `.waybill/config.json`. */
export const projectSettingsSchema = z.strictObject({
  ...shared,
  rules: z.optional(
    described(
      z.record(z.string(), override, 'an object, such as { ".cursor/rules/a.mdc": { "requirement": "required" } }'),
      "Pins, ranks, narrows, checks or turns off the rule files that a glob matches.",
    ),
  ),
  require_contract: z.optional(
    described(z.array(z.string(AGENTS), AGENTS), 'The sub-agents that run only under a contract. "*" is all of them.'),
  ),
  sources: z.optional(
    described(z.array(source, "a list of folders"), "More rule folders, such as an npm package or a submodule."),
  ),
})

/** `$XDG_CONFIG_HOME/waybill/config.json`. */
export const userSettingsSchema = z.strictObject({
  ...shared,
  rules: z.optional(
    described(
      z.record(
        z.string(),
        z.strictObject(ranking, "an object with priority or enabled"),
        'an object, such as { ".kiro/steering/**": { "enabled": false } }',
      ),
      "Ranks or turns off, for you alone, the optional rules that a glob matches.",
    ),
  ),
  layers: z.optional(described(z.array(layerSchema, "a list of layers"), "Read-only folders of rules.")),
  home_rules: z.optional(
    described(
      z.boolean("true or false"),
      "Whether the rule folders that other tools keep in your home folder are read.",
    ),
  ),
  late_rules: z.optional(
    described(z.enum(["append", "fold"], '"append" or "fold"'), "How a rule is sent that falls due during a session."),
  ),
  hold: z.optional(
    described(
      z.enum(["all", "required", "off"], '"all", "required" or "off"'),
      "The rules for which a write waits until the model has them.",
    ),
  ),
  accept: z.optional(
    described(
      z.array(z.enum(["assembled", "relocated"], '"assembled" or "relocated"'), "a list of verdicts"),
      "Verdicts that always count as a pass.",
    ),
  ),
  notes: z.optional(described(z.boolean("true or false"), "Whether every session is offered `waybill_note`.")),
  threads: z.optional(
    described(z.enum(["off", "manual", "auto"], '"off", "manual" or "auto"'), "How history is parted into threads."),
  ),
  router_model: z.optional(
    described(z.string(MODEL).check(z.regex(/^[^/\s]+\/\S+$/, MODEL)), "The model that assigns turns to threads."),
  ),
  retention_mb: z.optional(
    described(
      z.int(MEGABYTES).check(z.nonnegative(MEGABYTES)),
      "The cap on the state folder, in megabytes. 0 keeps receipts only.",
    ),
  ),
  export: z.optional(
    z.strictObject(
      { otlp: z.optional(described(z.url({ protocol: /^https?$/, error: "an HTTP URL" }), "Where receipts go.")) },
      'an object, such as { "otlp": URL }',
    ),
  ),
})

export type WrittenSettings = Omit<z.infer<typeof userSettingsSchema>, "rules"> & z.infer<typeof projectSettingsSchema>
