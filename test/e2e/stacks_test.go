//go:build e2e

package e2e

import (
	"encoding/csv"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hudi-sentinel/internal/report"
	"hudi-sentinel/test/e2e/harness"
)

func TestStacksOfOneNameInTwoAccountsAndRegionsMakeOneView(t *testing.T) {
	t.Parallel()
	home := harness.New(t)
	home.UploadFixture("sound", "lake/users", longDead)
	home.Deploy(nil).RunSchedule(report.DepthFull)
	abroad := home.Elsewhere("222222222222", "eu-west-1")
	crashed := abroad.UploadFixture("crashed-writer", "lake/orders", longDead)
	abroad.Deploy(nil).RunSchedule(report.DepthFull)

	credentials := filepath.Join(t.TempDir(), "credentials")
	must(t, os.WriteFile(credentials, []byte("[emea]\naws_access_key_id = 222222222222\naws_secret_access_key = testing\n"), 0o600))
	name, abroadLabel := home.Name, home.Name+"/eu-west-1/emea"
	cli := func(args ...string) harness.Result {
		command := exec.Command(home.Binary("hudi-sentinel"), append(args, "--stack", name, "--stack", name+",region=eu-west-1,profile=emea")...)
		command.Env = []string{"AWS_SHARED_CREDENTIALS_FILE=" + credentials}
		return home.Run(command)
	}
	flags := " --stack " + name + " --stack-region eu-west-1 --profile emea"
	expectExit(t, cli("status"), 0, "2 tables: 1 critical", abroadLabel, "`hudi-sentinel status "+crashedName+flags+"`")
	expectExit(t, cli("status", crashedName), 0, "`hudi-sentinel repair "+crashed+flags+"`")
	expectExit(t, cli("status", "--stack", name+",region=us-east-1"), 0, "2 tables: ") // one stack, spelt twice

	rows, err := csv.NewReader(strings.NewReader(cli("status", "--format", "csv").Stdout)).ReadAll()
	must(t, err)
	if at := slices.Index(rows[0], "stack"); len(rows) != 3 || rows[1][at] != abroadLabel || rows[2][at] != name {
		t.Errorf("the rows are %q", rows)
	}
	expectExit(t, cli("report", "--out", "-"), 0, "1 of 2 tables is critical", abroadLabel)

	// A stack that cannot be read hides no other, and never passes for good news.
	expectExit(t, cli("status", "--stack", "gone"), 3, "The stack gone could not be read", crashedName, soundName)
	expectExit(t, cli("report", "--out", "-", soundName, "--stack", "gone"), 3, "<h1>1 stack could not be read</h1>", soundName)
}
