#!/bin/sh
# Fairlead's node steps for k3s, and for RKE2, which is built on it. docs/steps.md has the contract.
#
#   k3s-steps.sh k3s|rke2 ACTION INSTANCE STATE ADDRESS[,ADDRESS]
#
# Both manage etcd themselves. They report each member on its Node, and remove the member of a Node that is annotated.
# Exits 0 when done, 75 for "not yet" and 1 on failure. It may run twice or late,
# so each action first checks that it is still safe.
set -euf

finish() { echo "$*"; exit 0; }
not_yet() { echo "not yet: $*"; exit 75; }
fail() { echo "failed: $*"; exit 1; }

[ $# -eq 5 ] || fail "usage: k3s-steps.sh k3s|rke2 ACTION INSTANCE STATE ADDRESS[,ADDRESS]"
program=$1 action=$2 instance=$3 state=$4 addresses=$5
case $addresses in '' | *[!0-9a-f.:,]*) fail "'$addresses' is not a list of IP addresses" ;; esac

# shellcheck source=/dev/null
[ ! -f /etc/default/fairlead-steps ] || . /etc/default/fairlead-steps
: "${DATA_DIR:=/var/lib/rancher/$program}"
: "${ADMIN_KUBECONFIG:=/etc/rancher/$program/$program.yaml}"
: "${OWN_ADDRESSES:=$(ip -o address | sed 's|.*inet6\{0,1\} \([^/ ]*\).*|\1|' | tr '\n' ,)}"
: "${MASKS:=/run/systemd/system.control}"
: "${REMOVAL_SECONDS:=30}" "${JOIN_SECONDS:=60}"
case $program in
k3s) : "${KUBECTL:=k3s kubectl}" "${UNIT:=k3s.service}" ;;
rke2) : "${KUBECTL:=$DATA_DIR/bin/kubectl}" "${UNIT:=rke2-server.service}" ;;
*) fail "'$program' is neither k3s nor rke2" ;;
esac
# The SSM agent's PATH may lack the folders that k3s installs to.
PATH=$PATH:/usr/local/bin:/opt/bin

kube() { $KUBECTL --kubeconfig "$ADMIN_KUBECONFIG" --request-timeout 10s "$@"; }

# among LIST LIST holds if two lists of addresses, with commas or spaces between them, have an address in common.
among() {
	for item in $(echo "$1" | tr , ' '); do
		case ",$2," in *",$item,"*) return 0 ;; esac
	done
	return 1
}

# runs_no_etcd holds for a server with disable-etcd, an external datastore or SQLite. A server that is still joining
# may lack the etcd role too, but it starts etcd, and so has etcd's data, before it gets the control-plane role.
runs_no_etcd() {
	[ -d "$DATA_DIR/server/tls" ] && [ ! -d "$DATA_DIR/server/db/etcd/member" ] || return 1
	without_etcd=$(kube get nodes --selector 'node-role.kubernetes.io/control-plane=true,!node-role.kubernetes.io/etcd' \
		--output 'jsonpath={.items[*].status.addresses[?(@.type=="InternalIP")].address}') || return 1
	among "$without_etcd" "$OWN_ADDRESSES"
}

# list_members prints "NODE ADDRESS ROLE KUBELET" for each Node that has a member.
# ROLE is voter, learner or down. KUBELET is reporting or silent.
list_members() {
	annotation=".metadata.annotations.etcd\\.$program\\.cattle\\.io"
	fields="{.metadata.name}|{$annotation/node-address}|{$annotation/node-name}|{$annotation/removed-node-name}"
	fields=$fields'|{.status.conditions[?(@.type=="EtcdIsVoter")].reason}|{.status.conditions[?(@.type=="Ready")].status}'
	nodes=$(kube get nodes --selector node-role.kubernetes.io/etcd=true --output "jsonpath={range .items[*]}$fields{\"\\n\"}{end}") || return 1
	echo "$nodes" | while IFS='|' read -r node address name removed_name reason ready; do
		# A removal deletes the member's name. A removed server that still runs writes the same name back.
		if [ -z "$name" ] || [ "$name" = "$removed_name" ]; then continue; fi
		case $reason in
		NotAMember) continue ;;
		MemberNotLearner) role=voter ;;
		MemberIsLearner) role=learner ;;
		*) role=down ;; # Unhealthy, or not reported yet. Such a member may vote, so it counts towards the size of a majority.
		esac
		case $ready in True | False) kubelet=reporting ;; *) kubelet=silent ;; esac
		echo "$node $address $role $kubelet"
	done
}

