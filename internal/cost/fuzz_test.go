package cost

import (
	"bytes"
	"os"
	"testing"
)

// FuzzParse checks that a table in any form is written in ours so that it reads back the same.
func FuzzParse(f *testing.F) {
	own, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(own)
	f.Add([]byte(`{"acme/m":{"litellm_provider":"acme","input_cost_per_token":2e-6,"output_cost_per_token":1e-5,"input_cost_per_token_above_128k_tokens":4e-6}}`))
	f.Add([]byte(`[{"id":"acme","models":[{"id":"n","match":{"starts_with":"m"},"prices":{"input_mtok":{"base":1,"tiers":[{"start":1000,"price":7}]},"output_mtok":9}}]}]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Parse("p.json", data)
		if err != nil {
			return
		}
		written := file.Marshal()
		again, err := Parse("p.json", written)
		if err != nil {
			t.Fatalf("%v in %s", err, written)
		}
		if !bytes.Equal(again.Marshal(), written) {
			t.Errorf("%s reads back as %s", written, again.Marshal())
		}
	})
}

// FuzzParseUSD checks that an amount reads back as itself.
func FuzzParseUSD(f *testing.F) {
	for _, text := range []string{"$5", "0.50", "1e-3", "1e999999999", "1e-999999999", "-1"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if usd, err := ParseUSD(text); err == nil {
			if again, err := ParseUSD(usd.String()); err != nil || again.String() != usd.String() {
				t.Errorf("%s reads back as %s, %v", usd, again, err)
			}
		}
	})
}
