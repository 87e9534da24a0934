package sim

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

var (
	// ErrKilled ends an invocation that was killed, and every call that it makes afterwards.
	ErrKilled = errors.New("sim: the invocation was killed")
	// ErrTimedOut ends an invocation that reached its hard deadline.
	ErrTimedOut = errors.New("sim: the invocation timed out")
	// ErrUnavailable is an HTTP 503, which the SDK retries.
	ErrUnavailable = Refusal("ServiceUnavailable", "Service is unavailable. Try again later.")
)

// Refusal is an AWS error with the given code, for a Fault.
func Refusal(code, message string) error { return refusal(code, "%s", message) }

func refusal(code, format string, args ...any) error {
	return &smithy.GenericAPIError{Code: code, Message: fmt.Sprintf(format, args...)}
}

// typed makes one of the SDK's modelled errors, all of which have a Message.
func typed[E any](format string, args ...any) error {
	e := new(E)
	reflect.ValueOf(e).Elem().FieldByName("Message").Set(reflect.ValueOf(new(fmt.Sprintf(format, args...))))
	return any(e).(error)
}

func invalid(format string, args ...any) error { return refusal("ValidationError", format, args...) }

func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return invalid(format, args...)
}

func inRange(field string, v *int32, low, high int32) error {
	if v == nil || *v >= low && *v <= high {
		return nil
	}
	return invalid("Value '%d' at '%s' failed to satisfy constraint: Member must be between %d and %d", *v, field, low, high)
}

func atMost(field string, n, limit int) error {
	return unless(n <= limit, "Value at '%s' failed to satisfy constraint: Member must have length less than or equal to %d", field, limit)
}

func unsimulated(what string) error { return fmt.Errorf("sim: %s is not simulated", what) }

func lostReply() error {
	return &smithyhttp.RequestSendError{Err: errors.New("read: connection reset by peer")}
}

// overHTTP adds the status by which the SDK decides whether to retry.
func overHTTP(err error) error {
	api, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return err
	}
	status := http.StatusBadRequest
	switch code := api.ErrorCode(); {
	case oneOf(code, "ServiceUnavailable", "RequestLimitExceeded"):
		status = http.StatusServiceUnavailable
	case strings.HasPrefix(code, "Internal"):
		status = http.StatusInternalServerError
	case oneOf(code, "AccessDenied", "UnauthorizedOperation"):
		status = http.StatusForbidden
	case oneOf(code, "NoSuchHostedZone", "NoSuchChange"):
		status = http.StatusNotFound
	}
	return &awshttp.ResponseError{RequestID: "simulated", ResponseError: &smithyhttp.ResponseError{
		Response: &smithyhttp.Response{Response: &http.Response{StatusCode: status, Header: http.Header{}}}, Err: err,
	}}
}
