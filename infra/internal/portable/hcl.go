package portable

import (
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// A block is the body of an HCL block or file. Expressions are text, which hclwrite.Format indents and aligns.
type block struct{ body *hclwrite.Body }

func newFile() *block { return &block{hclwrite.NewEmptyFile().Body()} }

func (b *block) set(name, expression string) *block {
	b.body.SetAttributeRaw(name, hclwrite.Tokens{{Bytes: []byte(expression)}})
	return b
}

func (b *block) add(kind string, labels ...string) *block {
	if len(b.body.Attributes())+len(b.body.Blocks()) > 0 {
		b.body.AppendNewline()
	}
	return &block{b.body.AppendNewBlock(kind, labels).Body()}
}

func (b *block) file(header string) []byte {
	return hclwrite.Format(append([]byte(header), b.body.BuildTokens(nil).Bytes()...))
}

// objectOf takes lines of the form "key = value".
func objectOf(fields ...string) string {
	if len(fields) == 0 {
		return "{}"
	}
	return "{\n" + strings.Join(fields, "\n") + "\n}"
}

// sequence writes a tuple or a call's arguments, on one line if that is short.
func sequence(open string, items []string, closing string) string {
	if line := strings.Join(items, ", "); len(line) < 80 && !strings.Contains(line, "\n") {
		return open + line + closing
	}
	return open + "\n" + strings.Join(items, ",\n") + ",\n" + closing
}

func quote(text string) string { return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes()) }

// escape makes a text literal within HCL's quotes.
func escape(text string) string {
	quoted := quote(text)
	return quoted[1 : len(quoted)-1]
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	wordBreak  = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

func objectKey(key string) string {
	if identifier.MatchString(key) && key != "for" {
		return key
	}
	return quote(key)
}

func snakeCase(name string) string {
	return strings.ToLower(strings.NewReplacer("/", "_", "-", "_").Replace(wordBreak.ReplaceAllString(name, "${1}_$2")))
}
