// Command floor only runs true. It is what the proxy's start-up is measured against.
package main

import (
	"os"
	"os/exec"
)

func main() {
	if exec.Command("true").Run() != nil {
		os.Exit(1)
	}
}
