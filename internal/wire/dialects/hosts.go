package dialects

import (
	"net/http"
	"path"
	"slices"
	"strings"
)

// modelHosts maps the hosts that serve models, as globs, to the built-in upstream
// that stands for each, if one does.
var modelHosts = map[string]string{
	"api.openai.com": "openai", "*.api.openai.com": "openai", "chatgpt.com": "",
	"api.anthropic.com":                 "anthropic",
	"generativelanguage.googleapis.com": "gemini", "cloudcode-pa.googleapis.com": "gemini",
	"*aiplatform.googleapis.com": "", "aiplatform.*.rep.googleapis.com": "",
	"*.openai.azure.com": "", "*.services.ai.azure.com": "", "*.cognitiveservices.azure.com": "",
	"bedrock-runtime*.amazonaws.com": "", "bedrock-mantle.*.api.aws": "",
	"openrouter.ai": "", "api.deepseek.com": "", "api.mistral.ai": "", "api.groq.com": "", "api.x.ai": "",
	"api.together.xyz": "", "api.fireworks.ai": "", "api.cerebras.ai": "", "api.moonshot.ai": "", "api.moonshot.cn": "",
	"api.z.ai": "", "api.minimax.io": "", "*dashscope*.aliyuncs.com": "", "portal.qwen.ai": "",
	"router.huggingface.co": "", "ai-gateway.vercel.sh": "", "gateway.ai.cloudflare.com": "",
	"api*.githubcopilot.com": "", "opencode.ai": "", "api.cline.bot": "", "api.factory.ai": "",
}

// ModelHost reports whether a host, in lower case, is known to serve models, and
// which built-in upstream stands for it, if one does.
func ModelHost(host string) (provider string, known bool) {
	for glob, provider := range modelHosts {
		if ok, _ := path.Match(glob, host); ok {
			return provider, true
		}
	}
	return "", false
}

// IsSigned reports whether a request has an AWS signature, which any edit would break.
func IsSigned(r *http.Request) bool {
	return strings.HasPrefix(r.Header.Get("Authorization"), "AWS4-") || strings.Contains(r.URL.RawQuery, "X-Amz-Signature=")
}

// Traffic says what a request is that no dialect reads.
type Traffic int

// The kinds of unread request.
const (
	Housekeeping Traffic = iota // lookups, logins and telemetry
	UnknownAPI
	UnreadModelAPI // it makes a model answer, in a form that no dialect reads
)

var (
	unreadSuffixes = []string{"/invoke", "/invoke-with-response-stream", "/invoke-with-bidirectional-stream", "/converse", "/converse-stream",
		"/completions", "/v1/complete", "/api/chat", "/api/generate", "/interactions", "/realtime", "/batches", "/runs",
		":batchgeneratecontent", "bidigeneratecontent", ":predict", ":rawpredict", ":streamrawpredict"}
	housekeepingPrefixes = []string{"/api/", "/backend-api/", "/v1internal:", "/v1/oauth/", "/oauth/", "/telemetry"}
)

// Classify sorts a request that is not read. Its path is decoded.
func Classify(urlPath string, r *http.Request) Traffic {
	cleaned := strings.ToLower(path.Clean("/" + urlPath))
	_, isModel := Match(urlPath, r)
	switch {
	case r.Method != http.MethodPost && r.Header.Get("Upgrade") == "":
		return Housekeeping
	case isModel, slices.ContainsFunc(unreadSuffixes, func(s string) bool { return strings.HasSuffix(cleaned, s) }):
		return UnreadModelAPI
	case !strings.HasPrefix(cleaned, "/api/v1/") && slices.ContainsFunc(housekeepingPrefixes, func(p string) bool { return strings.HasPrefix(cleaned, p) }):
		return Housekeeping
	}
	return UnknownAPI
}
