package awsclient

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/fairlead/fairlead/pkg/names"
)

const (
	// zoneRolesReuse is short, so that a role which the stack has just been given is used from the next sweep on.
	zoneRolesReuse = 55 * time.Second
	// renewEarly is how long before its end a session is replaced.
	renewEarly = 5 * time.Minute
)

// zoneRoles gets credentials for the hosted zones that are in other accounts.
type zoneRoles struct {
	deployment names.Deployment
	ssm        *ssm.Client
	sts        *sts.Client
	listed     atomic.Pointer[zoneList]
	// sessions holds an *aws.CredentialsCache for each session.
	sessions sync.Map
}

type zoneList struct {
	roles map[string]zoneRole
	read  time.Time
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
	// Round drops the monotonic reading, which may stand still while Lambda freezes a function.
	path, now := z.deployment.ZoneRoles(), time.Now().Round(0)
	if last := z.listed.Load(); last != nil && now.Sub(last.read) < zoneRolesReuse {
		return last.roles, nil
	}
	out, err := z.ssm.GetParameters(ctx, &ssm.GetParametersInput{Names: []string{path}})
	if err != nil {
		return nil, err
	}
	var roles map[string]zoneRole
	if len(out.Parameters) > 0 {
		if roles, err = parseZoneRoles(path, aws.ToString(out.Parameters[0].Value)); err != nil {
			return nil, err
		}
	}
	z.listed.Store(&zoneList{roles, now})
	return roles, nil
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
	role := stscreds.NewAssumeRoleProvider(z.sts, s.role, func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName, o.Policy = s.name, optional(s.policy) })
	cached, _ := z.sessions.LoadOrStore(s, aws.NewCredentialsCache(role, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewEarly }))
	provider := cached.(*aws.CredentialsCache)
	_, err := provider.Retrieve(ctx) // here, so that a refusal names AssumeRole and not the call to Route 53
	return zoneAccess{func(o *route53.Options) { o.Credentials = provider }}, err
}
