//go:build !race

package jsontree

const scrambleReleased = false
