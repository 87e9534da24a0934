# Generated from the stack by go test ./infra -update. After a merge conflict, run that again.
k3s-steps-fairlead:
  description: Checks, hands over and evicts k3s's etcd members for Fairlead.
  mainSteps:
    - action: aws:runShellScript
      inputs:
        runCommand:
          - set -- k3s '{{ Action }}' '{{ InstanceId }}' '{{ State }}' '{{ Addresses }}'
          - |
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
        timeoutSeconds: "120"
      name: step
  parameters:
    Action:
      allowedValues:
        - check
        - leave
        - evict
      description: What to do.
      type: String
    Addresses:
      allowedPattern: ^[0-9a-f.:,]{3,1000}$
      description: Its private addresses.
      type: String
    InstanceId:
      allowedPattern: ^i-[0-9a-f]{8,32}$
      description: The node that the step is about.
      type: String
    State:
      allowedValues:
        - joining
        - terminating
        - drained
        - terminated
        - replaced
      description: That node's state.
      type: String
  schemaVersion: "2.2"
kubeadm-steps-fairlead:
  description: Checks, hands over and evicts kubeadm's etcd members for Fairlead.
  mainSteps:
    - action: aws:runShellScript
      inputs:
        runCommand:
          - set -- '{{ Action }}' '{{ InstanceId }}' '{{ State }}' '{{ Addresses }}'
          - |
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
        timeoutSeconds: "120"
      name: step
  parameters:
    Action:
      allowedValues:
        - check
        - leave
        - evict
      description: What to do.
      type: String
    Addresses:
      allowedPattern: ^[0-9a-f.:,]{3,1000}$
      description: Its private addresses.
      type: String
    InstanceId:
      allowedPattern: ^i-[0-9a-f]{8,32}$
      description: The node that the step is about.
      type: String
    State:
      allowedValues:
        - joining
        - terminating
        - drained
        - terminated
        - replaced
      description: That node's state.
      type: String
  schemaVersion: "2.2"
rke2-steps-fairlead:
  description: Checks, hands over and evicts RKE2's etcd members for Fairlead.
  mainSteps:
    - action: aws:runShellScript
      inputs:
        runCommand:
          - set -- rke2 '{{ Action }}' '{{ InstanceId }}' '{{ State }}' '{{ Addresses }}'
          - |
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
        timeoutSeconds: "120"
      name: step
  parameters:
    Action:
      allowedValues:
        - check
        - leave
        - evict
      description: What to do.
      type: String
    Addresses:
      allowedPattern: ^[0-9a-f.:,]{3,1000}$
      description: Its private addresses.
      type: String
    InstanceId:
      allowedPattern: ^i-[0-9a-f]{8,32}$
      description: The node that the step is about.
      type: String
    State:
      allowedValues:
        - joining
        - terminating
        - drained
        - terminated
        - replaced
      description: That node's state.
      type: String
  schemaVersion: "2.2"
