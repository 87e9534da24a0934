package sim

import (
	"cmp"
	"strings"
	"time"
)

// Limits are the account's. The zero value has none.
type Limits struct {
	// Rates throttles ELB, EC2, Auto Scaling, Route 53 and Parameter Store calls at AWS's rates.
	Rates bool
	// AutoScalingRate is how many calls a second Auto Scaling takes, with four times as many in a burst. AWS
	// says that all its calls share one limit, but not how large that is. The default is ELB's: 10.
	AutoScalingRate float64
	// Concurrency is how many invocations may run at once.
	Concurrency int
	// Balancers is the quota for each type of balancer.
	Balancers int
}

type rate struct {
	name          string
	burst, refill float64
}

type bucket struct {
	spent float64
	at    time.Time
}

func (l Limits) ratesOf(c *Call) []rate {
	switch c.Service {
	case ELB, ELBv2:
		own := rate{"write", 20, 3}
		switch {
		case !c.Write:
			own = rate{"read", 40, 10}
		case strings.HasPrefix(c.Operation, "Register") || strings.HasPrefix(c.Operation, "Deregister"):
			own = rate{"register", 20, 4}
		case oneOf(c.Operation, "CreateLoadBalancer", "SetSubnets"):
			own = rate{"intensive", 10, 0.2}
		}
		return []rate{{"account", 40, 10}, own}
	case AutoScaling:
		refill := cmp.Or(l.AutoScalingRate, 10)
		return []rate{{"account", 4 * refill, refill}}
	case EC2:
		// AWS gives each action a bucket of its own. One for all reads, and one for all writes, is the stricter reading.
		if c.Write {
			return []rate{{"write", 50, 5}}
		}
		return []rate{{"read", 100, 20}}
	case Route53:
		return []rate{{"account", 50, 10}}
	case SSM:
		if strings.Contains(c.Operation, "Command") || c.Operation == "DescribeInstanceInformation" {
			return []rate{{c.Operation, 40, 10}} // AWS publishes no rate for these. Each is taken to have ELB's
		}
		if c.Write {
			return []rate{{"write", 3, 3}}
		}
		return []rate{{"read", 40, 40}}
	}
	return nil
}

func (w *World) withinRate(c *Call) bool {
	if !w.set.Limits.Rates || c.Caller == Operator {
		return true
	}
	var taken []*bucket
	for _, r := range w.set.Limits.ratesOf(c) {
		key := string(c.Service) + r.name
		if w.buckets[key] == nil {
			w.buckets[key] = &bucket{at: w.now}
		}
		b := w.buckets[key]
		b.spent, b.at = max(0, b.spent-r.refill*float64(w.now.Sub(b.at))/float64(w.set.Timings.Second)), w.now
		if b.spent+1 > r.burst {
			return false
		}
		taken = append(taken, b)
	}
	for _, b := range taken {
		b.spent++
	}
	return true
}

func (w *World) throttled(s Service) error {
	switch {
	case s == EC2:
		return refusal("RequestLimitExceeded", "Request limit exceeded.")
	case oneOf(s, SSM, DynamoDB), oneOf(s, ELB, ELBv2) && !w.set.Facts.ShortThrottleCode:
		return refusal("ThrottlingException", "Rate exceeded")
	}
	return refusal("Throttling", "Rate exceeded")
}
