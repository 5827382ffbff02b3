package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/report"
)

// usage is what one piece of work took.
type usage struct {
	wall, cpu   time.Duration
	peak        int64 // resident bytes
	lists, gets int64
}

// environment keeps a child away from the caller's AWS and product settings.
func (b *bench) environment(more ...string) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "AWS_") || strings.HasPrefix(variable, "HUDI_SENTINEL_") || strings.HasPrefix(variable, "GO")
	})
	return slices.Concat(inherited, awstest.Environment(b.endpoint), b.variables, more)
}

// measure runs a program to its end and returns its standard output.
func (b *bench) measure(ctx context.Context, program string, args ...string) (usage, []byte, error) {
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Env, command.Stdout, command.Stderr = b.environment("PYTHONPATH=test/lab"), &stdout, &stderr
	used, started := usage{lists: -b.s3.Lists.Load(), gets: -b.s3.Gets.Load()}, time.Now()
	if err := command.Start(); err != nil {
		return used, nil, err
	}
	// The peak that wait(2) reports would include this process's own, so it is read while the child lives.
	done, poll := make(chan error), time.NewTicker(10*time.Millisecond)
	defer poll.Stop()
	go func() { done <- command.Wait() }()
	for {
		select {
		case <-poll.C:
			used.peak = max(used.peak, peakResident(command.Process.Pid))
		case err := <-done:
			used.wall, used.cpu = time.Since(started), command.ProcessState.UserTime()+command.ProcessState.SystemTime()
			used.lists, used.gets = used.lists+b.s3.Lists.Load(), used.gets+b.s3.Gets.Load()
			if err != nil {
				err = fmt.Errorf("%s: %w: %.1000s%s", program, cmp.Or(ctx.Err(), err), &stdout, stderr.Bytes()[max(0, stderr.Len()-2000):])
			}
			return used, stdout.Bytes(), err
		}
	}
}

// median measures several times, and returns the median run with the highest peak of any.
func median(repeats int, measure func() (usage, error)) (usage, error) {
	var runs []usage
	var peak int64
	for range repeats {
		used, err := measure()
		if err != nil {
			return usage{}, err
		}
		runs, peak = append(runs, used), max(peak, used.peak)
	}
	middle := medianOf(runs, func(u usage) time.Duration { return u.wall })
	middle.peak = peak
	return middle, nil
}

// audit measures the command line's full audit of a generated table, whose files hold nothing.
func (b *bench) audit(ctx context.Context, location string, files int, metadata report.MetadataStatus) (usage, error) {
	return median(b.repeats, func() (usage, error) {
		used, output, err := b.measure(ctx, b.program("hudi-sentinel"), "audit", "--format", "json", "--verify-mb", "off", location)
		if err != nil {
			return used, err
		}
		var r report.Report
		if err := json.Unmarshal(output, &r); err != nil {
			return used, err
		}
		if r.MetadataTableStatus == nil || *r.MetadataTableStatus != metadata {
			return used, fmt.Errorf("the metadata table is not %s: %s", metadata, output)
		}
		return used, checkReport(r, files)
	})
}

// checkReport keeps a wrong or partial audit from passing as a fast one.
func checkReport(r report.Report, files int) error {
	if r.Status != report.StatusHealthy {
		return fmt.Errorf("%s is %s: %+v %+v", r.Location, r.Status, r.Failure, r.Findings)
	}
	if files > 0 && (r.Storage == nil || r.Storage.Total.Files != files) {
		return fmt.Errorf("%s has %d data files, but the audit saw %+v", r.Location, files, r.Storage)
	}
	return nil
}

func medianOf[T any](values []T, by func(T) time.Duration) T {
	slices.SortFunc(values, func(a, b T) int { return cmp.Compare(by(a), by(b)) })
	return values[len(values)/2]
}

func peakResident(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // it may have just ended
	_, after, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, _ = fmt.Sscan(after, &kibibytes)
	return kibibytes << 10
}

// cpuTime returns a live process's user and system time, in steps of 10 ms.
func cpuTime(pid int) (total time.Duration) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 12 {
		for _, field := range fields[11:13] {
			ticks, _ := strconv.Atoi(field)
			total += time.Duration(ticks) * 10 * time.Millisecond
		}
	}
	return total
}
