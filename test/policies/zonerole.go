package policies

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// root is found at the start, because a script test changes the working directory.
var root, rootErr = moduleRoot()

func moduleRoot() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cdk.json")); err == nil {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			err = errors.New("not inside a checkout of Fairlead")
		}
	}
	return "", err
}

// ZoneRole is the policy that the manual gives a role in a DNS account, with this zone and record in its place.
func ZoneRole(zone, record string) ([]byte, error) {
	if rootErr != nil {
		return nil, rootErr
	}
	page, err := os.ReadFile(filepath.Join(root, "docs", "install.md"))
	_, rest, found := strings.Cut(string(page), "<!-- role policy -->\n```json\n")
	if !found {
		return nil, errors.Join(err, errors.New("docs/install.md has no role policy"))
	}
	policy, _, _ := strings.Cut(rest, "```")
	return []byte(strings.NewReplacer("Z0123456789ABCDEFGHIJ", zone, "api.prod.example.com", record).Replace(policy)), nil
}
