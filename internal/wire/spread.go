package wire

import "strings"

// spread cuts text into as many pieces as old has, where old's joined text was
// cut. An edit to the whole then changes only the pieces that it touches.
func spread(old []string, text string) []string {
	joined := strings.Join(old, "")
	head := 0
	for head < min(len(joined), len(text)) && joined[head] == text[head] {
		head++
	}
	tail := 0
	for tail < min(len(joined), len(text))-head && joined[len(joined)-1-tail] == text[len(text)-1-tail] {
		tail++
	}
	// Searching for each cut is quadratic, and pointless among a stream's many deltas.
	const maxSearched = 64
	pieces := make([]string, len(old))
	oldCut, from := 0, 0
	for i, piece := range old {
		oldCut += len(piece)
		var cut int
		switch {
		case i == len(old)-1:
			cut = len(text)
		case oldCut <= head:
			cut = oldCut
		case oldCut >= len(joined)-tail:
			cut = oldCut + len(text) - len(joined)
		default:
			cut = len(text) - tail
			if len(old) <= maxSearched {
				cut = min(cut, from+findCut(text[from:], piece, old[i+1]))
			}
			for cut < len(text) && text[cut]&0xC0 == 0x80 { // not within a character
				cut++
			}
		}
		cut = max(cut, from)
		pieces[i], from = text[from:cut], cut
	}
	return pieces
}

// findCut returns where in text the piece before ends and the piece after starts,
// judging by whichever of them is still intact next to the cut.
func findCut(text, before, after string) int {
	if strings.HasPrefix(text, before) {
		return len(before)
	}
	const context = 24
	end, start := before[max(len(before)-context, 0):], after[:min(len(after), context)]
	for _, probe := range [][2]string{{end, start}, {"", after}, {end, ""}, {"", start}} {
		if i := strings.Index(text, probe[0]+probe[1]); i >= 0 && probe[0]+probe[1] != "" {
			return i + len(probe[0])
		}
	}
	return len(text)
}
