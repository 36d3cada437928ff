// Package reliability tests the built binary under load, faults, signals and
// oversized input. It has only tests, which need Linux; see docs/reliability.md.
package reliability
