// Package store keeps specs, ledgers and outputs in Parameter Store, and status, holds, node records and leases in DynamoDB.
package store

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/fairlead/fairlead/pkg/names"
)

// Store is one deployment's parameters and table.
type Store struct {
	deployment names.Deployment
	ssm        *ssm.Client
	dynamodb   *dynamodb.Client
}

// New makes a store.
func New(cfg aws.Config, deployment names.Deployment) *Store {
	return &Store{deployment: deployment, ssm: ssm.NewFromConfig(cfg), dynamodb: dynamodb.NewFromConfig(cfg)}
}

// Revision tells the writes of a parameter apart. Only its time orders them, since versions restart at 1 after a delete.
type Revision struct {
	Version  int64     `json:"version"`
	Modified time.Time `json:"modified,omitzero"`
}

// Equal reports whether both are the same write.
func (r Revision) Equal(other Revision) bool {
	return r.Version == other.Version && r.Modified.Equal(other.Modified)
}

// Parameter is a stored value. SSM holds no empty one, so empty Text means that there is none.
type Parameter struct {
	Text string
	Revision
	// Encrypted marks a SecureString, whose Text is ciphertext.
	Encrypted bool
}

func parameter(p ssmtypes.Parameter) Parameter {
	return Parameter{aws.ToString(p.Value), Revision{p.Version, aws.ToTime(p.LastModifiedDate).UTC()}, p.Type == ssmtypes.ParameterTypeSecureString}
}

// Get returns the parameters that exist, by path.
func (s *Store) Get(ctx context.Context, paths ...string) (map[string]Parameter, error) {
	found := map[string]Parameter{}
	for batch := range slices.Chunk(paths, 10) {
		out, err := s.ssm.GetParameters(ctx, &ssm.GetParametersInput{Names: batch})
		if err != nil {
			return nil, err
		}
		for _, p := range out.Parameters {
			found[aws.ToString(p.Name)] = parameter(p)
		}
	}
	return found, nil
}

// List returns the parameters directly in a folder, by cluster.
func (s *Store) List(ctx context.Context, folder names.Folder) (map[string]Parameter, error) {
	found, _, err := s.ListSome(ctx, folder, math.MaxInt)
	return found, err
}

// ListSome is List, but stops once it has found more than a limit.
func (s *Store) ListSome(ctx context.Context, folder names.Folder, limit int) (found map[string]Parameter, stopped bool, err error) {
	found = map[string]Parameter{}
	path := s.deployment.Parameter(folder)
	for pages := ssm.NewGetParametersByPathPaginator(s.ssm, &ssm.GetParametersByPathInput{Path: &path}); pages.HasMorePages() && len(found) <= limit; {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, false, err
		}
		for _, p := range page.Parameters {
			if cluster := strings.TrimPrefix(aws.ToString(p.Name), path+"/"); names.CheckCluster(cluster) == nil {
				found[cluster] = parameter(p)
			}
		}
	}
	return found, len(found) > limit, nil
}

// Put writes a parameter, in the advanced tier only if its size needs that. Empty text deletes it.
func (s *Store) Put(ctx context.Context, path, text string) (version int64, err error) {
	if text == "" {
		_, err := s.ssm.DeleteParameter(ctx, &ssm.DeleteParameterInput{Name: &path})
		if _, gone := errors.AsType[*ssmtypes.ParameterNotFound](err); gone {
			return 0, nil
		}
		return 0, err
	}
	out, err := s.ssm.PutParameter(ctx, &ssm.PutParameterInput{
		Name: &path, Value: &text, Type: ssmtypes.ParameterTypeString, Tier: ssmtypes.ParameterTierIntelligentTiering, Overwrite: aws.Bool(true),
	})
	if err != nil {
		return 0, err
	}
	return out.Version, nil
}
