package cli

import (
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/cli/screen"
	"hudi-sentinel/internal/cli/session"
	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/report"
)

func newVerifyCommand(a *app) *cobra.Command {
	var b session.Batch
	var part string
	cmd := &cobra.Command{
		Use:     "verify TABLE...",
		GroupID: groupCheck,
		Short:   "Audit tables, and read every live file's contents too",
		Long: `Makes a full audit, decodes every page and log block that a query would read, and
looks for duplicate keys. That downloads all of the table's live data, from any
storage class that can be read. It stores and sends nothing, and exits as audit does.

--part N/T reads one of T fixed shares, so that T nights or machines cover the table.`,
		Example: `  hudi-sentinel verify s3://lake/warehouse/orders
  hudi-sentinel verify s3://lake/warehouse/orders --part 3/7`,
		Annotations: screen.WithPrometheus,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if b.Verify, err = parsePart(part); err != nil {
				return err
			}
			if b.Depth != report.DepthFull {
				return usage.Errorf("verify always reads at full depth")
			}
			// Keys are most of the heap and hold no pointers, so collecting often costs little and halves the peak.
			defer debug.SetGCPercent(debug.SetGCPercent(20))
			return a.audit(cmd, &b, args, false)
		},
	}
	b.AddFlags(cmd)
	cmd.Flags().Lookup("depth").Hidden = true
	cmd.Flags().StringVar(&part, "part", "1/1", "read only share `N/T` of the table")
	a.AddAsOfFlag(cmd)
	usage.AddSettingFlags(cmd, config.GroupAccess, config.GroupThresholds, config.GroupWriter)
	cmd.Flags().Lookup("verify-mb").Hidden = true
	return cmd
}

func parsePart(text string) (*audit.Verify, error) {
	const mostParts = 1_000_000
	left, right, _ := strings.Cut(text, "/")
	part, _ := strconv.Atoi(usage.Trim(left))
	parts, _ := strconv.Atoi(usage.Trim(right))
	if part < 1 || part > parts || parts > mostParts {
		return nil, usage.Errorf("--part takes N/T, such as 3/7, with N from 1 to T and T up to %d; %q is not that", mostParts, text)
	}
	return &audit.Verify{Part: part, Parts: parts}, nil
}
