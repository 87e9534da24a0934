package awsclient

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/fairlead/fairlead/pkg/names"
)

const (
	// zoneRolesReuse is short, so that a role which the stack has just been given is used from the next sweep on.
	zoneRolesReuse = 55 * time.Second
	// sessionLength is the shortest that STS gives, and sessionReuse ends well within it.
	sessionLength = 15 * time.Minute
	sessionReuse  = 10 * time.Minute
)

// zoneRoles gets credentials for the hosted zones that are in other accounts.
type zoneRoles struct {
	deployment names.Deployment
	ssm        *ssm.Client
	sts        *sts.Client
	listed     cache[string, map[string]zoneRole]
	sessions   cache[session, aws.CredentialsProvider]
}

// zoneRole is empty for a zone of this account.
type zoneRole struct {
	arn     string
	records []string
}

type session struct{ role, name, policy string }

// zoneAccess is the options for a Route 53 call on one zone. It is empty for a zone of this account.
type zoneAccess = []func(*route53.Options)

func newZoneRoles(cfg aws.Config, deployment names.Deployment) *zoneRoles {
	return &zoneRoles{deployment: deployment, ssm: ssm.NewFromConfig(cfg), sts: sts.NewFromConfig(cfg)}
}

func (z *zoneRoles) toRead(ctx context.Context, zoneID string) (zoneAccess, error) {
	role, err := z.roleOf(ctx, zoneID)
	if role.arn == "" {
		return nil, err
	}
	return z.assume(ctx, session{role: role.arn, name: z.deployment.ReadSession()})
}

// toWrite narrows the session to the names that the stack grants, however much the role itself allows.
func (z *zoneRoles) toWrite(ctx context.Context, zoneID string) (zoneAccess, error) {
	role, err := z.roleOf(ctx, zoneID)
	if role.arn == "" {
		return nil, err
	}
	records, _ := json.Marshal(role.records) // Strings always marshal.
	return z.assume(ctx, session{role: role.arn, name: z.deployment.WriteSession(), policy: fmt.Sprintf(sessionPolicy, records)})
}

const sessionPolicy = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"route53:ChangeResourceRecordSets","Resource":"*",` +
	`"Condition":{"ForAllValues:StringLike":{"route53:ChangeResourceRecordSetsNormalizedRecordNames":%s,` +
	`"route53:ChangeResourceRecordSetsRecordTypes":["A","AAAA","CNAME"]}}}]}`

func (z *zoneRoles) roleOf(ctx context.Context, zoneID string) (zoneRole, error) {
	roles, err := z.all(ctx)
	return roles[zoneID], err
}

// all is by zone id.
func (z *zoneRoles) all(ctx context.Context) (map[string]zoneRole, error) {
	path := z.deployment.ZoneRoles()
	return z.listed.get(path, zoneRolesReuse, func() (map[string]zoneRole, error) {
		out, err := z.ssm.GetParameters(ctx, &ssm.GetParametersInput{Names: []string{path}})
		switch {
		case Denied(err):
			// The policies of a stack from before zones had roles lack this grant. If the
			// zone is in another account after all, Route 53 denies the call that follows.
			return nil, nil
		case err != nil || len(out.Parameters) == 0:
			return nil, err
		}
		return parseZoneRoles(path, aws.ToString(out.Parameters[0].Value))
	})
}

func parseZoneRoles(path, text string) (map[string]zoneRole, error) {
	roles := map[string]zoneRole{}
	for line := range strings.Lines(text) {
		switch fields := strings.Fields(line); len(fields) {
		case 1:
			roles[fields[0]] = zoneRole{}
		case 3:
			roles[fields[0]] = zoneRole{arn: fields[1], records: strings.Split(fields[2], ",")}
		default:
			return nil, fmt.Errorf("the parameter %s has the line %q, where the stack writes a zone, or a zone, a role and record names", path, line)
		}
	}
	return roles, nil
}

func (z *zoneRoles) assume(ctx context.Context, s session) (zoneAccess, error) {
	provider, err := z.sessions.get(s, sessionReuse, func() (aws.CredentialsProvider, error) {
		out, err := z.sts.AssumeRole(ctx, &sts.AssumeRoleInput{
			RoleArn: &s.role, RoleSessionName: &s.name, Policy: optional(s.policy), DurationSeconds: new(int32(sessionLength.Seconds())),
		})
		if err != nil {
			return nil, err
		}
		keys := out.Credentials
		return credentials.NewStaticCredentialsProvider(aws.ToString(keys.AccessKeyId), aws.ToString(keys.SecretAccessKey), aws.ToString(keys.SessionToken)), nil
	})
	if err != nil {
		return nil, err
	}
	return zoneAccess{func(o *route53.Options) { o.Credentials = provider }}, nil
}

// cache keeps values for a time. It holds no lock during a load, so a call that hangs delays only its own caller.
type cache[K comparable, V any] struct{ entries sync.Map }

func (c *cache[K, V]) get(key K, reuse time.Duration, load func() (V, error)) (V, error) {
	type entry struct {
		value V
		until time.Time
	}
	// Round drops the monotonic reading, which may stand still while Lambda freezes a function.
	now := time.Now().Round(0)
	if found, ok := c.entries.Load(key); ok && now.Before(found.(entry).until) {
		return found.(entry).value, nil
	}
	value, err := load()
	if err == nil {
		c.entries.Store(key, entry{value, now.Add(reuse)})
	}
	return value, err
}
