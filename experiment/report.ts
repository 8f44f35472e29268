import type { Violation } from "../compiler/types.ts"
import type { Check } from "../qualification/checks.ts"
import type { Host } from "../qualification/hosts/index.ts"
import { listFew } from "../workspace/lists.ts"
import { modelWithoutFolders } from "../workspace/text.ts"
import { type CheckScore, describePower, reportChecks } from "./check-report.ts"
import type { ExperimentPlan } from "./plan/plan.ts"
import type { Observed, Run } from "./run/run.ts"
import { CONTROL, nameOfCheck, SCRIPTED } from "./schema.ts"
import { type Difference, mean, pairedDifference } from "./statistics.ts"

export interface ArmReport {
  name: string
  /** How many tasks have a legal bundle, and what the checker holds against the others. */
  legality: { legal: number; tasks: number; violations: (Violation & { task: string })[] }
  runs: number
  valid: number
  /** Valid runs that a cap ended. */
  stopped: number
  /** Means over the valid runs. Null where there is nothing to measure. */
  leakage: number | null
  recall: number | null
  tokens: number | null
  score: number | null
  leaked: string[]
  missed: string[]
  /** The share of runs that acted otherwise than the baseline's, and how far that exceeds the control's share. */
  behaviour: { changed: number; difference: Difference | null } | null
  /** How far its score lies from the baseline's. */
  difference: Difference | null
  checks: CheckScore[]
}

export interface ExperimentReport {
  /** Always first, so that nobody takes a script for a model. */
  about: string
  /** Whether the measurement is sound, whatever it found. */
  verdict: "pass" | "fail" | "unproven"
  suite: string
  model: string
  host: Pick<Host, "line" | "version">
  seed: number
  baseline: string
  planned: number
  resumed: number
  /** What so many runs can find. */
  power: string
  qualification: Check[]
  arms: ArmReport[]
  findings: string[]
  notes: string[]
  /** By task, in the order of a run's `checks`. */
  checkNames: Record<string, string[]>
  runs: Run[]
}

export interface Results {
  host: Host
  qualification: Check[]
  runs: readonly Run[]
  resumed: number
}

export function toReport(
  plan: ExperimentPlan,
  { host, qualification, resumed, runs: made }: Results,
): ExperimentReport {
  const { suite, notes } = plan
  const planned = plan.runs.length
  const runs = withDeadInstrument(made)
  const baseline = plan.arms[0] ?? ""
  const arms = plan.arms.map((name) => summarise(name, baseline, plan, runs))
  const valid = runs.filter(({ observed }) => observed).length
  const isSound = valid === planned && !decides(arms.at(-1)?.difference)
  return {
    about:
      suite.model === SCRIPTED
        ? "Scripted provider: this report tests the apparatus, not a model."
        : `Model ${modelWithoutFolders(suite.model)}: this report holds for these tasks and this model.`,
    verdict: valid === 0 ? "fail" : isSound ? "pass" : "unproven",
    suite: suite.name,
    model: suite.model,
    host: { line: host.line, version: host.version },
    seed: suite.seed,
    baseline,
    planned,
    resumed,
    power: describePower(suite),
    qualification,
    arms,
    findings: findings(arms, qualification, { valid, made: runs.length, planned }),
    notes: [...notes, ...idleMasks(plan, runs)],
    checkNames: Object.fromEntries(suite.tasks.map(({ name, checks }) => [name, checks.map(nameOfCheck)])),
    runs,
  }
}

/** If some runs are invalid and none got a block, delivery itself may be broken, so the others do not count either. */
function withDeadInstrument(runs: readonly Run[]): Run[] {
  const isDead = runs.some(({ invalid }) => invalid) && !runs.some(({ observed }) => observed?.delivered)
  const invalid = "No run was proven to get a block, so finding none here shows nothing."
  return runs.map((run) => (isDead && !run.invalid ? { ...run, invalid, observed: null } : run))
}

/** A rule that no run was sent has not been tried, whatever the scores say. */
function idleMasks({ cells }: ExperimentPlan, runs: readonly Run[]): string[] {
  const sent = new Set(runs.flatMap(({ observed }) => observed?.items ?? []))
  const masked = cells.flatMap(({ masked, checkout }) => masked.names.filter((name) => !checkout.files.has(name)))
  const idle = runs.some(({ observed }) => observed) ? [...new Set(masked)].filter((name) => !sent.has(name)) : []
  return idle.length > 0
    ? [`No run was sent ${listFew(idle, 5)}, so leaving it out changed nothing. Give a task that makes it fall due.`]
    : []
}

