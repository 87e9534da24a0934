package awsclient

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"
)

// These stop a call that hangs from using up a whole invocation, so one that times
// out is left to the next look. Membership must get by without the table, and gives it less.
const (
	attemptTimeout = 8 * time.Second
	tableTimeout   = 2 * time.Second
)

// ErrOutOfTime is a paced call whose turn would come after the deadline. It was not sent.
var ErrOutOfTime = errors.New("out of time")

type (
	paceKey      struct{}
	urgentKey    struct{}
	insistentKey struct{}
	// unansweredKey holds a *bool, set when an attempt may have had an effect that its error does not show.
	unansweredKey struct{}
)

// Paced returns a context whose ELB calls, retries included, wait for the limiter.
func Paced(ctx context.Context, limiter *rate.Limiter) context.Context {
	return context.WithValue(ctx, paceKey{}, limiter)
}

// Insistent returns a context whose calls are sent again for as long as they are throttled. It is for the reads that all
// else in a sweep depends on: a burst of events must not make them fail, or start again from their first page.
func Insistent(ctx context.Context) context.Context {
	return context.WithValue(ctx, insistentKey{}, true)
}

// urgently has a paced call go at once, and later calls make up for it.
func urgently(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

// fanOut runs ELB reads at once, unless they are paced and would only queue.
func fanOut(ctx context.Context, reads ...func()) {
	if ctx.Value(paceKey{}) == nil {
		together(reads...)
		return
	}
	for _, read := range reads {
		read()
	}
}

// Configure adds pacing and a timeout for each attempt, and lifts the retry
// quota, which one broken cluster would use up for all the others.
func Configure(cfg aws.Config) aws.Config {
	base := cfg.Retryer
	if base == nil {
		base = func() aws.Retryer { return retry.NewStandard() }
	}
	cfg.Retryer = func() aws.Retryer { return unrationed{base()} }
	cfg.APIOptions = append(slices.Clone(cfg.APIOptions), func(stack *middleware.Stack) error {
		return errors.Join(stack.Initialize.Add(middleware.InitializeMiddlewareFunc("FairleadInsist", insist), middleware.Before),
			stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("FairleadAttempt", attempt), "Retry", middleware.After))
	})
	return cfg
}

type unrationed struct{ aws.Retryer }

func (unrationed) GetRetryToken(context.Context, error) (func(error) error, error) {
	return func(error) error { return nil }, nil
}

func insist(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
	for {
		out, metadata, err := next.HandleInitialize(ctx, in)
		if ctx.Value(insistentKey{}) == nil || !Throttled(err) || ctx.Err() != nil {
			return out, metadata, err
		}
	}
}

func attempt(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
	limiter, paced := ctx.Value(paceKey{}).(*rate.Limiter)
	limit := attemptTimeout
	switch service := awsmiddleware.GetServiceID(ctx); {
	case service == dynamodb.ServiceID:
		limit = tableTimeout
	case !paced || service != elb.ServiceID && service != classic.ServiceID:
	case ctx.Value(urgentKey{}) != nil:
		limiter.Reserve()
	case limiter.Wait(ctx) != nil:
		return middleware.FinalizeOutput{}, middleware.Metadata{}, ErrOutOfTime
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	out, metadata, err := next.HandleFinalize(ctx, in)
	if unanswered, asked := ctx.Value(unansweredKey{}).(*bool); asked && err != nil && !Refused(err) {
		*unanswered = true
	}
	return out, metadata, err
}
