#!/bin/sh
# Fairlead's node steps for kubeadm with stacked etcd. docs/steps.md has the contract.
#
#   kubeadm-steps.sh ACTION INSTANCE STATE ADDRESS[,ADDRESS]
#
# Exits 0 when done, 75 for "not yet" and 1 on failure. It may run twice or late,
# so each action first checks that it is still safe.
set -euf

# shellcheck source=/dev/null
[ ! -f /etc/default/fairlead-steps ] || . /etc/default/fairlead-steps
: "${ETCD_URL:=https://127.0.0.1:2379}"
: "${ETCD_CA:=/etc/kubernetes/pki/etcd/ca.crt}"
: "${ETCD_CERT:=/etc/kubernetes/pki/etcd/healthcheck-client.crt}"
: "${ETCD_KEY:=/etc/kubernetes/pki/etcd/healthcheck-client.key}"
: "${ETCD_MANIFEST:=/etc/kubernetes/manifests/etcd.yaml}"
: "${API_MANIFEST:=/etc/kubernetes/manifests/kube-apiserver.yaml}"
: "${API_MANIFEST_STOPPED:=/etc/kubernetes/kube-apiserver.stopped.yaml}"
: "${API_PORT:=6443}"
: "${MASKS:=/run/systemd/system.control}"

finish() { echo "$*"; exit 0; }
not_yet() { echo "not yet: $*"; exit 75; }
fail() { echo "failed: $*"; exit 1; }

fetch() { curl -q --silent --show-error --globoff --noproxy '*' --max-time 5 "$@"; }

# etcd URL [BODY] prints etcd's answer, or curl's error.
etcd() { fetch --cacert "$ETCD_CA" --cert "$ETCD_CERT" --key "$ETCD_KEY" "$1" ${2:+--data "$2"} 2>&1 || true; }

# field NAME prints the first text under that key. Ids have 64 bits, so they stay text.
field() { tr -d ' \n' | sed -n 's/.*"'"$1"'":\[\{0,1\}"\([^"]*\)".*/\1/p'; }

status() { etcd "$1/v3/maintenance/status" '{}'; }

# answers ID URL compares the id, since a new member may have an old one's address.
answers() { [ "$2" != - ] && [ "$(status "$2" | field member_id)" = "$1" ]; }

# list_alarms URL goes through the quorum, so an answer shows that the member there is in it and up to date.
# /health would show that too, but fails on any alarm, and an etcd that is full can still remove a member.
list_alarms() { etcd "$1/v3/maintenance/alarm" '{"action":"GET"}'; }

healthy() { answers "$1" "$2" && [ "$(list_alarms "$2" | field member_id)" = "$1" ]; }

# runs_no_etcd holds if the API server uses an etcd elsewhere. A join writes etcd's manifest last, so its absence alone
# shows nothing. With stacked etcd, kubeadm makes etcd's certificates first, and points the API server at this node.
runs_no_etcd() {
	[ -f "$API_MANIFEST" ] && [ ! -f "$ETCD_MANIFEST" ] && [ ! -f "$ETCD_CERT" ] || return 1
	servers=$(sed -n 's/^[^#]*--etcd-servers=//p' "$API_MANIFEST" | tr -d '[]')
	[ -n "$servers" ] || return 1
	for host in 127.0.0.1 ::1 localhost $([ "$state" != joining ] || echo "$addresses" | tr , ' '); do
		case $servers in *"//$host:"*) return 1 ;; esac
	done
}

# list_members prints "ID ROLE HOST[,HOST] CLIENT_URL" for each. One that never started has the URL "-".
list_members() {
	etcd "$ETCD_URL/v3/cluster/member/list" '{}' | tr -d ' \n' | tr '{' '\n' | grep '"ID"' | while read -r json; do
		case $json in *'"isLearner":true'*) role=learner ;; *) role=voter ;; esac
		host=$(echo "$json" | sed 's|.*"peerURLs":\["||; s|"].*|"|; s|"\{0,1\}[a-z]*://\[\{0,1\}||g; s|]\{0,1\}:[0-9]*/\{0,1\}"||g')
		url=$(echo "$json" | field clientURLs)
		echo "$(echo "$json" | field ID) $role $host ${url:--}"
	done
}

# look sets self, this node's member, and member, the one that the step is about (empty if none).
look() {
	alarms=$(list_alarms "$ETCD_URL")
	self=$(echo "$alarms" | field member_id)
	[ -n "$self" ] || not_yet "etcd at $ETCD_URL is not healthy, or its gRPC gateway is off: $alarms"
	members=$(list_members)
	[ -n "$members" ] || not_yet "etcd at $ETCD_URL did not list its members"
	member='' hosts=''
	while read -r id role host url; do
		hosts="$hosts ${host%%,*}"
		for address in $(echo "$host" | tr , ' '); do
			case ",$addresses," in *",$address,"*) member=$id member_role=$role member_url=$url ;; esac
		done
	done <<-END
		$members
	END
	echo "members:$hosts"
	echo "$alarms" | tr -d ' ' | tr '{' '\n' | sed -n 's/.*"alarm":"\([A-Z]*\)".*/etcd has the alarm \1/p' | sort -u
}

