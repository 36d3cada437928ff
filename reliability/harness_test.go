//go:build linux

package reliability

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/ncruces/go-sqlite3/driver"
	"github.com/rogpeppe/go-internal/txtar"
)

var (
	binary string
	soak   = os.Getenv("MODELHOOK_SOAK") != ""
	client = &http.Client{Transport: &http.Transport{DisableCompression: true}, Timeout: 2 * time.Minute}
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "modelhook")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "proxy")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../cmd/proxy").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	m.Run()
}

// A sample is one exchange in one dialect. Its reply calls bash and read_file.
type sample struct {
	name, dialect, path, request, reply string
	stream                              bool
}

// samples returns each dialect's exchange, first whole and then streamed.
func samples(t *testing.T) (all []sample) {
	t.Helper()
	for _, dialect := range []string{"chat", "responses", "anthropic", "gemini"} {
		archive, err := txtar.ParseFile("../intercept/testdata/" + dialect + ".txtar")
		check(t, err)
		files := map[string]string{}
		for _, f := range archive.Files {
			files[f.Name] = string(f.Data)
		}
		path, streamPath := strings.TrimSpace(files["path"]), strings.TrimSpace(files["stream path"])
		files["stream"] = strings.Replace(files["stream"], ": comment\n\n", "", 1) // it would overtake held events
		if streamPath == "" {
			streamPath = path
		}
		all = append(all,
			sample{dialect, dialect, path, strings.Replace(files["request"], "STREAM", "false", 1), files["body"], false},
			sample{dialect + "-stream", dialect, streamPath, strings.Replace(files["request"], "STREAM", "true", 1), files["stream"], true})
	}
	return all
}

// tagged returns the exchange with a tag in its last prompt and in its reply's text.
func (s sample) tagged(tag string) sample {
	s.request = strings.Replace(s.request, "second question", "tag:"+s.name+":"+tag+";", 1)
	s.reply = strings.ReplaceAll(s.reply, "Mail ", "Mail "+tag+" ")
	return s
}

var tagText = regexp.MustCompile(`tag:([\w-]+):([^;]*);`)

// asked returns the tagged sample whose request this is.
func asked(all []sample, r *http.Request) sample {
	body, _ := io.ReadAll(r.Body)
	if m := tagText.FindSubmatch(body); m != nil {
		for _, s := range all {
			if s.name == string(m[1]) {
				return s.tagged(string(m[2]))
			}
		}
	}
	panic(http.ErrAbortHandler)
}

