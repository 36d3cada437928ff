package statedir

import (
	"os"
	"sync"
)

// maxLogBytes is the size at which a log is set aside.
const maxLogBytes = 10 << 20

// Log is a private file that several goroutines and processes may append to. When
// full it is renamed with the suffix ".1", in place of the one before.
type Log struct {
	path string
	mu   sync.Mutex
	file *os.File
}

// OpenLog opens or creates the log at path.
func OpenLog(path string) (*Log, error) {
	file, err := openAppend(path)
	if err != nil {
		return nil, err
	}
	return &Log{path: path, file: file}, nil
}

func openAppend(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}

// Write appends p in one piece.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if info, err := l.file.Stat(); err == nil && info.Size() >= maxLogBytes {
		l.rotate(info)
	}
	return l.file.Write(p)
}

// rotate starts a new file. If it cannot, a log that is too long beats a lost one.
func (l *Log) rotate(full os.FileInfo) {
	current, err := os.Lstat(l.path)
	if err == nil && !current.Mode().IsRegular() {
		return // a link such as /dev/stderr is not ours to rename
	}
	if err == nil && os.SameFile(current, full) { // else another process got there first
		_ = os.Rename(l.path, l.path+".1")
	}
	if file, err := openAppend(l.path); err == nil {
		_ = l.file.Close()
		l.file = file
	}
}

// Close closes the file.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.file.Close()
}
