package cassette

import (
	"fmt"
	"strings"
	"testing"

	"github.com/modelhook/modelhook/internal/conv"
)

func TestMasksSpareThePrompt(t *testing.T) {
	for was, is := range map[string]string{
		"on 2026-01-02T03:04:05Z":                                        "on 2027-11-12T13:14:15.5+02:00",
		"Fri Dec 25 08:15:33 +14 2026":                                   "Thu Jan  4 18:15:33 -12 2027",
		"Fri Dec 25 08:15:33 UTC 2026":                                   "Thu Jan  4 18:15:33 CEST 2027",
		"Friday, December 25, 2026":                                      "Monday, May 3, 2027",
		`{"out":"a\nFri Dec 25 2026"}`:                                   `{"out":"a\nMon Dec 28 2026"}`,
		"<duration_ms>163</duration_ms>":                                 "<duration_ms>9</duration_ms>",
		"Thu Dec 31 2026 23:59:59 GMT+0000 (Coordinated Universal Time)": "Fri Jan 01 2027 05:44:59 GMT+0545 (Nepal Time)",
		"Wednesday, September 30, 2026":                                  "Thursday, October 1, 2026",
		"abcdefa Start":                                                  "1234567 Start",
		"total 8\n-rw-r--r--@ 1 one  staff  13 Dec 25  2025 a":           "total 4\n-rw-rw-r-- 1 two docker 13 Jan  2 10:42 a",
		"ok in 0.31s":                                                    "ok in 12ms",
		"PID: 12":                                                        "PID: 3456",
		"/tmp/tmp.aBc/f":                                                 "/var/folders/ab/cd/T/x123/f",
		"/Users/one/.rc":                                                 "/home/two/.rc",
		"[main 1a2b3c4] Fix":                                             "[master 7654321] Fix",
		"id 01a2ac45-ae58-7182-a8fd-5b127375673f":                        "id 11a2ac45-ae58-7182-a8fd-5b127375673e",
	} {
		o := Options{Replay: recorded(t, result(was), ask(was))}
		if err := replay(o, result(is)); err != nil {
			t.Error(err)
		}
		if replay(o, ask(is)) == nil {
			t.Errorf("the prompt %q matched %q", is, was)
		}
	}
}

func TestListingsMatchInAnyOrder(t *testing.T) {
	listing := func(entry string, names ...string) *conv.Call {
		var text string
		for _, name := range names {
			text += strings.ReplaceAll(entry, "NAME", name)
		}
		c := ask("<system-reminder>" + text + "\n</system-reminder>go")
		c.Agent, c.Parts[0].Text = "gemini-cli", "Skills:"+text
		c.Tools[0].Description = "Activates one (Available: '" + strings.Join(names, "', '") + "')." + text
		c.Tools[0].Parameters = []byte(`{"properties": {"name": {"enum": ["` + strings.Join(names, `", "`) + `"]}}}`)
		return c
	}
	for _, entry := range []string{"\n<skill>\n<name>NAME</name>\n</skill>", "\n<subagent>NAME</subagent>", "\n- NAME: Does NAME.", "\n- NAME -> Does it."} {
		o := Options{Replay: recorded(t, listing(entry, "lint", "deploy", "review"))}
		if err := replay(o, listing(entry, "review", "lint", "deploy")); err != nil {
			t.Error(err)
		}
		if replay(o, listing(entry, "lint", "deploy", "other")) == nil {
			t.Errorf("another entry matched in %q", entry)
		}
	}
	if replay(Options{Replay: recorded(t, result("\n- a: 1\n- b: 2"))}, result("\n- b: 2\n- a: 1")) == nil {
		t.Error("a tool's output matched in another order")
	}
}

