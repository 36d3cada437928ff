//go:build linux

// Command bench measures the proxy beside a bare one, and beside the peers that are
// on PATH, all on loopback. Run it from the repository's root: go run ./bench
package main

import (
	"bufio"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

var (
	span   = flag.Duration("span", 250*time.Millisecond, "how long each of a measurement's nine rounds lasts")
	only   = flag.String("only", "", "run only the sections that match this `pattern`: dialects, peers, mock, worker, start")
	worker = flag.Bool("worker", false, "act as the hook that changes nothing")

	scratch, stub string
)

func main() {
	if flag.Parse(); *worker {
		lines := bufio.NewScanner(os.Stdin)
		for lines.Buffer(nil, 64<<20); lines.Scan(); {
			fmt.Println("{}")
		}
		return
	}
	scratch = must(os.MkdirTemp("", "modelhook-bench"))
	defer os.RemoveAll(scratch)
	build := exec.Command("go", "build", "-o", scratch, "./cmd/proxy", "./bench/bare", "./bench/floor")
	build.Stderr = os.Stderr
	check(build.Run())
	server := httptest.NewServer(http.HandlerFunc(upstream))
	defer server.Close()
	stub = server.URL

	for _, section := range []struct {
		name string
		run  func()
	}{{"dialects", dialects}, {"peers", peers}, {"mock", mock}, {"worker", workerHook}, {"start", startUp}} {
		if regexp.MustCompile(*only).MatchString(section.name) {
			section.run()
			fmt.Println()
		}
	}
}

func write(name, content string) string {
	path := filepath.Join(scratch, name)
	check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// ours starts the proxy as users get it: metering, with its ledger and log on disk.
func ours(flags string) *server {
	return start(func(port int) string {
		return fmt.Sprintf("%s/proxy serve --listen 127.0.0.1:%d --log proxy.log --upstream %s %s", scratch, port, stub, flags)
	})
}

const filter = "--deny-tool tool_0 --deny-tool shell"

func bare() *server {
	return start(func(port int) string { return fmt.Sprintf("%s/bare 127.0.0.1:%d %s", scratch, port, stub) })
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s is not on PATH, so it is left out\n", program)
	}
	return err == nil
}

func dialects() {
	floor, proxy := bare(), ours(filter)
	defer floor.stop()
	defer proxy.stop()
	fmt.Println("| Dialect | Request | Bare, CPU ms a call | modelhook | Ratio | To its own 376 KB |\n|---|---|---|---|---|---|")
	for _, a := range apis {
		var base float64
		for _, s := range []shape{usual, small, large, longer} {
			cpu, _ := compare(a, s, 1, floor, proxy)
			if s == usual {
				base = cpu[1]
			}
			fmt.Printf("| %s | %s | %.2f | %.2f | %.2f | %.1f |\n", a.name, s.name, cpu[0], cpu[1], cpu[1]/cpu[0], cpu[1]/base)
		}
	}
}

// A field is servers that are measured together.
type field struct {
	names   []string
	servers []*server
}

func (f *field) add(name string, s *server) {
	f.names, f.servers = append(f.names, name), append(f.servers, s)
}

func (f *field) report(title string) {
	cpu, _ := compare(apis[0], usual, 1, f.servers...)
	_, rates := compare(apis[0], usual, 16, f.servers...)
	fmt.Printf("| %s | CPU ms a call | Calls/s, 16 clients | Peak MB |\n|---|---|---|---|\n", title)
	for i, s := range f.servers {
		fmt.Printf("| %s | %.2f | %.0f | %.0f |\n", f.names[i], cpu[i], rates[i], s.peakMB())
		s.stop()
	}
}

func peers() {
	var f field
	f.add("modelhook", ours(filter))
	f.add("bare ReverseProxy", bare())
	if installed("nginx") {
		f.add("nginx", start(func(port int) string {
			return "nginx -e stderr -p " + scratch + " -c " + write("nginx.conf", fmt.Sprintf(`daemon off; master_process off; pid nginx.pid; events {}
				http { access_log off; client_body_temp_path body; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
					upstream stub { server %s; keepalive 64; }
					server { listen 127.0.0.1:%d; location / { proxy_pass http://stub; proxy_http_version 1.1; proxy_set_header Connection "";
						proxy_buffering off; proxy_request_buffering off; } } }`, strings.TrimPrefix(stub, "http://"), port))
		}))
	}
	if installed("llmock") {
		f.add("aimock", start(func(port int) string {
			return fmt.Sprintf("llmock -p %d --log-level silent -f %s --proxy-only --provider-openai %s", port, write("none.json", `{"fixtures":[]}`), stub)
		}))
	}
	if installed("mitmdump") {
		f.add("mitmproxy", start(func(port int) string {
			return fmt.Sprintf("mitmdump -q --listen-host 127.0.0.1 -p %d --mode reverse:%s --set stream_large_bodies=1", port, stub)
		}))
	}
	f.report("Proxying")
}

func mock() {
	var f field
	reply := strings.Repeat("x", len(piece)*chunks)
	f.add("modelhook", ours("--mock "+write("mock.json", fmt.Sprintf(`{"rules":[{"text":%q,"chunk_size":%d}]}`, reply, len(piece)))))
	if installed("llmock") {
		fixtures := write("fixtures.json", fmt.Sprintf(`{"fixtures":[{"match":{},"response":{"content":%q},"chunkSize":%d}]}`, reply, len(piece)))
		f.add("aimock", start(func(port int) string { return fmt.Sprintf("llmock -p %d --log-level silent -f %s", port, fixtures) }))
	}
	f.report("Serving a mock")
}

func workerHook() {
	config := write("worker.json", fmt.Sprintf(`{"hooks":{"BeforeModel":[{"hooks":[{"type":"worker","failClosed":true,"command":"%s -worker"}]}]}}`, must(os.Executable())))
	without, with := ours(filter), ours(filter+" --config "+config)
	defer without.stop()
	defer with.stop()
	fmt.Println("| Dialect | No worker, CPU ms a call | With one | Added |\n|---|---|---|---|")
	for _, a := range apis {
		cpu, _ := compare(a, usual, 1, without, with)
		fmt.Printf("| %s | %.2f | %.2f | %.2f |\n", a.name, cpu[0], cpu[1], cpu[1]-cpu[0])
	}
}

func startUp() {
	const runs = 201
	var times [2][]float64
	for range runs {
		for i, line := range []string{"/floor", "/proxy run -- true"} {
			began := time.Now()
			check(command(strings.Fields(scratch + line)...).Run())
			times[i] = append(times[i], time.Since(began).Seconds()*1000)
		}
	}
	floor, proxy := median(times[0]), median(times[1])
	fmt.Printf("| Go program that runs `true`, ms | `proxy run -- true` | Ratio |\n|---|---|---|\n| %.2f | %.2f | %.1f |\n", floor, proxy, proxy/floor)
}
