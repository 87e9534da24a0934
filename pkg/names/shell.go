package names

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./-]+$`)

// Shell joins words into a command that a POSIX shell splits into those same words.
func Shell(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if !plainWord.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}

// Command is the fairlead command line that runs verb on this cluster.
func (c Cluster) Command(verb string, args ...string) string {
	words := []string{"fairlead", verb}
	if c.Deployment != Default {
		words = append(words, "--deployment", string(c.Deployment))
	}
	if strings.HasPrefix(c.Name, "-") {
		words = append(words, "--")
	}
	return Shell(append(append(words, c.Name), args...)...)
}
