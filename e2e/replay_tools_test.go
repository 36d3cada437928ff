package e2e

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelhook/modelhook/hooks"
	"github.com/modelhook/modelhook/intercept/intercepttest"
	"github.com/modelhook/modelhook/llm"
)

// toolTask is what a model asks of an agent's own tools. A turn is a line for each
// call: the tool, a space and its arguments. {dir} is the project, and {id} is what
// the pattern last found in a result. Every task leaves hi in out.txt and copy.txt.
type toolTask struct {
	turns, subagent []string
	id              string
}

var toolTasks = map[string]toolTask{
	"claude": {id: `with ID: (\w+)`, subagent: []string{`Read {"file_path":"{dir}/a.txt"}`}, turns: []string{
		`Write {"file_path":"{dir}/out.txt","content":"ho\n"}`,
		`Edit {"file_path":"{dir}/out.txt","old_string":"ho","new_string":"hi"}`,
		`Grep {"pattern":"needle"}
		Glob {"pattern":"*.txt"}
		Read {"file_path":"{dir}/b.txt"}`,
		`Agent {"description":"Look","prompt":"Look in {dir}","subagent_type":"general-purpose","run_in_background":false}`,
		`Bash {"command":"sleep 120","run_in_background":true}`,
		`ToolSearch {"query":"select:TaskStop"}`,
		`TaskStop {"task_id":"{id}"}`,
		`Bash {"command":"cp {dir}/out.txt {dir}/copy.txt"}`,
	}},
	"codex": {id: `session_id":(\d+)`, turns: []string{
		`exec "await tools.apply_patch('*** Begin Patch\\n*** Add File: {dir}/out.txt\\n+hi\\n*** End Patch')"`,
		`exec "text(await tools.exec_command({cmd: 'read x; cp {dir}/out.txt {dir}/copy.txt', tty: true, login: false, yield_time_ms: 250}))"`,
		`exec "await tools.write_stdin({session_id: {id}, chars: '\\n', yield_time_ms: 30000})"`,
	}},
	"gemini": {id: `\(PID: (\d+)`, subagent: []string{`complete_task {"result":{"response":"Seen."}}`}, turns: []string{
		`write_file {"file_path":"{dir}/out.txt","content":"ho\n"}`,
		`replace {"file_path":"{dir}/out.txt","instruction":"Greet","old_string":"ho","new_string":"hi"}`,
		`grep_search {"pattern":"needle"}
		glob {"pattern":"*.txt"}
		read_file {"file_path":"{dir}/b.txt"}`,
		`invoke_agent {"agent_name":"generalist","prompt":"Look in {dir}"}`,
		`run_shell_command {"command":"sleep 120","is_background":true}`,
		`run_shell_command {"command":"kill -- -{id} && cp {dir}/out.txt {dir}/copy.txt"}`,
	}},
	"opencode": {id: `task id="(\w+)`, subagent: []string{`read {"filePath":"{dir}/a.txt"}`}, turns: []string{
		`write {"filePath":"{dir}/out.txt","content":"ho\n"}`,
		`edit {"filePath":"{dir}/out.txt","oldString":"ho","newString":"hi"}`,
		`task {"description":"Look","prompt":"Look in {dir}","subagent_type":"general"}`,
		`task {"description":"Look","prompt":"Again","subagent_type":"general","task_id":"{id}"}`,
		`bash {"command":"cp {dir}/out.txt {dir}/copy.txt"}
		read {"filePath":"{dir}/b.txt"}`,
	}},
}

// Handle plays the model.
func (task toolTask) Handle(_ context.Context, in *hooks.Input) (*hooks.Output, error) {
	turns, id := task.turns, ""
	if in.Call.Kind == "subagent" {
		turns = task.subagent
	}
	if in.Call.Step >= len(turns) {
		return &hooks.Output{Reply: &llm.Reply{Text: "All done."}}, nil
	}
	for _, result := range in.Request.ToolResults {
		if m := regexp.MustCompile(task.id).FindStringSubmatch(result.Content); m != nil {
			id = m[1]
		}
	}
	if id == "" && strings.Contains(turns[in.Call.Step], "{id}") {
		return &hooks.Output{Deny: true, Reason: "no result holds " + task.id}, nil
	}
	var reply llm.Reply
	for line := range strings.Lines(strings.NewReplacer("{dir}", in.Cwd, "{id}", id).Replace(turns[in.Call.Step])) {
		tool, args, _ := strings.Cut(strings.TrimSpace(line), " ")
		reply.ToolCalls = append(reply.ToolCalls, llm.ToolCall{Name: tool, Args: []byte(args)})
	}
	return &hooks.Output{Reply: &reply}, nil
}

func TestAnAgentsOwnToolsReplayInAFolderWithASpace(t *testing.T) {
	for name, task := range toolTasks {
		t.Run(name, func(t *testing.T) {
			recorder := newUser(t, name)
			if i := slices.Index(recorder.command, "--allowedTools"); i >= 0 {
				recorder.command = slices.Insert(slices.Clone(recorder.command), i+1, "Write,Edit,Glob,Grep")
			}
			replayer := recorder.another()
			replayer.project = filepath.Join(replayer.project, "my project")
			if err := os.Mkdir(replayer.project, 0o700); err != nil {
				t.Fatal(err)
			}
			replayer.makeRepository()

			model := intercepttest.NewServer(t, "steps: [{text: Unused.}]", hooks.Hook{Event: hooks.BeforeModel, Handler: task})
			cassette := filepath.Join(t.TempDir(), "task.jsonl")
			expectToolTaskDone(recorder, model.URL, "--record", cassette)
			expectToolTaskDone(replayer, model.URL, "--replay", cassette)
		})
	}
}

func expectToolTaskDone(u *user, url string, flags ...string) {
	u.t.Helper()
	u.useGateway(url)
	for _, name := range []string{"a.txt", "b.txt", "c.txt"} {
		u.plant(name, "needle\n")
	}
	if r := u.run(flags...); r.code != 0 || u.read("out.txt") != "hi\n" || u.read("copy.txt") != "hi\n" {
		u.t.Fatalf("%s: got exit code %d, out.txt %q and copy.txt %q; want 0 and hi in both", flags[0], r.code, u.read("out.txt"), u.read("copy.txt"))
	}
}
