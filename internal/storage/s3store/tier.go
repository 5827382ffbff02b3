package s3store

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"hudi-sentinel/internal/storage"
)

// tierOf takes a class that it does not know for a readable one.
func tierOf(class types.ObjectStorageClass, restore *types.RestoreStatus) storage.Tier {
	switch class {
	case types.ObjectStorageClassGlacier, types.ObjectStorageClassDeepArchive:
		if restore != nil && !aws.ToBool(restore.IsRestoreInProgress) && restore.RestoreExpiryDate != nil {
			return storage.TierRestored
		}
		return storage.TierArchived
	case types.ObjectStorageClassStandardIa, types.ObjectStorageClassOnezoneIa,
		types.ObjectStorageClassGlacierIr, types.ObjectStorageClassIntelligentTiering:
		return storage.TierCostly
	default:
		return storage.TierStandard
	}
}

// ListPage implements storage.Pager. The keys of one page share their memory.
//
// S3 says which archived objects are restored only when asked, and other servers
// may refuse the question. So it is first put once a page has such an object, at
// the cost of asking for that page twice.
func (s *Store) ListPage(ctx context.Context, request storage.PageRequest) (storage.Page, error) {
	if s.tellsRestores.Load() {
		return s.listPage(ctx, request, true)
	}
	page, err := s.listPage(ctx, request, false)
	if err != nil || s.refusesRestores.Load() || !slices.ContainsFunc(page.Objects, storage.Object.Archived) {
		return page, err
	}
	detailed, err := s.listPage(ctx, request, true)
	if isRefusedParameter(err) || errors.Is(err, storage.ErrAccessDenied) && StatusCode(err) == http.StatusForbidden {
		s.refusesRestores.Store(true)
		return page, nil
	}
	if err == nil {
		s.tellsRestores.Store(true)
	}
	return detailed, err
}
