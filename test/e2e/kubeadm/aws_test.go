//go:build e2e && linux

package kubeadm_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/fairlead/fairlead/pkg/sim"
)

// nodesAWS is what the nodes' AWS CLI and resolver reach. The simulator serves only the Go SDK, and decrypts no parameter.
type nodesAWS struct {
	world *sim.World

	lock sync.Mutex
	// parameters has every version of each.
	parameters map[string][]parameter
	// denied fails every call to Parameter Store.
	denied   bool
	lookedUp map[string]bool
}

type parameter struct {
	Name, Value, Type, KeyID, Tier string
	Overwrite                      bool
}

func (a *nodesAWS) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("Action") == "DescribeInstances" {
		var reservation string
		if instance, ok := a.world.Instance(r.FormValue("Filter.1.Value.1")); ok {
			reservation = "<item><instancesSet><item><instanceState><name>" + instance.State + "</name></instanceState></item></instancesSet></item>"
		}
		fmt.Fprintf(w, "<DescribeInstancesResponse><reservationSet>%s</reservationSet></DescribeInstancesResponse>", reservation)
		return
	}
	var in parameter
	answer, code := object{}, "SerializationException"
	if json.NewDecoder(r.Body).Decode(&in) == nil {
		code = a.parameterStore(strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AmazonSSM."), in, answer)
	}
	if code != "" {
		w.WriteHeader(http.StatusBadRequest)
		answer["__type"] = code
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func (a *nodesAWS) parameterStore(action string, in parameter, answer object) (errorCode string) {
	a.lock.Lock()
	defer a.lock.Unlock()
	switch versions := a.parameters[in.Name]; {
	case a.denied, action != "GetParameter" && action != "PutParameter":
		return "AccessDeniedException"
	case action == "GetParameter" && versions == nil:
		return "ParameterNotFound"
	case action == "GetParameter":
		answer["Parameter"] = object{"Value": versions[len(versions)-1].Value}
	case len(in.Value) > 8192, len(in.Value) > 4096 && in.Tier != "Advanced" && in.Tier != "Intelligent-Tiering":
		return "ValidationException"
	case versions != nil && !in.Overwrite:
		return "ParameterAlreadyExists"
	default:
		a.parameters[in.Name] = append(versions, in)
	}
	return ""
}

func (a *nodesAWS) deny(denied bool) {
	a.lock.Lock()
	defer a.lock.Unlock()
	a.denied = denied
}

func (a *nodesAWS) versions(name string) []parameter {
	a.lock.Lock()
	defer a.lock.Unlock()
	return a.parameters["/kubeadm/prod/"+name]
}

// resolve gives the balancer's address for the API's name, and knows no other name.
func (a *nodesAWS) resolve(conn net.PacketConn) {
	const header, typeA, noSuchName = 12, 1, 3
	for query := make([]byte, 512); ; {
		_, from, err := conn.ReadFrom(query)
		if err != nil {
			return
		}
		var labels []string
		end := header
		for ; query[end] != 0; end += 1 + int(query[end]) {
			labels = append(labels, string(query[end+1:][:query[end]]))
		}
		name := strings.Join(labels, ".")
		a.lock.Lock()
		a.lookedUp[name] = true
		a.lock.Unlock()
		// The query's id, the flags of an answer, and the one question.
		answer := slices.Concat(query[:2], []byte{0x81, 0x80, 0, 1, 0, 0, 0, 0, 0, 0}, query[header:end+5])
		if name != apiName {
			answer[3] |= noSuchName
		} else if query[end+2] == typeA {
			answer[7] = 1 // one record, for the name in the question
			answer = slices.Concat(answer, []byte{0xc0, header, 0, typeA, 0, 1, 0, 0, 0, 60, 0, 4}, net.ParseIP(gateway).To4())
		}
		_, _ = conn.WriteTo(answer, from) // a resolver asks again
	}
}

func (a *nodesAWS) namesLookedUp() []string {
	a.lock.Lock()
	defer a.lock.Unlock()
	return slices.Sorted(maps.Keys(a.lookedUp))
}
