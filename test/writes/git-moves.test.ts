import { expect, test } from "vitest"
import { agentIn, pause } from "./support.ts"

/** `other` changes the first line of a.sql, adds new.sql and deletes b.sql. `main` has a commit of its own. */
const BRANCHES = `git checkout -qb other && sed -i 1s/a/o/ db/a.sql && echo n > db/new.sql && git rm -q db/b.sql &&
  git add -A && git commit -qm other && git checkout -q main && echo m > db/main.sql && git add -A && git commit -qm main`
const DIRTY = `${BRANCHES} && sed -i '$s/a/person/' db/a.sql && echo p > db/person.sql`
const CONFLICTING = `${BRANCHES} && sed -i 1s/a/m/ db/a.sql && git commit -qam again`
const CONFLICT = `${CONFLICTING} && { git merge other || true; }`
const STASHED = `${DIRTY} && git stash -qu`
const CRLF = `sed -i 's/$/\\r/' db/*.sql && git commit -qam crlf && ${STASHED}`

test.each([
  ["git checkout -q other", BRANCHES],
  ["git checkout -q other -- db", BRANCHES],
  ["git restore --source=other --staged --worktree db/a.sql", BRANCHES],
  ["git merge -q --no-edit other", BRANCHES],
  ["git merge --no-commit other", BRANCHES],
  ["git merge --squash other && git commit -qm squashed", BRANCHES],
  ["git pull -q --rebase . other", BRANCHES],
  ["git rebase -q other", BRANCHES],
  ["git cherry-pick other", BRANCHES],
  ["git revert -n HEAD", BRANCHES],
  ["git reset -q --hard other", DIRTY],
  ["git reset -q other", DIRTY],
  ["git checkout -q -- db/a.sql", DIRTY],
  ["git checkout -q -- db/a.sql", `${DIRTY} && git add -A && echo more >> db/a.sql`],
  ["git stash -qu", DIRTY],
  ["git stash -q && git stash pop", DIRTY],
  ["git stash -q && git merge -q --no-edit other && git stash pop", DIRTY],
  ["git pull -q --rebase --autostash . other", DIRTY],
  ["git add -A && git commit -qm theirs", DIRTY],
  ["git commit -qam theirs && git rebase -q other", DIRTY],
  ["git stash pop", STASHED],
  ["git stash apply", STASHED],
  ["git stash pop", CRLF],
  ["git merge other", CONFLICTING],
  ["git rebase other", CONFLICTING],
  ["git merge --abort", CONFLICT],
  ["git checkout --theirs db/a.sql", CONFLICT],
  ["git worktree add -q ../linked other && ls ../linked", BRANCHES],
])("`%s` writes nothing (%#)", async (command, setup) => {
  const agent = await agentIn({ setup, hold: "off" })
  const state = () => agent.shell("git status -sb; git worktree list; stat -c %z db/*").toString()
  const before = state()
  await pause()
  await agent.run(command)
  expect([agent.written(), agent.unseen(), state() === before]).toEqual([[], [], false])
})

test.each([
  ["echo x >> db/b.sql && git commit -qam x", ["db/b.sql"], DIRTY],
  ["echo x > db/c.sql && git add -A && git commit -qm x && git push -q . main:pushed", ["db/c.sql"], DIRTY],
  ["echo x > db/c.sql && git add -A && git commit -qm x && git rebase -q other", ["db/c.sql"], BRANCHES],
  [
    "git checkout -q other && echo x >> db/new.sql && git commit -qam x && git checkout -q main",
    ["db/new.sql"],
    BRANCHES,
  ],
  ["git checkout -q other && echo x >> db/a.sql", ["db/a.sql"], BRANCHES],
  ["cp db/a.sql db/c.sql && git add -A", ["db/c.sql"], BRANCHES],
  ["git mv db/a.sql db/c.sql && git commit -qm x", ["db/a.sql", "db/c.sql"], BRANCHES],
  ["rm db/person.sql && git add -A", ["db/person.sql"], DIRTY],
  ["git diff main other -- db/a.sql | git apply", ["db/a.sql"], BRANCHES],
  ["echo x >> db/b.sql && git stash -q", ["db/b.sql"], DIRTY],
  ["echo x >> db/b.sql && git stash -q && git stash pop", ["db/b.sql"], DIRTY],
  ["echo x > db/a.sql && git commit -qam merged", ["db/a.sql"], CONFLICT],
  [
    "echo x > db/a.sql && git add -A && GIT_EDITOR=true git rebase --continue",
    ["db/a.sql"],
    `${CONFLICTING} && { git rebase other || true; }`,
  ],
  ["echo x > db/out.log && echo y >> db/a.sql && git add -A", ["db/a.sql", "db/out.log"], BRANCHES],
  ["git worktree add -q ../linked other && cd ../linked && echo x >> db/new.sql", ["db/new.sql"], BRANCHES],
])("`%s` writes %j", async (command, files, setup) => {
  const agent = await agentIn({ setup, hold: "off" })
  await agent.run(command)
  expect([agent.written(), agent.unseen()]).toEqual([files, []])
})
