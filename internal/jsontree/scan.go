package jsontree

import "math/bits"

// Prompts are nearly all string, so strings are tested eight bytes at a time. In a
// mask, the high bit of each byte speaks for the byte at that place in the word.
const ones, highs = 0x0101010101010101, 0x8080808080808080

func word(b string) uint64 {
	_ = b[7]
	return uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
		uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
}

// plainRun returns the index of the first quote, backslash or control character from i on.
func plainRun(s string, i int) int {
	for ; i+8 <= len(s); i += 8 {
		w := word(s[i : i+8])
		if hit := ((w - ones*' ') | (w ^ ones*'"' - ones) | (w ^ ones*'\\' - ones)) &^ w & highs; hit != 0 {
			return i + bits.TrailingZeros64(hit)/8
		}
	}
	for i < len(s) && s[i] >= ' ' && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i
}

// codeRun passes over valid text whose only escapes are \n, \t and \", as source code
// has every few bytes, without a branch for each. It may stop early, but never inside an escape.
func codeRun(s string, i int) int {
	var pending uint64 // a backslash ended the word before
	for ; i+8 <= len(s); i += 8 {
		w := word(s[i : i+8])
		low := w &^ highs
		isNot := func(c uint64) uint64 { return low ^ ones*c + ones*0x7f } // right for ASCII bytes
		backslash, notQuote := highs&^(isNot('\\')|w), isNot('"')
		escaped, printable := backslash<<8|pending, low+ones*(0x80-' ')
		otherEscape, harmless := escaped&(notQuote&isNot('n')&isNot('t')|w), (escaped|notQuote)&printable|w
		if (otherEscape|^harmless)&highs != 0 {
			break
		}
		pending = backslash >> 56
	}
	return i - int(pending>>7)
}
