package awsclient

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/smithy-go"

	"github.com/fairlead/fairlead/pkg/resource"
)

// ErrNotPending is AWS's answer about a hook that is not holding the instance.
var ErrNotPending = errors.New("no such lifecycle action is pending")

// Failure is a read that failed.
type Failure struct {
	Resource resource.ID
	Err      error
}

// failures collects the reads that fail during one look.
type failures struct {
	mu   sync.Mutex
	list []Failure
}

// ok notes a failure, and reports whether there was none.
func (f *failures) ok(id resource.ID, err error) bool {
	if err != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.list = append(f.list, Failure{id, err})
	}
	return err == nil
}

func (f *failures) sorted() []Failure {
	return slices.SortedFunc(slices.Values(f.list), func(a, b Failure) int { return cmp.Compare(a.Resource.String(), b.Resource.String()) })
}

func code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// Gone reports whether a read failed only because its resource was deleted after it was listed.
func Gone(err error) bool { return strings.HasSuffix(code(err), "NotFound") }

// Throttled reports whether AWS refused a call for its rate.
func Throttled(err error) bool {
	_, is := retry.DefaultThrottleErrorCodes[code(err)]
	return is
}

// ignore treats as success the errors that say the work is already done.
func ignore(err error, codes ...string) error {
	if err != nil && slices.Contains(codes, code(err)) {
		return nil
	}
	return err
}

// Denied reports whether IAM refused the call.
func Denied(err error) bool {
	return strings.HasPrefix(code(err), "AccessDenied") || code(err) == "UnauthorizedOperation"
}

// unsure is the error of a call's last attempt, after an earlier one went unanswered.
type unsure struct{ error }

func (u unsure) Unwrap() error { return u.error }

// Refused reports whether a call certainly had no effect.
func Refused(err error) bool {
	if _, is := errors.AsType[unsure](err); is {
		return false
	}
	answered, ok := errors.AsType[interface {
		error
		HTTPStatusCode() int
	}](err)
	return errors.Is(err, ErrOutOfTime) || code(err) != "" && (!ok || answered.HTTPStatusCode() < 500)
}

// Transient reports whether the same call may well succeed shortly.
func Transient(err error) bool {
	return !Refused(err) || errors.Is(err, ErrOutOfTime) || Throttled(err) || Gone(err) ||
		slices.Contains([]string{"ResourceInUse", "DependencyViolation", "InvalidGroup.Duplicate", "TooManyUpdates", "ResourceContention"}, code(err))
}

// Explain words an error without its request id, so that the same fault reads the same each time.
func Explain(err error) string {
	if batch, ok := errors.AsType[*r53types.InvalidChangeBatch](err); ok && len(batch.Messages) > 0 {
		return "ChangeResourceRecordSets: InvalidChangeBatch: " + strings.Join(batch.Messages, "; ") // its own message says nothing
	}
	operation, isCall := errors.AsType[*smithy.OperationError](err)
	if api, ok := errors.AsType[smithy.APIError](err); ok && isCall {
		return fmt.Sprintf("%s: %s: %s", operation.Operation(), api.ErrorCode(), api.ErrorMessage())
	}
	return err.Error()
}
