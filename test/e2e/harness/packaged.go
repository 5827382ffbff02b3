package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Package returns the folder that `make dist` archives as the stack, with this machine's binaries.
func (s *Stack) Package() string {
	s.t.Helper()
	zips, folder := s.t.TempDir(), filepath.Join(s.t.TempDir(), "stack")
	functions, err := os.ReadDir(filepath.Join(Root(), "functions"))
	s.check(err)
	architecture := map[string]string{"amd64": "x86_64", "arm64": "arm64"}[runtime.GOARCH]
	for _, function := range functions {
		content, err := functionZip(s.Binary(function.Name()))
		s.check(err)
		s.check(os.WriteFile(filepath.Join(zips, function.Name()+"_"+architecture+".zip"), content, 0o600))
	}
	if result := s.Run(exec.Command("python3", filepath.Join(Root(), "mk", "stack.py"), zips, folder)); result.Code != 0 {
		s.t.Fatal(result.Stderr)
	}
	return folder
}
