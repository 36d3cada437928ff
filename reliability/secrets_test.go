//go:build linux

package reliability

import (
	"fmt"
	"html"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Each dummy key names the place where it is sent, and has no provider's shape.
var dummyKey = regexp.MustCompile(`DUMMY_[a-z_]+`)

func key(place string) string {
	return "DUMMY_" + strings.ToLower(strings.ReplaceAll(place, "-", "_")) + "0123"
}

// withKeys puts a key in each place of a request, and returns its headers.
func withKeys(s sample) (_ sample, header []string) {
	header = []string{"Authorization", "Bearer " + key("bearer"), "Cookie", "a=" + key("cookie") + "; b=" + key("last_cookie"),
		"X-Modelhook-Token", key("proxy")}
	for _, name := range []string{"X-Api-Key", "Api-Key", "X-Goog-Api-Key", "X-Amz-Security-Token", "Cf-Aig-Authorization", "Helicone-Auth", "Ocp-Apim-Subscription-Key"} {
		header = append(header, name, key(name))
	}
	if !strings.Contains(s.path, "?") {
		s.path += "?a=b"
	}
	s.path += "&key=" + key("query") + "&access_token=" + key("query_token")
	fields := fmt.Sprintf(`{"api_key":%q,"extra_headers":{"X-Custom":%q},`, key("body"), key("body_header"))
	switch s.dialect {
	case "anthropic":
		fields += fmt.Sprintf(`"mcp_servers":[{"type":"url","name":"m","url":"https://mcp.example/?token=%s","authorization_token":%q}],`, key("mcp_url"), key("mcp"))
	case "responses":
		s.request = strings.Replace(s.request, `"tools":[`, fmt.Sprintf(`"tools":[{"type":"mcp","server_label":"m","server_url":"https://u:%s@mcp.example/","authorization":%q,"headers":{"X-Custom":"Bearer %s"}},`,
			key("mcp_userinfo"), key("mcp"), key("mcp_header")), 1)
	}
	s.request = fields + s.request[1:]
	return s, header
}

func TestKeysRestNowhere(t *testing.T) {
	all := samples(t)
	for _, mode := range []string{"quiet", "reply", "error", "error event", "garbage", "cut", "refused", "bad request", "unread", "miss"} {
		t.Run(mode, func(t *testing.T) {
			sent := make(chan string, 1) // the keys of the call in flight, as the upstream gets them
			upstream := stub(t, func(w http.ResponseWriter, r *http.Request) {
				s := asked(all, r)
				if head := fmt.Sprint(r.Header, r.URL); strings.Contains(head, key("proxy")) || !strings.Contains(head, key("bearer")) {
					t.Errorf("the upstream must get the agent's key and not the proxy's token: %s", head)
				}
				echo(w, s, mode, <-sent)
			})
			if mode == "refused" {
				upstream = "http://127.0.0.1:1"
			}
			upstream = strings.Replace(upstream, "//", "//user:"+key("userinfo")+"@", 1) + "?api-key=" + key("upstream_query")
			dir := t.TempDir()
			args := []string{"--token", key("proxy"), "--record", "tape.jsonl", withHooks(t, spies())}
			if mode == "miss" {
				args = append(args, "--mock", filepath.Join(t.TempDir(), "script.yaml"))
				check(t, os.WriteFile(args[len(args)-1], []byte("rules: [{when: {prompt: never}, text: no}]"), 0o600))
			}
			p := serve(t, dir, upstream, args...)
			p.url += "/t/" + key("proxy")
			for _, s := range all {
				s, header := withKeys(s.tagged("keys"))
				keys := regexp.MustCompile(`DUMMY_\w+`).FindAllString(fmt.Sprint(header, " ", s.path, " ", s.request, " ", upstream), -1)
				sent <- strings.Join(slices.DeleteFunc(keys, func(k string) bool { return k == key("proxy") }), " ")
				switch s.path = "/s/one" + s.path; mode {
				case "bad request":
					s.request = strings.Replace(s.request, key("body")+`"`, key("body")+`"!`, 1)
				case "unread":
					s.path = "/s/one/openai/v1/embeddings?key=" + key("query")
				}
				got := p.send(s, header...)
				if slices.Contains([]string{"reply", "error"}, mode) && !strings.Contains(got.body, key("bearer")) {
					t.Errorf("%s: the agent got %v, want the upstream's own words", s.name, got)
				}
				select {
				case <-sent:
				default:
				}
			}
			eventually(t, "the page lists the calls", func() bool {
				return mode == "unread" || mode == "bad request" || strings.Contains(p.get("/_/"), "session=one")
			})
			places := p.crawl()
			if mode == "quiet" && len(places) < len(all) {
				t.Errorf("found only %d pages", len(places))
			}
			places["metrics"], places["the API"] = p.get("/_/metrics"), p.get("/_/api/sessions/one/calls")
			p.terminate()
			_ = p.cmd.Wait() // a miss is not a clean exit
			check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() {
					var data []byte
					data, err = os.ReadFile(path)
					places[entry.Name()] = string(data)
				}
				return err
			}))
			for _, file := range []string{"stderr", "ledger.db", "edits.db", "tape.jsonl", "BeforeModel.in", "AfterModel.in", "BeforeTool.in", "AfterTool.in"} {
				if mode == "quiet" && places[file] == "" {
					t.Errorf("there is no %s to search", file)
				}
			}
			leaks := map[string][]string{}
			for place, text := range places {
				if place, _, _ = strings.Cut(place, "?"); dummyKey.MatchString(text) {
					leaks[place] = append(leaks[place], dummyKey.FindAllString(text, -1)...)
				}
			}
			for place, keys := range leaks {
				t.Errorf("%s holds %v", place, slices.Compact(slices.Sorted(slices.Values(keys))))
			}
		})
	}
}

