//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A server is a proxy under test, in a process of its own.
type server struct {
	cmd *exec.Cmd
	url string
}

// command returns a command with a scratch home and none of our environment but PATH.
func command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = scratch, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + scratch, "MODELHOOK_HOME=" + scratch}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// start runs the command that line returns for a free port, and waits until it listens.
func start(line func(port int) string) *server {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	addr := listener.Addr().(*net.TCPAddr)
	check(listener.Close())
	s := &server{command(strings.Fields(line(addr.Port))...), "http://" + addr.String()}
	check(s.cmd.Start())
	for range 1000 {
		if conn, err := net.Dial("tcp", addr.String()); err == nil {
			check(conn.Close())
			return s
		}
		time.Sleep(20 * time.Millisecond)
	}
	panic(fmt.Sprint(s.cmd, " does not listen"))
}

func (s *server) stop() {
	client.CloseIdleConnections()
	check(s.cmd.Process.Kill())
	_ = s.cmd.Wait() // it reports the kill
}

// cpu is the user and system time of the process, without its children.
func (s *server) cpu() time.Duration {
	const scheduled = 2 // the kernel's CPUCLOCK_SCHED
	var t unix.Timespec
	check(unix.ClockGettime(int32(^s.cmd.Process.Pid<<3|scheduled), &t))
	return time.Duration(t.Nano())
}

func (s *server) peakMB() (mb float64) {
	_, rest, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid)))), "VmHWM:")
	must(fmt.Sscan(rest, &mb))
	return mb * 1024 / 1e6
}

var (
	client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}, Timeout: time.Minute}
	serial atomic.Int64
)

// load makes calls from some clients at once for a while, and checks each reply.
func (s *server) load(a api, body string, clients int, d time.Duration) (cpuMillis, perSecond float64) {
	var calls atomic.Int64
	var group sync.WaitGroup
	began, cpu := time.Now(), s.cpu()
	for range clients {
		group.Go(func() {
			request, at := []byte(body), strings.LastIndex(body, lastPrompt)
			var reply bytes.Buffer
			for first := true; first || time.Since(began) < d; first = false {
				copy(request[at:], fmt.Sprintf("%010d", serial.Add(1)))
				req := must(http.NewRequest(http.MethodPost, s.url+a.path, bytes.NewReader(request)))
				req.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + dummyKey}}
				resp, err := client.Do(req)
				check(err)
				reply.Reset()
				must(io.Copy(&reply, resp.Body))
				if check(resp.Body.Close()); resp.StatusCode != http.StatusOK || bytes.Count(reply.Bytes(), []byte("data: ")) < chunks {
					panic(fmt.Sprintf("%v answered %d: %.300s", s.cmd, resp.StatusCode, &reply))
				}
				calls.Add(1)
			}
		})
	}
	group.Wait()
	n := float64(calls.Load())
	return (s.cpu() - cpu).Seconds() * 1000 / n, n / time.Since(began).Seconds()
}

// compare loads the servers in turn, several times, so that a busy moment hits them alike.
// It returns the medians.
func compare(a api, s shape, clients int, servers ...*server) (cpuMillis, perSecond []float64) {
	const rounds = 9
	body := a.body(s)
	cpus, rates := make([][]float64, len(servers)), make([][]float64, len(servers))
	for round := range rounds + 1 {
		for i, server := range servers {
			if cpu, rate := server.load(a, body, clients, *span); round > 0 { // the first warms up
				cpus[i], rates[i] = append(cpus[i], cpu), append(rates[i], rate)
			}
		}
	}
	for i := range servers {
		cpuMillis, perSecond = append(cpuMillis, median(cpus[i])), append(perSecond, median(rates[i]))
	}
	return cpuMillis, perSecond
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