func TestWhatAgentsChangeByThemselves(t *testing.T) {
	const (
		listing = "- **Directory Structure:**\n\nShowing up to 200 items.\n\n/srv/app/\n"
		omitted = "Showing first 8,000 and last 32,000 characters. See a file\nhead\n\n... [%s characters omitted] ...\n\n"
		grep    = "Searches for a regular expression pattern within file contents. "
	)
	for name, c := range map[string]struct {
		agent   string
		kind    conv.Kind
		was, is string
	}{
		"midnight":              {"claude-code", conv.System, "", "The date has changed. Today's date is now 2027-01-01. Go on."},
		"midnight, tagged":      {"claude-code", conv.Result, "ok", "ok\n\n<system-reminder>\nThe date has changed. Go on.\n</system-reminder>"},
		"a nudge":               {"claude-code", conv.System, "The user hasn't heard from you in a while. Speak.", ""},
		"the month":             {"claude-code", toolKind, "The current month is December 2026.", "The current month is January 2027."},
		"a worktree":            {"claude-code", conv.System, "a\n - b", "a\n - This is a git worktree — stay.\n - The git stash stack is shared too.\n - b"},
		"a new context":         {"codex", conv.User, "", "<environment_context>\n<current_date>2027-01-01</current_date>\n</environment_context>"},
		"live commands":         {"codex", conv.System, "<command_sessions>running 53675</command_sessions>", ""},
		"writable roots":        {"codex", conv.System, "The writable roots are `/srv/app`, `/tmp`, `/var/t`.", "The writable roots are `/tmp`, `/srv/app`."},
		"a log in JSON":         {"codex", conv.Result, `{"output":"1a2b3c4 Fix\n"}`, `{"output":"7654321 Fix\n"}`},
		"a labelled log":        {"gemini-cli", conv.Result, "Output: 1a2b3c4 Fix", "Output: 7654321 Fix"},
		"the install":           {"gemini-cli", conv.Result, "In /opt/homebrew/lib/cli/bundle/builtin/a", "In /usr/lib/cli/bundle/builtin/a"},
		"a stand-in home":       {"gemini-cli", conv.Result, "In /Users/one/.agents/skills", "In /tmp/modelhook-12/.agents/skills"},
		"children":              {"gemini-cli", conv.Result, "a\nBackground PIDs: 98, 99\nb", "a\nBackground PIDs: 100, 101\nb"},
		"a cut":                 {"gemini-cli", conv.Result, fmt.Sprintf(omitted, "9") + "ail 9", fmt.Sprintf(omitted, "10") + "il 10"},
		"git instructions":      {"gemini-cli", conv.System, "a\n\n# Skills", "a\n\n# Git Repository\n\n- b\n  - c\n\n# Skills"},
		"a listing":             {"gemini-cli", conv.System, listing + "└───a\nRules", listing + "├───.git/...\n└───b/\n    └───c\nRules"},
		"ripgrep":               {"gemini-cli", toolKind, grep + "Slow.", grep + "Fast."},
		"ripgrep's heading":     {"gemini-cli", conv.Result, `Found 1 match for pattern "a" in path ".":`, `Found 1 match for pattern "a" in the workspace directory:`},
		"the platform":          {"opencode", toolKind, "Be aware: OS: darwin, Shell: zsh", "Be aware: OS: linux, Shell: bash"},
		"the year":              {"opencode", toolKind, "The current year is 2026. If the current year is 2026", "The current year is 2027. If the current year is 2026"},
		"a skill's place":       {"gemini-cli", conv.System, "<location>/a b/SKILL.md</location>", "<location>/c/SKILL.md</location>"},
		"a skill in two places": {"opencode", conv.Result, "Base: /a/.claude/skills/b", "Base: /a/.agents/skills/b"},
	} {
		t.Run(name, func(t *testing.T) {
			call := func(agent, text string) *conv.Call {
				call := ask("go")
				if call.Agent = agent; c.kind == toolKind {
					call.Tools[0].Description, call.Tools[0].Parameters = text, []byte(encode(map[string]string{"description": "About " + text}))
				} else if text != "" {
					call.Parts = append(call.Parts, conv.Part{Kind: c.kind, Text: text})
				}
				return call
			}
			o := Options{Replay: recorded(t, call(c.agent, c.was))}
			if err := replay(o, call(c.agent, c.is)); err != nil {
				t.Error(err)
			}
			if replay(o, call(c.agent, "Other.\n"+c.is)) == nil {
				t.Error("other text matched")
			}
		})
	}
}

func TestATemporaryFolderBehindALink(t *testing.T) {
	var m masker
	on := func(temp, text string) string {
		return m.mask(placed{item: item{Kind: conv.System, Text: text}, setting: setting{Agent: "gemini-cli", Temp: temp}})
	}
	if a, b := on("/var/folders/a/b/T", "/private/var/folders/a/b/T/modelhook-1/.gemini"), on("/tmp", "/tmp/modelhook-2/.gemini"); a != b {
		t.Errorf("got %s and %s", a, b)
	}
}

// ran is a conversation in which a tool was called and answered.
func ran(tool, args, output string) *conv.Call {
	return ask("go", conv.Part{Kind: conv.ToolCall, Name: tool, Text: args}, conv.Part{Kind: conv.Result, Name: tool, Text: output})
}

func TestOnlySearchesMatchInAnyOrder(t *testing.T) {
	for _, c := range []struct {
		tool, args string
		searches   bool
	}{
		{"Glob", `{}`, true}, {"grep_search", `{}`, true}, {"Bash", `{"command":"cd x && find ."}`, true}, {"bash", `{"command":"ls"}`, true},
		{"exec", `"tools.exec_command({cmd:'rg --files'})"`, true},
		{"Bash", `{"command":"cat tools ls.txt"}`, false}, {"Read", `{"file_path":"find me"}`, false},
	} {
		o := Options{Replay: recorded(t, ran(c.tool, c.args, "a\nb c\nd"))}
		if err := replay(o, ran(c.tool, c.args, "d\na\nb c")); (err == nil) != c.searches {
			t.Errorf("%s %s: got %v", c.tool, c.args, err)
		}
		if replay(o, ran(c.tool, c.args, "a\nb c\ne")) == nil {
			t.Errorf("%s %s: another line matched", c.tool, c.args)
		}
	}
}

func TestParallelResultsMatchInAnyOrder(t *testing.T) {
	answered := func(ids, texts string) *conv.Call {
		c := ask("go", conv.Part{Kind: conv.ToolCall, ID: "y", Text: "1"}, conv.Part{Kind: conv.ToolCall, ID: "x", Text: "2"})
		for i := range ids {
			c.Parts = append(c.Parts, conv.Part{Kind: conv.Result, ID: ids[i : i+1], Text: texts[i : i+1]})
		}
		return c
	}
	o := Options{Replay: recorded(t, answered("xy", "ba"))}
	if err := replay(o, answered("yx", "ab")); err != nil {
		t.Error(err)
	}
	if replay(o, answered("yx", "ba")) == nil {
		t.Error("the results matched for each other's calls")
	}
}
