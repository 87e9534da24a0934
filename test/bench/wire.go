package main

import (
	"encoding/xml"
	"fmt"
	"io"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"

	ddbtypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

// This file turns AWS's query, XML and JSON formats into the SDK's types and back, as far as a quiet sweep needs.

// ec2Names are EC2's names on the wire that are not the SDK's, by field or by type and field. XML names ignore case.
var ec2Names = map[string]string{
	"Filters": "Filter", "Values": "Value", "Tags": "tagSet", "Reservations": "reservationSet", "Instances": "instancesSet",
	"Instance.State": "instanceState", "Instance.SecurityGroups": "groupSet", "Vpcs": "vpcSet", "Subnets": "subnetSet",
	"RouteTables": "routeTableSet", "Routes": "routeSet", "Associations": "associationSet", "AvailabilityZones": "availabilityZoneInfo",
	"AvailabilityZone.State": "zoneState", "SecurityGroups": "securityGroupInfo", "UserIdGroupPairs": "groups",
	"SecurityGroup.Description": "groupDescription",
}

// dialect is one of the two query protocols.
type dialect struct {
	names map[string]string
	// requestMember and replyMember name a list's entries.
	requestMember, replyMember string
}

var (
	awsQuery = dialect{requestMember: ".member.", replyMember: "member"}
	ec2Query = dialect{names: ec2Names, requestMember: ".", replyMember: "item"}
)

// fields calls each with the wire name and value of a struct's fields.
func (d dialect) fields(v reflect.Value, each func(name string, field reflect.Value)) {
	for field, value := range v.Fields() {
		if name := field.Name; field.IsExported() && name != "ResultMetadata" {
			for _, key := range []string{field.Name, v.Type().Name() + "." + field.Name} {
				if other, ok := d.names[key]; ok {
					name = other
				}
			}
			each(name, value)
		}
	}
}

// read fills v from the form's keys under a prefix, and reports whether there were any.
func (d dialect) read(form url.Values, prefix string, v reflect.Value) (found bool) {
	switch v.Kind() {
	case reflect.Struct:
		d.fields(v, func(name string, field reflect.Value) {
			found = d.read(form, strings.TrimPrefix(prefix+"."+name, "."), field) || found
		})
		return found
	case reflect.Pointer:
		target := reflect.New(v.Type().Elem())
		if found = d.read(form, prefix, target.Elem()); found {
			v.Set(target)
		}
		return found
	case reflect.Slice:
		for {
			entry := reflect.New(v.Type().Elem()).Elem()
			if !d.read(form, prefix+d.requestMember+strconv.Itoa(v.Len()+1), entry) {
				return v.Len() > 0
			}
			v.Set(reflect.Append(v, entry))
		}
	case reflect.String:
		v.SetString(form.Get(prefix))
	default:
		_, _ = fmt.Sscan(form.Get(prefix), v.Addr().Interface()) // an absent key leaves it zero
	}
	return form.Has(prefix)
}

// write writes v as an XML element.
func (d dialect) write(out io.Writer, name string, v reflect.Value) {
	if v.IsZero() {
		return
	}
	fmt.Fprintf(out, "<%s>", name)
	defer fmt.Fprintf(out, "</%s>", name)
	v = reflect.Indirect(v)
	switch at, isTime := reflect.TypeAssert[time.Time](v); {
	case isTime:
		fmt.Fprint(out, at.UTC().Format(time.RFC3339Nano))
	case v.Kind() == reflect.Struct:
		d.fields(v, func(name string, field reflect.Value) { d.write(out, name, field) })
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			d.write(out, d.replyMember, v.Index(i))
		}
	default:
		_ = xml.EscapeText(out, fmt.Append(nil, v)) // a broken connection is the caller's to notice
	}
}

var attributeValue = reflect.TypeFor[ddbtypes.AttributeValue]()

// fromJSON fills v from decoded JSON. The standard decoder can't, since DynamoDB's values are an interface.
func fromJSON(tree any, v reflect.Value) {
	object, _ := tree.(map[string]any)
	switch {
	case tree == nil:
	case v.Type() == attributeValue && object["S"] != nil:
		v.Set(reflect.ValueOf(&ddbtypes.AttributeValueMemberS{Value: object["S"].(string)}))
	case v.Type() == attributeValue:
		v.Set(reflect.ValueOf(&ddbtypes.AttributeValueMemberN{Value: object["N"].(string)}))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fromJSON(tree, v.Elem())
	case v.Kind() == reflect.Struct:
		awsQuery.fields(v, func(name string, field reflect.Value) {
			fromJSON(object[name], field)
			fromJSON(object[strings.ToLower(name)], field) // Run Command's filters have "key" and "value"
		})
	case v.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for key, value := range object {
			entry := reflect.New(v.Type().Elem()).Elem()
			fromJSON(value, entry)
			v.SetMapIndex(reflect.ValueOf(key), entry)
		}
	case v.Kind() == reflect.Slice:
		for i, value := range tree.([]any) {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			fromJSON(value, v.Index(i))
		}
	default:
		v.Set(reflect.ValueOf(tree).Convert(v.Type()))
	}
}

// toJSON returns what the standard encoder writes as AWS's JSON.
func toJSON(v reflect.Value) any {
	switch value := v.Interface().(type) {
	case *time.Time:
		return float64(value.UnixMilli()) / 1000
	case *ddbtypes.AttributeValueMemberS:
		return map[string]string{"S": value.Value}
	case *ddbtypes.AttributeValueMemberN:
		return map[string]string{"N": value.Value}
	}
	object := map[string]any{}
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Struct:
		awsQuery.fields(v, func(name string, field reflect.Value) {
			if !field.IsZero() {
				object[name] = toJSON(field)
			}
		})
	case reflect.Map:
		for key, value := range v.Seq2() {
			object[key.String()] = toJSON(value)
		}
	case reflect.Slice:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = toJSON(v.Index(i))
		}
		return list
	default:
		return v.Interface()
	}
	return object
}