# look sets member to the Node that the step is about (empty if that has no member).
look() {
	members=$(list_members) || not_yet "the API server on this node does not answer"
	[ -n "$members" ] || not_yet "no Node has an etcd member"
	# A dead node and its successor may have one address. Only 'replaced' is about the dead node.
	case $state in replaced) wanted=silent ;; *) wanted=reporting ;; esac
	member='' hosts=''
	while read -r node address role kubelet; do
		hosts="$hosts $address"
		if among "$address" "$addresses" && { [ -z "$member" ] || [ "$kubelet" = "$wanted" ]; }; then
			member=$node member_role=$role member_kubelet=$kubelet
		fi
	done <<-END
		$members
	END
}

require_quorum_without_member() {
	voters=0 up=0 down=''
	while read -r node address role kubelet; do
		if [ "$node" = "$member" ] || [ "$role" = learner ]; then continue; fi
		voters=$((voters + 1))
		if [ "$role $kubelet" = 'voter reporting' ]; then up=$((up + 1)); else down="$down $address"; fi
	done <<-END
		$members
	END
	[ "$voters" -gt 0 ] || not_yet "$instance has the last voting member"
	[ "$up" -gt $((voters / 2)) ] ||
		not_yet "without $instance only $up of $voters voting members would be healthy; unhealthy:$down"
}

check_joined() {
	look
	echo "members:$hosts"
	[ -n "$member" ] || not_yet "no Node has a member at $addresses"
	[ "$member_role $member_kubelet" = 'voter reporting' ] || not_yet "the Node $member does not show a member that votes"
	finish "the member of $instance votes"
}

check_removable() {
	look
	echo "members:$hosts"
	[ -n "$member" ] || finish "$instance has no member"
	require_quorum_without_member
	finish "$up of $voters other voting members are healthy"
}

evict() {
	look
	[ -n "$member" ] || { echo "members:$hosts"; finish "$instance has no member"; }
	case "$state $member_role $member_kubelet" in
	'replaced '*' reporting') finish "the Node at $addresses reports, so its member is the successor's" ;;
	'terminated voter '*) not_yet "$instance is said to be terminated, but its member is still reported healthy" ;;
	esac
	require_quorum_without_member
	[ "$state" != drained ] || ! among "$addresses" "$OWN_ADDRESSES" || fail "a member must be evicted from another node"
	evicted=$member request=etcd.$program.cattle.io/remove end=$(($(date +%s) + REMOVAL_SECONDS))
	kube annotate node "$evicted" --overwrite "$request=true" >/dev/null || not_yet "the Node $evicted could not be annotated"
	while [ "$(date +%s)" -lt "$end" ]; do
		sleep 1
		look
		[ "$member" = "$evicted" ] || { echo "members:$hosts"; finish "evicted the member of $instance"; }
	done
	# A request that stayed could be carried out later, when the other members are no longer healthy.
	kube annotate node "$evicted" "$request-" >/dev/null || true
	not_yet "$program kept the member of $instance"
}

# leave masks the service until the next boot, since a server that starts after its eviction joins again. A server that has joined
# is left running: to stop it would stop etcd too, whose vote may be needed until the eviction.
leave() {
	# systemctl mask --runtime would have no effect on a unit whose file is in /etc.
	{ mkdir -p "$MASKS" && ln -sf /dev/null "$MASKS/$UNIT" && systemctl daemon-reload; } || fail "$UNIT could not be masked"
	end=$(($(date +%s) + JOIN_SECONDS))
	# evict finds a member by its Node, which shows it only some time after etcd has started.
	until (look && [ -n "$member" ]) >/dev/null; do
		if [ ! -d "$DATA_DIR/server/db/etcd/member" ]; then
			systemctl stop "$UNIT" || fail "$UNIT could not be stopped"
			finish "$instance had not joined, and $UNIT is stopped"
		fi
		[ "$(date +%s)" -lt "$end" ] || not_yet "$instance has etcd's data, and no Node shows its member"
		sleep 1
	done
	finish "$UNIT is masked, and runs on: $program has no way to stop the API server alone"
}

if runs_no_etcd; then finish 'etcd: none'; fi

case "$action $state" in
'check joining') check_joined ;;
'check terminating' | 'check drained') check_removable ;;
'leave drained') leave ;;
'evict drained' | 'evict terminated' | 'evict replaced') evict ;;
*) fail "there is no step '$action' for a node that is '$state'" ;;
esac
