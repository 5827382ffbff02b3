package sentinel

import "runtime/debug"

// Shares of a process's memory, in percent. Between them lies room for the
// garbage collector, and above them for the binary and Lambda's own process.
const (
	auditShare = 60
	heapShare  = 85
)

// LimitMemory makes the garbage collector keep the process within so many MiB, and
// returns how much each of so many simultaneous audits may hold. 0 is no limit.
func LimitMemory(megabytes int64, audits int) (auditBytes int64) {
	if megabytes <= 0 {
		return 0
	}
	limit := megabytes << 20
	debug.SetMemoryLimit(min(limit*heapShare/100, debug.SetMemoryLimit(-1))) // GOMEMLIMIT may be lower
	return limit * auditShare / 100 / int64(max(audits, 1))
}

// cacheBytes leaves nearly all of a small function's memory to the audit.
func cacheBytes(auditBytes int64) int64 {
	const most = 64 << 20
	if auditBytes == 0 {
		return most
	}
	return min(most, auditBytes/16)
}
