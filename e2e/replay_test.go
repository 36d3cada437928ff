package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// These zones are 26 hours apart, so their dates always differ.
const recordZone, replayZone = "Etc/GMT-14", "Etc/GMT+12"

func TestARecordedRunReplaysElsewhere(t *testing.T) {
	for name := range agents {
		t.Run(name, func(t *testing.T) {
			recorder := newUser(t, name)
			cassette := recordTask(recorder)
			for i := range 10 {
				t.Run(fmt.Sprint("replay ", i), func(t *testing.T) {
					u := newUser(t, name)
					if i == 0 {
						u.makeRepository()
					}
					expectReplay(u, cassette)
				})
			}
			t.Run("changed word", func(t *testing.T) {
				u := newUser(t, name)
				u.installSkills()
				u.prompt = "Write howdy to out.txt"
				r := u.run("--replay", cassette)
				for _, want := range []string{cassette + ":", "- Write hi to", "+ Write howdy to"} {
					if r.code != 3 || !strings.Contains(r.proxy, want) {
						t.Errorf("got exit code %d and report %q; want 3 and %q", r.code, r.proxy, want)
					}
				}
			})
			t.Run("as a script", func(t *testing.T) {
				script, err := exec.Command(proxyPath, "cassette", "script", cassette).Output()
				if err != nil {
					t.Fatal(err)
				}
				u := newUser(t, name)
				edited := strings.ReplaceAll(string(script), recorder.project, u.project)
				if r := u.run("--mock", u.write("script.yaml", edited)); r.code != 0 || u.read("out.txt") != "hi\n" {
					t.Errorf("got exit code %d and out.txt %q from\n%s", r.code, u.read("out.txt"), edited)
				}
			})
		})
	}
}

// recordTask records three commands and a closing text, and returns the cassette's path.
func recordTask(u *user) string {
	t := u.t
	s := newStub(t, "echo hi > "+filepath.Join(u.project, "out.txt"), "echo hi | tee copy.txt", "pwd; date; cat out.txt")
	u.useGateway(s.url)
	u.installSkills()
	u.env = append(u.env, "TZ="+recordZone)
	cassette, start := filepath.Join(t.TempDir(), "task.jsonl"), time.Now()
	r := u.run("--record", cassette)
	data, err := os.ReadFile(cassette)
	if err != nil || r.code != 0 || u.read("out.txt") != "hi\n" || len(s.received()) != 4 {
		t.Fatalf("got %v, exit code %d and %d turns; want a cassette of 4 turns", err, r.code, len(s.received()))
	}
	if strings.Contains(string(data), userKey) {
		t.Error("the cassette holds the key")
	}
	expectDate(t, string(data), recordZone, start)
	return cassette
}

// expectReplay replays with no key and no upstream, and a hook that keeps the requests.
func expectReplay(u *user, cassette string) {
	t := u.t
	u.installSkills()
	u.env = append(u.env, "TZ="+replayZone)
	seen, start := filepath.Join(u.home, "seen.json"), time.Now()
	r := u.run("--replay", cassette, "--config", u.write("hooks.json", fmt.Sprintf(
		`{"hooks": {"BeforeModel": [{"hooks": [{"type": "command", "command": "cat >> %s"}]}]}}`, seen)))
	if r.code != 0 || u.read("out.txt") != "hi\n" || u.read("copy.txt") != "hi\n" || !strings.Contains(r.agent, "All done.") {
		t.Errorf("got exit code %d and out.txt %q; want 0, both files in this folder and the last text", r.code, u.read("out.txt"))
	}
	requests, err := os.ReadFile(seen)
	if err != nil {
		t.Fatal(err)
	}
	expectDate(t, string(requests), replayZone, start)
}

// expectDate checks that the agent's prompt gave the zone's date at some time since start.
func expectDate(t *testing.T, text, zone string, start time.Time) {
	t.Helper()
	location, err := time.LoadLocation(zone)
	if err != nil {
		t.Fatal(err)
	}
	for _, moment := range []time.Time{start, time.Now()} {
		for _, layout := range []string{"is 2006-01-02", "2006-01-02<", `2006-01-02\u`, "January 2, 2006"} {
			if strings.Contains(text, moment.In(location).Format(layout)) {
				return
			}
		}
	}
	t.Errorf("the prompt does not give the date in %s", zone)
}

func (u *user) makeRepository() {
	u.t.Helper()
	cmd := exec.Command("sh", "-ec", "git init -q; git -c user.name=test -c user.email=test@example.com commit -qm Start --allow-empty")
	cmd.Dir, cmd.Env = u.project, u.env
	if out, err := cmd.CombinedOutput(); err != nil {
		u.t.Fatalf("%v: %s", err, out)
	}
}

// installSkills gives the agent a list that it may put in another order on each run.
func (u *user) installSkills() {
	for _, folder := range []string{".claude", ".agents"} {
		for name := range strings.FieldsSeq("audit bisect changelog deploy explain format") {
			u.write(filepath.Join(folder, "skills", name, "SKILL.md"), fmt.Sprintf("---\nname: %s\ndescription: Use to %[1]s.\n---\nDo it.\n", name))
		}
	}
}