func (s sample) write(w http.ResponseWriter, text string) {
	if w.Header().Set("Content-Type", "application/json"); s.stream {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	_, _ = io.WriteString(w, text)
	w.(http.Flusher).Flush()
}

func stub(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// answering starts an upstream that answers each tagged request with its own reply.
func answering(t *testing.T) string {
	all := samples(t)
	return stub(t, func(w http.ResponseWriter, r *http.Request) {
		s := asked(all, r)
		s.write(w, s.reply)
	})
}

// A proxy is a running `proxy serve`. Its home, state and output are all under dir.
type proxy struct {
	t        *testing.T
	dir, url string
	cmd      *exec.Cmd
}

func command(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir,
		"MODELHOOK_HOME=" + filepath.Join(dir, "state"), "MODELHOOK_SYSTEM_DIR=" + filepath.Join(dir, "system")}
	return cmd
}

var address = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

func serve(t *testing.T, dir, upstream string, args ...string) *proxy {
	t.Helper()
	p := &proxy{t: t, dir: dir, cmd: command(dir, append([]string{"serve", "--listen", "127.0.0.1:0", "--upstream", upstream}, args...)...)}
	log, err := os.Create(filepath.Join(dir, "stderr"))
	check(t, err)
	defer log.Close()
	p.cmd.Stderr = log
	stdout, err := p.cmd.StdoutPipe()
	check(t, err)
	check(t, p.cmd.Start())
	t.Cleanup(p.kill)
	for lines := bufio.NewScanner(stdout); p.url == ""; p.url = address.FindString(lines.Text()) {
		if !lines.Scan() {
			t.Fatalf("the proxy did not start: %s", p.log())
		}
	}
	return p
}

// withHooks writes a config file with this JSON as its hooks, and returns the flag that names it.
func withHooks(t *testing.T, hooks string) string {
	path := filepath.Join(t.TempDir(), "hooks.json")
	check(t, os.WriteFile(path, []byte(`{"hooks":{`+hooks+`}}`), 0o600))
	return "--config=" + path
}

// hook is an event with one process as its handler. more is further JSON members.
func hook(event, kind, command, more string) string {
	quoted, _ := json.Marshal(command)
	return fmt.Sprintf(`%q:[{"hooks":[{"type":%q,"command":%s%s}]}]`, event, kind, quoted, more)
}

func (p *proxy) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

func (p *proxy) terminate() { check(p.t, p.cmd.Process.Signal(syscall.SIGTERM)) }

func (p *proxy) wait() {
	p.t.Helper()
	if err := p.cmd.Wait(); err != nil {
		p.t.Fatalf("the proxy ended with %v: %s", err, p.log())
	}
}

func (p *proxy) stop() {
	p.t.Helper()
	client.CloseIdleConnections()
	p.terminate()
	p.wait()
}

// log returns the end of what the proxy wrote to stderr.
func (p *proxy) log() string {
	data, _ := os.ReadFile(filepath.Join(p.dir, "stderr"))
	return string(data[max(0, len(data)-2000):])
}

// A result's err is set if the reply did not end cleanly.
type result struct {
	status int
	body   string
	err    error
}

func (r result) String() string { return fmt.Sprintf("%d %.300q (%v)", r.status, r.body, r.err) }

func (r result) is(s sample) bool {
	return r.err == nil && r.status == http.StatusOK && r.body == s.reply
}

// do sends a request. header is names and values in turn.
func (p *proxy) do(method, path, body string, header ...string) result {
	req, err := http.NewRequest(method, p.url+path, strings.NewReader(body))
	if err != nil {
		return result{err: err}
	}
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp, err := client.Do(req)
	if err != nil {
		return result{err: err}
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return result{resp.StatusCode, string(data), err}
}

func (p *proxy) send(s sample, header ...string) result {
	return p.do(http.MethodPost, s.path, s.request, header...)
}

func (p *proxy) get(path string) string {
	p.t.Helper()
	got := p.do(http.MethodGet, path, "")
	if got.err != nil || got.status != http.StatusOK {
		p.t.Fatalf("GET %s: %v\n%s", path, got, p.log())
	}
	return got.body
}

func (p *proxy) number(text, name string) int {
	p.t.Helper()
	m := regexp.MustCompile(`(?m)^` + name + `\s+(\S+)`).FindStringSubmatch(text)
	if m == nil {
		p.t.Fatalf("no %s; has the proxy died?\n%s", name, p.log())
	}
	n, err := strconv.ParseFloat(m[1], 64)
	check(p.t, err)
	return int(n)
}

// peak returns the most memory that the proxy has had resident, in MiB.
func (p *proxy) peak() int {
	p.t.Helper()
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	return p.number(string(status), "VmHWM:") >> 10
}

func (p *proxy) peakIsUnder(mib int) {
	p.t.Helper()
	peak := p.peak()
	if p.t.Logf("peak %d MiB", peak); peak > mib {
		p.t.Errorf("the proxy's memory peaked at %d MiB, want at most %d", peak, mib)
	}
}

// query returns the one value that a statement gives on a database in the state folder.
func (p *proxy) query(file, statement string) (value string) {
	p.t.Helper()
	db, err := sql.Open("sqlite3", "file:"+filepath.Join(p.dir, "state", file)+"?mode=rw&_pragma=busy_timeout(5000)")
	check(p.t, err)
	defer db.Close()
	check(p.t, db.QueryRow(statement).Scan(&value))
	return value
}

// ledgerHolds checks the ledger's rows and its totals.
func (p *proxy) ledgerHolds(calls int) {
	p.t.Helper()
	got := p.query("ledger.db", "SELECT count(*) || ' ' || (SELECT sum(calls) FROM totals) FROM calls")
	if want := fmt.Sprint(calls, calls); got != want {
		p.t.Errorf("the ledger's rows and total are %s, want %s", got, want)
	}
}

// eventually polls for a state of another process, which sends no event.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > 20*time.Second {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
