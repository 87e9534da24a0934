package sim

import (
	"cmp"
	"math/big"
	"regexp"
	"slices"
	"strings"

	ddbtypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

var (
	conditionToken = regexp.MustCompile(`[#:]?\w+|<=|>=|<>|\S`)
	// reservedWords are those of DynamoDB's several hundred that a lease or a status is likely to use.
	reservedWords = strings.Fields("AT BY COUNT DATA DATE END FORMAT HOLD ITEM KEY NAME OWNER START STATE STATUS TIME TIMESTAMP TOKEN TTL TYPE UNTIL VALUE")
)

type condition struct {
	expression *string
	names      map[string]string
	values     wireItem
	returns    ddbtypes.ReturnValuesOnConditionCheckFailure
}

func (c condition) check(stored map[string]scalar) error {
	values, err := scalars(c.values)
	e := evaluation{tokens: conditionToken.FindAllString(value(c.expression), -1), names: c.names, values: values, stored: stored, err: err}
	for name := range c.names {
		e.require(slices.Contains(e.tokens, name), "a name in ExpressionAttributeNames is unused")
	}
	for name := range values {
		e.require(slices.Contains(e.tokens, name), "a value in ExpressionAttributeValues is unused")
	}
	e.require((c.names == nil || len(c.names) > 0) && (c.values == nil || len(c.values) > 0), "ExpressionAttributeNames and ExpressionAttributeValues must not be empty")
	holds := c.expression == nil || e.or()
	if e.require(len(e.tokens) == 0, "syntax error"); e.err != nil || holds {
		return e.err
	}
	return &ddbtypes.ConditionalCheckFailedException{Message: new("The conditional request failed"), Item: ifAsked(c.returns, stored)}
}

// evaluation parses and evaluates a condition in one descent.
type evaluation struct {
	tokens         []string
	names          map[string]string
	values, stored map[string]scalar
	err            error
}

func (e *evaluation) require(ok bool, problem string) {
	e.err = cmp.Or(e.err, rejected(ok, "Invalid ConditionExpression: %s", problem))
}

func (e *evaluation) next() (token string) {
	if e.require(len(e.tokens) > 0, "syntax error"); len(e.tokens) > 0 {
		token, e.tokens = e.tokens[0], e.tokens[1:]
	}
	return token
}

func (e *evaluation) take(token string) bool {
	return len(e.tokens) > 0 && strings.EqualFold(e.tokens[0], token) && e.next() != ""
}

func (e *evaluation) or() bool {
	holds := e.and()
	for e.take("OR") {
		holds = e.and() || holds
	}
	return holds
}

func (e *evaluation) and() bool {
	holds := e.term()
	for e.take("AND") {
		holds = e.term() && holds
	}
	return holds
}

func (e *evaluation) term() bool {
	if e.take("(") {
		holds := e.or()
		e.require(e.take(")"), "syntax error")
		return holds
	}
	if wanted := e.take("attribute_exists"); wanted || e.take("attribute_not_exists") {
		e.require(e.take("("), "syntax error")
		_, exists := e.operand()
		e.require(e.take(")"), "syntax error")
		return exists == wanted
	}
	left, hasLeft := e.operand()
	operator := e.next()
	right, hasRight := e.operand()
	e.require(oneOf(operator, "=", "<>", "<", "<=", ">", ">="), "syntax error")
	if !hasLeft || !hasRight || left.numeric != right.numeric {
		return operator == "<>"
	}
	return strings.Contains(operator, []string{"<", "=", ">"}[left.compare(right)+1])
}

func (s scalar) compare(other scalar) int {
	a, okA := new(big.Rat).SetString(s.text)
	b, okB := new(big.Rat).SetString(other.text)
	if s.numeric && okA && okB {
		return a.Cmp(b)
	}
	return strings.Compare(s.text, other.text)
}

func (e *evaluation) operand() (v scalar, exists bool) {
	name := e.next()
	switch {
	case strings.HasPrefix(name, ":"):
		v, exists = e.values[name]
		e.require(exists, "the value "+name+" is not defined")
		return v, exists
	case strings.HasPrefix(name, "#"):
		e.require(e.names[name] != "", "the name "+name+" is not defined")
		name = e.names[name]
	default:
		e.require(!oneOf(strings.ToUpper(name), reservedWords...), name+" is a reserved keyword")
	}
	v, exists = e.stored[name]
	return v, exists
}
