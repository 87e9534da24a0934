package sim_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/fairlead/fairlead/pkg/sim"
)

func TestParameters(t *testing.T) {
	story(t, func(a account) {
		ctx, name, large := a.t.Context(), "/d/clusters/a", strings.Repeat("x", 5000)
		is(a, "double braces", a.put(name, "{{ x }}"), "ValidationException")
		is(a, "over 4 KB", a.put(name, large), "ValidationException")
		is(a, "its tier when asked to choose", must(a.ssm.PutParameter(ctx, &ssm.PutParameterInput{Name: &name, Value: &large, Type: "String", Tier: "Intelligent-Tiering"})).Tier, "Advanced")
		is(a, "no overwrite", codeOf(a.ssm.PutParameter(ctx, &ssm.PutParameterInput{Name: &name, Value: new("x")})), "ParameterAlreadyExists")
		a.put(name, "two")
		is(a, "versions", len(must(a.ssm.GetParameterHistory(ctx, &ssm.GetParameterHistoryInput{Name: &name})).Parameters), 2)
		must(a.ssm.DeleteParameter(ctx, &ssm.DeleteParameterInput{Name: &name}))
		is(a, "deleted", codeOf(a.ssm.GetParameter(ctx, &ssm.GetParameterInput{Name: &name})), "ParameterNotFound")
		a.put(name, "again")
		is(a, "versions restart", must(a.ssm.GetParameter(ctx, &ssm.GetParameterInput{Name: &name})).Parameter.Version, 1)
		is(a, "eleven names", codeOf(a.ssm.GetParameters(ctx, &ssm.GetParametersInput{Names: strings.Split("abcdefghijk", "")})), "ValidationException")
	})
}

func TestAnEmptyPageMayHaveAToken(t *testing.T) {
	story(t, func(a account) {
		a.Set(func(s *sim.Settings) { s.Facts.ShortPages = true })
		for n := range 25 {
			a.put(fmt.Sprint("/d/clusters/", n), "x")
		}
		a.put("/d/clusters/too/deep", "x")
		reader, sawEmpty := ssm.NewFromConfig(a.Config("reader")), false
		for range 100 {
			found := 0
			for pages := ssm.NewGetParametersByPathPaginator(reader, &ssm.GetParametersByPathInput{Path: new("/d/clusters")}); pages.HasMorePages(); {
				page := must(pages.NextPage(a.t.Context()))
				found += len(page.Parameters)
				sawEmpty = sawEmpty || len(page.Parameters) == 0 && page.NextToken != nil
			}
			is(a, "parameters", found, 25)
		}
		is(a, "an empty page with a token", sawEmpty, true)
	})
}
