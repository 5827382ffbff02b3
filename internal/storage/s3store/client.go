package s3store

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyendpoints "github.com/aws/smithy-go/endpoints"
	"github.com/aws/smithy-go/middleware"

	"hudi-sentinel/internal/storage/remote"
	"hudi-sentinel/internal/storage/stall"
)

const (
	maxConnections = 256              // a Lambda function has 1,024 file descriptors
	readTimeout    = 60 * time.Second // for writes; package stall watches reads
)

// NewClient returns an S3 client that suits parallel listing. It follows a
// bucket to its region, and uses path-style addressing on a custom endpoint:
// the one given, else the SDK's.
func NewClient(cfg aws.Config, endpoint string) *s3.Client {
	return s3.NewFromConfig(cfg, func(o *s3.Options) {
		if endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
		o.UsePathStyle = o.BaseEndpoint != nil
		// Many compatible servers reject the checksums that the SDK adds by default.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		if client, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			// Frozen, or every client that Paced derives would get a connection pool of its own.
			o.HTTPClient = stall.Guard(client.WithReadTimeout(readTimeout).WithTransportOptions(func(t *http.Transport) {
				t.MaxConnsPerHost, t.MaxIdleConnsPerHost, t.MaxIdleConns = maxConnections, maxConnections, maxConnections
			}).Freeze().Do)
		}
		o.RetryMaxAttempts = 0
		o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
			r.MaxAttempts, r.Backoff = remote.MaxSlowDownAttempts, retry.BackoffDelayerFunc(backoff)
			r.RateLimiter = ratelimit.None // the shared quota would let one throttled table fail the others
		})
		regions := &regionFollower{EndpointResolverV2: o.EndpointResolverV2}
		o.EndpointResolverV2 = regions
		o.APIOptions = append(o.APIOptions[:len(o.APIOptions):len(o.APIOptions)], eachAttempt("FollowRegion", regions.attempt))
	})
}

// Paced returns a client that shares client's connections and credentials and
// sends at most perSecond requests a second, retries included, in bursts of a
// tenth of that. Zero means no limit. Each SlowDown halves the rate, which then
// recovers gradually. Stores and writers that share the result share the limit.
func Paced(client *s3.Client, perSecond float64) *s3.Client {
	return s3.New(client.Options(), func(o *s3.Options) {
		o.APIOptions = append(o.APIOptions, eachAttempt("Pace", remote.NewPacer(perSecond, isSlowDown).Attempt))
	})
}

func backoff(attempt int, err error) (time.Duration, error) {
	return remote.Backoff(attempt, err, isSlowDown(err))
}

// eachAttempt runs around every try of a request, before it is addressed and signed.
func eachAttempt(name string, around func(ctx context.Context, send func(context.Context) error) error) func(*middleware.Stack) error {
	step := middleware.FinalizeMiddlewareFunc(name, func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (
		out middleware.FinalizeOutput, metadata middleware.Metadata, err error,
	) {
		err = around(ctx, func(ctx context.Context) (err error) {
			out, metadata, err = next.HandleFinalize(ctx, in)
			return err
		})
		return out, metadata, err
	})
	return func(stack *middleware.Stack) error { return stack.Finalize.Insert(step, "Retry", middleware.After) }
}

// regionFollower remembers the region that S3 names when it turns a request away.
type regionFollower struct {
	s3.EndpointResolverV2
	regions sync.Map // bucket to region
}

// addressed records where one attempt went.
type addressed struct{ bucket, region string }

type addressedKey struct{}

func (f *regionFollower) ResolveEndpoint(ctx context.Context, params s3.EndpointParameters) (smithyendpoints.Endpoint, error) {
	if region, ok := f.regions.Load(aws.ToString(params.Bucket)); ok {
		params.Region = region.(*string)
	}
	if sent, ok := ctx.Value(addressedKey{}).(*addressed); ok {
		*sent = addressed{aws.ToString(params.Bucket), aws.ToString(params.Region)}
	}
	return f.EndpointResolverV2.ResolveEndpoint(ctx, params)
}

func (f *regionFollower) attempt(ctx context.Context, send func(context.Context) error) error {
	var sent addressed
	err := send(context.WithValue(ctx, addressedKey{}, &sent))
	response := responseOf(err)
	if response == nil || response.StatusCode != http.StatusMovedPermanently && response.StatusCode != http.StatusBadRequest {
		return err
	}
	region := response.Header.Get("X-Amz-Bucket-Region")
	if region == "" || region == sent.region {
		return err
	}
	f.regions.Store(sent.bucket, &region)
	return retryable{err}
}

// retryable makes the SDK try the request again.
type retryable struct{ error }

func (r retryable) RetryableError() bool { return true }
func (r retryable) Unwrap() error        { return r.error }