# count_others sets voters, the other voting members; up, the healthy ones; and down, the hosts of the rest.
count_others() {
	voters=0 up=0 down='' successor=''
	while read -r id role host url; do
		if [ "$id" = "$member" ] || [ "$role" != voter ]; then continue; fi
		voters=$((voters + 1))
		if healthy "$id" "$url"; then up=$((up + 1)) successor=$id; else down="$down $host"; fi
	done <<-END
		$members
	END
}

require_quorum_without_member() {
	count_others
	[ "$voters" -gt 0 ] || not_yet "$instance has the last voting member"
	[ "$up" -gt $((voters / 2)) ] ||
		not_yet "without $instance only $up of $voters voting members would be healthy; unhealthy:$down"
}

check_joined() {
	look
	[ "$member" = "$self" ] || fail "this node's member does not have $addresses in its peer URL"
	[ "$member_role" = voter ] || not_yet "the member of $instance is still a learner"
	finish "the member of $instance votes"
}

check_removable() {
	look
	[ -n "$member" ] || finish "$instance has no member"
	require_quorum_without_member
	finish "$up of $voters other voting members are healthy"
}

# mask UNIT stops a unit until the next boot. systemctl mask --runtime would have no effect on one whose file is in /etc.
mask() { mkdir -p "$MASKS" && ln -sf /dev/null "$MASKS/$1" && systemctl daemon-reload && systemctl stop "$1"; }

# leave never stops etcd: until it is evicted, its vote may be needed.
leave() {
	# The kubelet stops a static pod gracefully when its manifest goes.
	[ ! -f "$API_MANIFEST" ] || mv "$API_MANIFEST" "$API_MANIFEST_STOPPED"
	await_api_stopped
	# A node that has yet to join must not do so after its eviction. With no kubelet its etcd never starts, and so stays a learner.
	if [ ! -f "$ETCD_MANIFEST" ]; then
		mask kubelet.service || fail "the kubelet could not be masked"
		finish "$instance had not joined, and its kubelet is masked"
	fi
	look
	if [ "$member" = "$self" ] && [ "$(status "$ETCD_URL" | field leader)" = "$self" ]; then
		count_others
		[ -n "$successor" ] || not_yet "no other member is healthy enough to lead"
		answer=$(etcd "$ETCD_URL/v3/maintenance/transfer-leadership" "{\"targetID\":\"$successor\"}")
		[ "$(status "$ETCD_URL" | field leader)" != "$self" ] || not_yet "its member still leads: $answer"
	fi
	finish "the API server of $instance is stopped, and its member does not lead"
}

# await_api_stopped gives up after a minute, to leave time for handing over leadership.
await_api_stopped() {
	host=${addresses%%,*} end=$(($(date +%s) + 60))
	case $host in *:*) host="[$host]" ;; esac
	while [ "$(date +%s)" -lt "$end" ]; do
		code=0
		fetch "http://$host:$API_PORT/" >/dev/null 2>&1 || code=$?
		[ "$code" -ne 7 ] || return 0 # 7: nothing listens
		sleep 1
	done
	echo "the API server still listens on $host:$API_PORT"
}

evict() {
	look
	[ -n "$member" ] || finish "$instance has no member"
	if [ "$state" != drained ]; then
		# One lost packet must not pass for a dead member.
		for pause in 1 1 0; do
			if answers "$member" "$member_url"; then
				[ "$state" != replaced ] || finish "the member at $addresses answers, so it is the successor's"
				fail "$instance is said to be terminated, but its member answers at $member_url"
			fi
			sleep "$pause"
		done
	fi
	require_quorum_without_member
	[ "$member" != "$self" ] || fail "a member must be evicted from another node"
	answer=$(etcd "$ETCD_URL/v3/cluster/member/remove" "{\"ID\":\"$member\"}")
	look
	[ -z "$member" ] || not_yet "etcd kept the member of $instance: $answer"
	finish "evicted the member of $instance"
}

[ $# -eq 4 ] || fail "usage: kubeadm-steps.sh ACTION INSTANCE STATE ADDRESS[,ADDRESS]"
action=$1 instance=$2 state=$3 addresses=$4
case $addresses in '' | *[!0-9a-f.:,]*) fail "'$addresses' is not a list of IP addresses" ;; esac
if runs_no_etcd; then finish 'etcd: none'; fi
command -v curl >/dev/null || fail "curl is not installed"

case "$action $state" in
'check joining') check_joined ;;
'check terminating' | 'check drained') check_removable ;;
'leave drained') leave ;;
'evict drained' | 'evict terminated' | 'evict replaced') evict ;;
*) fail "there is no step '$action' for a node that is '$state'" ;;
esac