// spies are hooks that keep their input in a file. Those on tools also make an edit that is stored.
func spies() string {
	spy := func(event, answer, more string) string {
		return hook(event, "worker", fmt.Sprintf(`tee -a %s.in | while read -r _; do echo '%s'; done`, event, answer), more)
	}
	context := `{"hookSpecificOutput":{"additionalContext":"noted"}}`
	return strings.Join([]string{spy("BeforeModel", "{}", `,"raw":true`), spy("AfterModel", "{}", `,"raw":true`), spy("BeforeToolSelection", "{}", `,"raw":true`),
		spy("BeforeTool", context, ""), spy("AfterTool", context, ""), spy("BeforeAgent", context, ""), spy("Notification", "{}", "")}, ",")
}

// echo answers as an upstream that repeats the keys that it was given.
func echo(w http.ResponseWriter, s sample, mode, keys string) {
	failure := fmt.Sprintf(`{"type":"error","message":%[1]q,"error":{"type":"authentication_error","code":401,"message":%[1]q}}`, "bad key: "+keys)
	switch {
	case mode == "reply":
		s.write(w, strings.NewReplacer("Mail ", "Mail "+keys+" ", "b@exa", keys).Replace(s.reply))
	case mode == "error event" && s.stream:
		s.write(w, "event: error\ndata: "+failure+"\n\n")
	case mode == "error" || mode == "error event":
		w.WriteHeader(http.StatusUnauthorized)
		s.write(w, failure)
	case mode == "garbage":
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = fmt.Fprintf(conn, "%s\r\n\r\n", keys)
		_ = conn.Close()
	case mode == "cut":
		s.write(w, s.reply[:len(s.reply)/2])
		panic(http.ErrAbortHandler)
	default:
		s.write(w, s.reply)
	}
}

var link = regexp.MustCompile(`href="([^"#]+)`)

// crawl returns each view of the page that links lead to.
func (p *proxy) crawl() map[string]string {
	pages := map[string]string{}
	for queue := []string{"/_/"}; len(queue) > 0; queue = queue[1:] {
		if _, seen := pages[queue[0]]; seen {
			continue
		}
		pages[queue[0]] = p.do(http.MethodGet, queue[0], "").body
		for _, m := range link.FindAllStringSubmatch(pages[queue[0]], -1) {
			queue = append(queue, "/_/"+strings.TrimPrefix(html.UnescapeString(m[1]), "./"))
		}
	}
	return pages
}