function summarise(name: string, baseline: string, plan: ExperimentPlan, runs: readonly Run[]): ArmReport {
  const byPair = (arm: string): Map<string, Observed> =>
    new Map(
      runs.flatMap((run) => (run.arm === arm && run.observed ? [[`${run.repeat} ${run.task}`, run.observed]] : [])),
    )
  const [own, base, control] = [byPair(name), byPair(baseline), byPair(CONTROL)]
  const observed = [...own.values()]
  const average = (key: "leakage" | "recall" | "tokens" | "score"): number | null =>
    mean(observed.flatMap((each) => each[key] ?? []))
  const pairs = [...(name === baseline ? [] : own)].flatMap(([key, run]) => {
    const [first, twin] = [base.get(key), control.get(key)]
    return first
      ? [{ gain: run.score - first.score, changed: differs(run, first), noise: twin && differs(twin, first) }]
      : []
  })
  const changed = mean(pairs.map((pair) => pair.changed))
  const beyondNoise = pairs.flatMap(({ changed, noise }) => (noise === undefined ? [] : changed - noise))
  const cells = plan.cells.filter(({ arm }) => arm === name)
  const tokens = average("tokens")
  return {
    name,
    legality: {
      legal: cells.filter(({ violations }) => violations.length === 0).length,
      tasks: cells.length,
      violations: cells.flatMap(({ task, violations }) => violations.map((each) => ({ task: task.name, ...each }))),
    },
    runs: runs.filter(({ arm }) => arm === name).length,
    valid: own.size,
    stopped: observed.filter(({ stopped }) => stopped).length,
    leakage: average("leakage"),
    recall: average("recall"),
    tokens: tokens && Math.round(tokens),
    score: average("score"),
    leaked: [...new Set(observed.flatMap(({ leaked }) => leaked))].sort(),
    missed: [...new Set(observed.flatMap(({ missed }) => missed))].sort(),
    behaviour:
      changed === null ? null : { changed, difference: name === CONTROL ? null : pairedDifference(beyondNoise) },
    difference: pairedDifference(pairs.map(({ gain }) => gain)),
    checks: reportChecks(plan.suite, name, baseline, runs),
  }
}

/** 1 if the two runs differ in which tools they used on which files, in what they changed or in any check. */
function differs(a: Observed, b: Observed): number {
  const behaviourOf = ({ actions, changed, digest, checks }: Observed): string =>
    JSON.stringify([[...new Set(actions)].sort(), changed, digest, checks])
  return Number(behaviourOf(a) !== behaviourOf(b))
}

const decides = (difference: Difference | null | undefined): boolean =>
  !!difference && difference.finding !== "undecided"

function findings(
  arms: readonly ArmReport[],
  qualification: readonly Check[],
  { valid, made, planned }: Record<"valid" | "made" | "planned", number>,
): string[] {
  const broken = qualification.find(({ verdict }) => verdict === "fail")
  if (broken) return [`No run was made, since the instrument failed its qualification at "${broken.name}".`]
  const shortfall =
    made < planned ? [`It stopped after ${made} of ${planned} runs, since several in a row were invalid.`] : []
  if (valid === 0) return ["Every run is invalid, so nothing was scored.", ...shortfall]

  const baseline = arms[0]?.name
  const control = arms.at(-1)?.difference
  const rivals = arms.slice(1, -1)
  const names = (chosen: (arm: ArmReport) => boolean): string =>
    rivals.flatMap((arm) => (chosen(arm) ? arm.name : [])).join(", ")
  const scored = (finding: Difference["finding"]): string =>
    names(({ difference }) => (difference?.finding ?? "undecided") === finding)
  const changed = names(({ behaviour }) => behaviour?.difference?.finding === "higher")
  const byCheck = rivals.flatMap(({ name, checks }) =>
    checks.flatMap(({ name: check, finding, passed, runs }, at) => {
      if (finding !== "higher" && finding !== "lower") return []
      const base = arms[0]?.checks[at]
      const counts = `${passed} of ${runs}, against ${base?.passed} of ${base?.runs} for ${baseline}`
      return `${name} passed "${check}" ${finding === "higher" ? "more" : "less"} often: ${counts}.`
    }),
  )
  const never = (arms[0]?.checks ?? []).flatMap(({ name }, at) =>
    arms.some(({ checks }) => checks[at]?.passed) ? [] : `"${name}"`,
  )
  const isScored = never.length < (arms[0]?.checks.length ?? 0)
  const sentences: [about: unknown, sentence: string][] = [
    [
      never.length > 0,
      `No run of any arm passed ${listFew(never, 5)}. The check may be at fault: open a run on the page, or see its output under runs/.`,
    ],
    [scored("higher"), `Scored higher than ${baseline}: ${scored("higher")}.`],
    [scored("lower"), `Scored lower than ${baseline}: ${scored("lower")}.`],
    [
      isScored && scored("undecided"),
      `The data decide nothing about the score of ${scored("undecided")} against ${baseline}. ` +
        "That does not show that there is no effect: more repeats narrow the intervals.",
    ],
    [changed, `Changed behaviour more often than the control: ${changed}.`],
    [
      control?.finding === "undecided",
      `The control, an identical twin of ${baseline}, is undecided: chance alone may move a score by ${control?.low.toFixed(2)} to ${control?.high.toFixed(2)}.`,
    ],
    [
      decides(control),
      `The control differs from ${baseline}, although the two are identical. Trust no difference here.`,
    ],
    [!control, "The control has no valid pair, so nothing shows how much identical arms differ."],
    [
      valid < made,
      `${made - valid} of ${made} runs are invalid, and were left out. If arms lose unequally, that can bias the rest. The same command makes only these again.`,
    ],
  ]
  return [...byCheck, ...sentences.filter(([about]) => about).map(([, sentence]) => sentence), ...shortfall]
}
