//go:build race

package jsontree

// scrambleReleased makes a test show any use of a released text, which the race detector misses.
const scrambleReleased = true
