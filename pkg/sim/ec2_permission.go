package sim

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

var protocolNames = map[string]string{"6": "tcp", "17": "udp", "1": "icmp", "58": "icmpv6"}

// rulesFrom flattens permissions into rules, spelt as EC2 stores them.
func rulesFrom(list []ec2types.IpPermission) (rules []Rule, err error) {
	refuse := func(code, format string, args ...any) { err = cmp.Or(err, refusal(code, format, args...)) }
	for _, p := range list {
		protocol := strings.ToLower(value(p.IpProtocol))
		r := Rule{Protocol: cmp.Or(protocolNames[protocol], protocol), From: valueOr(p.FromPort, -1), To: valueOr(p.ToPort, -1)}
		switch r.Protocol {
		case "-1":
			r.From, r.To = 0, 0
		case "tcp", "udp":
			if r.From < 0 || r.To > 65535 || r.From > r.To {
				refuse("InvalidParameterValue", "Invalid port range %d-%d", r.From, r.To)
			}
		case "icmp", "icmpv6":
			if min(r.From, r.To) < -1 || max(r.From, r.To) > 255 {
				refuse("InvalidParameterValue", "ICMP type or code out of range")
			}
		default:
			refuse("InvalidParameterValue", "Invalid value '%s' for IP protocol", protocol)
		}
		add := func(peer, prefix string, description *string) {
			if r.Peer, r.Description = peer, value(description); !descriptionForm.MatchString(r.Description) {
				refuse("InvalidParameterValue", "Invalid rule description")
			}
			if !strings.HasPrefix(peer, prefix) {
				refuse("InvalidParameterValue", "Invalid id: %q", peer)
			}
			rules = append(rules, r)
		}
		addRange := func(text *string, four bool, description *string) {
			cidr, bad := netip.ParsePrefix(value(text))
			if bad != nil || cidr.Addr().Is4() != four {
				refuse("InvalidParameterValue", "CIDR block %s is malformed", value(text))
			}
			add(cidr.Masked().String(), "", description)
		}
		for _, v := range p.IpRanges {
			addRange(v.CidrIp, true, v.Description)
		}
		for _, v := range p.Ipv6Ranges {
			addRange(v.CidrIpv6, false, v.Description)
		}
		for _, v := range p.UserIdGroupPairs {
			add(value(v.GroupId), "sg-", v.Description)
		}
		for _, v := range p.PrefixListIds {
			add(value(v.PrefixListId), "pl-", v.Description)
		}
	}
	if len(rules) == 0 {
		refuse("MissingParameter", "The request must contain the parameter ipPermissions")
	}
	return rules, err
}

// permissions gathers the rules of one protocol and port range, as EC2 shows them.
func permissions(rules []Rule) (out []ec2types.IpPermission) {
	for _, r := range rules {
		at := slices.IndexFunc(out, func(p ec2types.IpPermission) bool {
			return *p.IpProtocol == r.Protocol && value(p.FromPort) == r.From && value(p.ToPort) == r.To
		})
		if at < 0 {
			at, out = len(out), append(out, ec2types.IpPermission{IpProtocol: &r.Protocol})
			if r.Protocol != "-1" {
				out[at].FromPort, out[at].ToPort = &r.From, &r.To
			}
		}
		switch p, description := &out[at], optional(r.Description); {
		case strings.HasPrefix(r.Peer, "sg-"):
			p.UserIdGroupPairs = append(p.UserIdGroupPairs, ec2types.UserIdGroupPair{GroupId: &r.Peer, UserId: new(Account), Description: description})
		case strings.HasPrefix(r.Peer, "pl-"):
			p.PrefixListIds = append(p.PrefixListIds, ec2types.PrefixListId{PrefixListId: &r.Peer, Description: description})
		case strings.Contains(r.Peer, ":"):
			p.Ipv6Ranges = append(p.Ipv6Ranges, ec2types.Ipv6Range{CidrIpv6: &r.Peer, Description: description})
		default:
			p.IpRanges = append(p.IpRanges, ec2types.IpRange{CidrIp: &r.Peer, Description: description})
		}
	}
	return out
}
