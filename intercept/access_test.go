package intercept_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/modelhook/modelhook/intercept"
)

const allowedOrigin = "http://localhost:5173"

// ask sends a request with any method and Host. header is names and values in turn.
func ask(t *testing.T, via *http.Client, method, address, body string, header ...string) response {
	t.Helper()
	req, err := http.NewRequest(method, address, strings.NewReader(body))
	check(t, err)
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := via.Do(req)
	check(t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	check(t, err)
	return response{resp.StatusCode, resp.Header, string(data)}
}

func TestBrowserGuards(t *testing.T) {
	s := loadSample(t, "chat", false)
	for _, c := range []struct {
		token, header    string
		own, post, fetch int // GET /_/metrics, a model call, GET /v1/models
	}{
		{"", "Host LocalHost.:1", 200, 200, 200},
		{"", "Host app.localhost", 200, 200, 200},
		{"", "Host [::1]:1", 200, 200, 200},
		{"", "Host box.test", 403, 200, 200},
		{"", "Host localhost.box.test", 403, 200, 200},
		{"", "Host 127.0.0.1.box.test", 403, 200, 200},
		{"", "Host box.test Origin http://box.test", 403, 403, 403},
		{"", "Host box.test Sec-Fetch-Site same-origin", 403, 403, 403},
		{"", "Host box.test User-Agent Mozilla/5.0", 403, 200, 403},
		{"", "Host localhost:1 Origin http://localhost:1", 200, 200, 200},
		{"", "Host localhost:1 Origin http://localhost:2", 403, 403, 403},
		{"", "Origin null", 403, 403, 403},
		{"", "Origin " + allowedOrigin + " Sec-Fetch-Site cross-site", 403, 200, 200},
		{"", "Origin " + allowedOrigin + "0", 403, 403, 403},
		{"", "Sec-Fetch-Mode cors", 200, 200, 200},
		{"", "Sec-Fetch-Site none", 200, 200, 200},
		{"", "Sec-Fetch-Site same-site", 403, 403, 403},
		{"", "Sec-Fetch-Site cross-site Sec-Fetch-Dest iframe", 403, 403, 403},
		{"", "Sec-Fetch-Site cross-site Sec-Fetch-Dest document", 200, 403, 403},
		{"k", "Host box.test", 403, 401, 401},
		{"k", "Host box.test X-Modelhook-Token k Origin https://box.test", 200, 200, 200},
		{"k", "X-Modelhook-Token k Origin https://box.test", 403, 403, 403},
		{"k", "Origin " + allowedOrigin, 403, 401, 401},
	} {
		t.Run(c.header, func(t *testing.T) {
			r, header := startWith(t, s, intercept.Options{Token: c.token, Origins: []string{allowedOrigin}}), strings.Fields(c.header)
			equal(t, "own route", ask(t, client, "GET", r.url+"/_/metrics", "", header...).status, c.own)
			equal(t, "model call", ask(t, client, "POST", r.url+s.path, s.request, header...).status, c.post)
			equal(t, "call reached the upstream", len(r.requests()) == 1, c.post == 200)
			equal(t, "lookup", ask(t, client, "GET", r.url+"/v1/models", "", header...).status, c.fetch)
		})
	}
}

func TestAllowedOriginGetsCORS(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample) {
		r := startWith(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set("Access-Control-Allow-Origin", "*")
			s.ServeHTTP(w, req)
		}), intercept.Options{Token: "k", Origins: []string{allowedOrigin + "/"}})
		got := ask(t, client, "OPTIONS", r.url+s.path, "", "Origin", allowedOrigin,
			"Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization")
		equal(t, "preflight", got.status, 204)
		equal(t, "allowed headers", got.header.Get("Access-Control-Allow-Headers"), "authorization")
		equal(t, "preflights upstream", len(r.requests()), 0)

		for path, status := range map[string]int{"/t/k" + s.path: 200, s.path: 401, "/t/k/v1/files": 200} {
			got = r.post(path, s.request, "Origin", allowedOrigin)
			equal(t, path, got.status, status)
			equal(t, path, got.header["Access-Control-Allow-Origin"], []string{allowedOrigin})
		}
		equal(t, "Origin upstream", r.last().header.Get("Origin"), "")
	})
}

func TestForwardProxyJudgesOnlyCallsItReads(t *testing.T) {
	s := loadSample(t, "chat", false)
	r, other := start(t, s), start(t, s)
	address, err := url.Parse(r.url)
	check(t, err)
	via := &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(address), DisableKeepAlives: true}}
	equal(t, "relayed", ask(t, via, "POST", other.upstream.URL+s.path, s.request, "Origin", "http://site.test").status, 200)
	equal(t, "its Origin", other.last().header.Get("Origin"), "http://site.test")
	equal(t, "read", ask(t, via, "POST", r.upstream.URL+s.path, s.request, "Origin", "http://site.test").status, 403)
}

func TestFleetHealthNeedsNoTokenUnderAnyName(t *testing.T) {
	for token, status := range map[string]int{"k": 200, "": 403} {
		r := startWith(t, http.NotFoundHandler(), intercept.Options{Token: token})
		equal(t, "status", ask(t, client, "GET", r.url+"/_/health", "", "Host", "box.test").status, status)
	}
}
