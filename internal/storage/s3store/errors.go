package s3store

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	smithy "github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"hudi-sentinel/internal/storage"
)

var errNotListing = errors.New("the answer is not an S3 listing: check endpoint_url")

// explained is an SDK error with a message for people and, perhaps, a kind from package storage.
type explained struct {
	message string
	causes  []error
}

func (e *explained) Error() string   { return e.message }
func (e *explained) Unwrap() []error { return e.causes }

// explain names the cause of an SDK error, without the request ids that would
// make one fault look like many.
func explain(err error) error { return explainNeeding("s3:ListBucket and s3:GetObject", err) }

// explainNeeding is explain for a request that needs other permissions.
func explainNeeding(actions string, err error) error {
	because := func(kind error, message string) error { return &explained{message, []error{kind, err}} }
	var (
		noCredentials *CredentialsError
		answer        smithy.APIError
		unsent        *smithyhttp.RequestSendError
	)
	switch {
	case errors.As(err, &noCredentials):
		if noCredentials.Transient {
			return noCredentials
		}
		return because(storage.ErrAccessDenied, "access denied: "+noCredentials.Error())
	case errors.Is(err, context.Canceled):
		return context.Canceled
	case errors.Is(err, errNotListing):
		return errNotListing
	case errors.Is(err, storage.ErrStalled):
		stalled := err
		for cause := err; errors.Is(cause, storage.ErrStalled) && errors.Unwrap(cause) != nil; cause = errors.Unwrap(cause) {
			stalled = cause // without the SDK's words around it
		}
		return stalled
	case errors.As(err, &unsent):
		return &explained{"cannot reach the server: " + rootCause(unsent).Error(), []error{err}}
	case !errors.As(err, &answer):
		return err
	}
	code := answer.ErrorCode()
	said := strings.TrimSuffix(code+": "+answer.ErrorMessage(), ": ")
	switch status := StatusCode(err); {
	case code == "NoSuchBucket":
		return because(storage.ErrNoBucket, storage.ErrNoBucket.Error())
	case code == "NoSuchKey", code == "NoSuchVersion":
		return because(storage.ErrNotFound, storage.ErrNotFound.Error())
	case code == "InvalidObjectState":
		return because(storage.ErrArchived, storage.ErrArchived.Error()+" ("+said+")")
	case isSlowDown(err):
		return &explained{"the server kept asking to slow down: lower max_requests_per_second (" + said + ")", []error{err}}
	case strings.HasPrefix(code, "KMS.") && status < 500, status == http.StatusForbidden && strings.Contains(said, "kms:"):
		return because(storage.ErrAccessDenied, "access denied by KMS: the object's key must be enabled and allow kms:Decrypt ("+said+")")
	case code == "InvalidAccessKeyId", code == "SignatureDoesNotMatch", code == "ExpiredToken", code == "InvalidToken":
		return because(storage.ErrAccessDenied, "access denied: the credentials are wrong or have expired ("+said+")")
	case status == http.StatusForbidden, status == http.StatusUnauthorized:
		return because(storage.ErrAccessDenied, "access denied: reading needs "+actions+" ("+said+")")
	case code == "PermanentRedirect", code == "AuthorizationHeaderMalformed", code == "IllegalLocationConstraintException":
		return &explained{"the bucket is in another region: set aws_region (" + said + ")", []error{err}}
	default:
		return &explained{fmt.Sprintf("the server answered %d (%s)", status, said), []error{err}}
	}
}

// CredentialsError is a failure to get the credentials for a request. A
// provider returns it so that the failure is not taken for S3's own answer.
type CredentialsError struct {
	Err       error
	Transient bool // nobody refused: the source could not be reached or was busy
}

func (e *CredentialsError) Error() string { return e.Err.Error() }

// RetryableError tells the SDK that the provider has done its own retrying.
func (e *CredentialsError) RetryableError() bool { return false }

// rootCause drops the wrappers that quote the request's URL.
func rootCause(err *smithyhttp.RequestSendError) error {
	if inner := errors.Unwrap(err.Err); inner != nil {
		return inner
	}
	return err.Err
}

func errorCode(err error) string {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return answer.ErrorCode()
	}
	return ""
}

// StatusCode returns the HTTP status behind an error of the SDK, or 0.
func StatusCode(err error) int {
	if response := responseOf(err); response != nil {
		return response.StatusCode
	}
	return 0
}

func responseOf(err error) *smithyhttp.Response {
	var answered interface{ HTTPResponse() *smithyhttp.Response }
	if errors.As(err, &answered) && answered.HTTPResponse() != nil && answered.HTTPResponse().Response != nil {
		return answered.HTTPResponse()
	}
	return nil
}

func isSlowDown(err error) bool {
	return strings.HasPrefix(errorCode(err), "SlowDown") || StatusCode(err) == http.StatusTooManyRequests
}

// isRefusedParameter recognises how directory buckets and simple servers refuse StartAfter.
func isRefusedParameter(err error) bool {
	status := StatusCode(err)
	return status == http.StatusNotImplemented || status == http.StatusBadRequest && !errors.Is(err, storage.ErrAccessDenied)
}
