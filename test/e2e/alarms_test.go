//go:build e2e

package e2e_test

import (
	"net/http"

	"github.com/aws/smithy-go/encoding/cbor"
)

const cborProtocol = "rpc-v2-cbor"

// alarms keeps CloudWatch's alarms, by name, for OpenTofu's provider. It calls CloudWatch in CBOR, which moto does not read.
type alarms map[cbor.String]cbor.Map

func (a alarms) answer(w http.ResponseWriter, operation string, body []byte) {
	decoded, _ := cbor.Decode(body)
	in, _ := decoded.(cbor.Map)
	names, _ := in["AlarmNames"].(cbor.List)
	found := cbor.List{}
	switch operation {
	case "PutMetricAlarm":
		name := in["AlarmName"].(cbor.String)
		in["AlarmArn"] = "arn:aws:cloudwatch:" + region + ":123456789012:alarm:" + name
		a[name] = in
	case "DescribeAlarms":
		for _, name := range names {
			if alarm, ok := a[name.(cbor.String)]; ok {
				found = append(found, alarm)
			}
		}
	case "DeleteAlarms":
		for _, name := range names {
			delete(a, name.(cbor.String))
		}
	case "ListTagsForResource":
	default:
		http.Error(w, operation+" is not simulated", http.StatusBadRequest)
		return
	}
	w.Header().Set("Smithy-Protocol", cborProtocol)
	_, _ = w.Write(cbor.Encode(cbor.Map{"MetricAlarms": found}))
}
