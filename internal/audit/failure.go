package audit

import (
	"context"
	"errors"

	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/memory"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/inventory"
)

var (
	errNoTable     = errors.New("no Hudi table here: nothing is under .hoodie/")
	errUnsupported = errors.New("unsupported table version")
	errLayout      = errors.New("the timeline is not where the table's version puts it")
	errRestoring   = errors.New("is running, so the table is between two states and Hudi refuses writes")
	errMoved       = errors.New("the table changed faster than it could be read")
)

// FailureOf says what an error means for an audit, and what to do about it.
func FailureOf(err error) *report.Failure {
	failure := &report.Failure{
		Kind: report.FailureUnreadable, Message: err.Error(),
		Remedy: "Check that the storage can be reached, then audit again.",
	}
	switch {
	case errors.Is(err, errNoTable):
		failure.Kind, failure.Remedy = report.FailureNoTable, "Check the location: it is the folder that holds `.hoodie`. If the table was removed on purpose, retire it."
	case errors.Is(err, storage.ErrNoBucket):
		failure.Kind, failure.Remedy = report.FailureNoTable, "Check the bucket's name and the endpoint."
	case errors.Is(err, errUnsupported):
		failure.Kind, failure.Remedy = report.FailureUnsupported, "Use a release of hudi-sentinel that knows this table version."
	case errors.Is(err, errLayout):
		failure.Remedy = "If an upgrade or downgrade is running, wait for it. Otherwise repeat it, or put back the right hoodie.properties."
	case errors.Is(err, errMoved):
		failure.Remedy = "Audit again. If this repeats, the writer archives commits faster than the table can be listed: raise `hoodie.keep.min.commits`."
	case errors.Is(err, errRestoring):
		failure.Kind, failure.Remedy = report.FailureRestoring, "Wait for the restore to finish, then audit again."
	case errors.Is(err, storage.ErrGarbled):
		failure.Remedy = "Audit again. If this repeats, look for a proxy between the audit and the storage."
	case errors.Is(err, storage.ErrStalled):
		failure.Remedy = "Check the server, and any proxy or firewall between the audit and it. Then audit again."
	case errors.Is(err, storage.ErrArchived):
		failure.Remedy = "Restore the object, and keep the table out of lifecycle rules and Intelligent-Tiering's archive tiers. Hudi cannot read it either."
	case errors.Is(err, storage.ErrAccessDenied):
		failure.Kind, failure.Remedy = report.FailureAccessDenied, "Grant list and get on the table, and decrypt on its KMS key. A Requester Pays bucket also needs `requester_pays`. `hudi-sentinel doctor` checks them."
	case errors.Is(err, context.DeadlineExceeded):
		failure.Kind, failure.Remedy = report.FailureTimeLimit, "Give the function more memory, which adds CPU, or raise `max_requests_per_second`; or run this table's full audits with `hudi-sentinel run`, which has no time limit."
	case errors.Is(err, timeline.ErrHugePlan):
		failure.Kind, failure.Remedy = report.FailureMemoryLimit, "More memory does not help. The table can be audited again once that instant has completed, or Hudi has archived it."
	case errors.Is(err, memory.ErrExceeded) || errors.Is(err, inventory.ErrMemoryLimit) || errors.Is(err, storage.ErrTooLarge):
		failure.Kind, failure.Remedy = report.FailureMemoryLimit, "Give the audit more memory, or run this table's full audits with `hudi-sentinel run` on a larger machine."
	case errors.Is(err, context.Canceled):
		failure.Remedy = "Audit again."
	}
	return failure
}
