package store

import (
	"errors"

	ddbtypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

// NoTable reports whether a call failed because the deployment's table does not exist.
func NoTable(err error) bool {
	_, is := errors.AsType[*ddbtypes.ResourceNotFoundException](err)
	return is
}
