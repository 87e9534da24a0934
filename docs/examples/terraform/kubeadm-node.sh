#!/bin/sh
# User data for every control-plane node of a kubeadm cluster. It has not been run on EC2.
#
# One node of a new cluster runs kubeadm init, and the others join. Each node then renews, every hour, the secrets that
# the next node joins with. The image needs cloud-init, systemd, kubeadm (tested with 1.34), curl, openssl and the AWS CLI 2.
# nodes.tf has what the node's role must allow.
set -eu

: "${API_NAME:=api.prod.example.com}"
: "${PARAMETERS:=/kubeadm/prod}"
: "${KMS_KEY:=alias/kubeadm-prod}"

# Under $PARAMETERS:
#   founder/N    the instance that may run kubeadm init. N+1 is claimed only once the instance in N has terminated.
#   join         a token, the CA's hash and the certificate key. While this exists, no node runs kubeadm init.
#   kubeconfig   an administrator's, valid for a week.

state=/var/lib/kubeadm-node
secrets=/run/kubeadm-node # Secrets go to programs in files, since every user can read a command line.
export AWS_PAGER=''

say() { echo "kubeadm-node: $*" >&2; }

# As a service the script outlasts cloud-init and reboots, and what it says reaches the console.
install_service() {
	mkdir -p "$state"
	cp "$0" "$state/kubeadm-node.sh"
	cat >/etc/systemd/system/kubeadm-node.service <<-END
		[Unit]
		Wants=network-online.target
		After=network-online.target
		[Service]
		ExecStart=/bin/sh $state/kubeadm-node.sh run
		Restart=on-failure
		RestartSec=30
		StandardOutput=journal+console
		[Install]
		WantedBy=multi-user.target
	END
	systemctl enable --now --no-block kubeadm-node
}

# get NAME prints a parameter, or nothing if there is none. Any other error fails, and is never taken for "no cluster".
get() {
	aws ssm get-parameter --name "$PARAMETERS/$1" --with-decryption --query Parameter.Value --output text 2>"$secrets/error" ||
		grep -q ParameterNotFound "$secrets/error" ||
		{ say "can't read $PARAMETERS/$1: $(tr -d '\n' <"$secrets/error")"; return 1; }
}

# put_secret NAME --overwrite|--no-overwrite stores the file of that name. A kubeconfig is too big for the standard tier.
put_secret() {
	aws ssm put-parameter --name "$PARAMETERS/$1" "$2" --value "file://$secrets/$1" \
		--type SecureString --key-id "$KMS_KEY" --tier Intelligent-Tiering >/dev/null
}

# read_join sets token, ca_hash and certificate_key. They are empty if no cluster has been published.
read_join() {
	get join >"$secrets/join" || return
	read -r token ca_hash certificate_key <"$secrets/join" || true
}

# Without a version, kubeadm looks one up on the internet.
cluster_configuration() {
	cat <<-END
		apiVersion: kubeadm.k8s.io/v1beta4
		kind: ClusterConfiguration
		kubernetesVersion: $(kubeadm version --output short)
		controlPlaneEndpoint: $API_NAME:6443
	END
}

# has_member holds from the moment that etcd may count on this node's vote. From then on kubeadm reset could end
# the quorum, since it wipes the member's data even when it fails to remove the member.
has_member() {
	[ ! -f "$state/init-unfinished" ] && { [ -f /etc/kubernetes/manifests/etcd.yaml ] || [ -d /var/lib/etcd/member ]; }
}

reset() { kubeadm reset --force --skip-phases remove-etcd-member >/dev/null && rm -f "$state/init-unfinished"; }

# ec2_state INSTANCE prints None for an instance that EC2 has forgotten, or does not list yet.
ec2_state() {
	aws ec2 describe-instances --filters "Name=instance-id,Values=$1" --query 'Reservations[0].Instances[0].State.Name' --output text
}

# claim_init holds on one node at a time: Parameter Store lets only one caller create a parameter.
claim_init() {
	self=$(cat /var/lib/cloud/data/instance-id) || return
	n=1
	while founder=$(get "founder/$n"); do
		if [ -z "$founder" ]; then
			[ "$(ec2_state "$self")" = running ] || { say "EC2 does not list this node yet"; return 1; }
			aws ssm put-parameter --name "$PARAMETERS/founder/$n" --no-overwrite --type String --value "$self" >/dev/null
			return
		fi
		[ "$founder" != "$self" ] || return 0
		case $(ec2_state "$founder") in
		terminated | None) n=$((n + 1)) ;;
		*) say "waiting for $founder to start the cluster; if it is stuck, terminate it"; return 1 ;;
		esac
	done
	return 1
}

api_answers() { curl --silent --insecure --noproxy '*' --max-time 5 --output /dev/null "https://$API_NAME:6443/livez"; }

use_balancer() { sed -i '/# kubeadm-node$/d' /etc/hosts; }

init() {
	say "starting a new cluster"
	touch "$state/init-unfinished"
	# A balancer takes longer to route to a new node than kubeadm init waits.
	echo "127.0.0.1 $API_NAME # kubeadm-node" >>/etc/hosts
	kubeadm init --config "$state/cluster.yaml" --skip-token-print || { say "kubeadm init failed; its error is above"; return 1; }
	rm "$state/init-unfinished"
}

# kubeadm_join ETCD_TIMEOUT [FLAG...]
kubeadm_join() {
	cat >"$secrets/join.yaml" <<-END
		apiVersion: kubeadm.k8s.io/v1beta4
		kind: JoinConfiguration
		discovery: {bootstrapToken: {apiServerEndpoint: "$API_NAME:6443", token: "$token", caCertHashes: ["$ca_hash"]}}
		controlPlane: {certificateKey: "$certificate_key"}
		timeouts: {discovery: 30s, etcdAPICall: $1}
	END
	shift
	timeout 180 kubeadm join --config "$secrets/join.yaml" "$@"
}

# If another member is evicted while this one is added, kubeadm goes on dialling it for a quarter of an hour.
# So a join that is cut off after its member was added skips to the phases that follow.
whole_join() {
	kubeadm_join 2m || {
		[ $? -eq 124 ] && has_member && kubeadm_join 2m --skip-phases preflight,control-plane-prepare,check-etcd,kubelet-start,etcd-join
	}
}

# A join that finds a dead member goes on dialling it for two minutes, even after its eviction.
# So first run only the phases up to kubeadm's check of etcd, which start nothing, with a short timeout.
etcd_takes_members() {
	kubeadm_join 3s --skip-phases control-plane-prepare/control-plane,kubelet-start,etcd-join,kubelet-wait-bootstrap,control-plane-join,wait-control-plane \
		>/dev/null 2>"$secrets/error"
}

join() {
	if ! api_answers; then
		say "waiting for $API_NAME to answer. The cluster exists, so no node starts another; if all its nodes are gone, restore it"
	elif ! etcd_takes_members; then
		say "waiting to join: $(grep -v -e '^{' -e WARNING -e 'stack trace' "$secrets/error" | tail -n 5)"
	elif whole_join; then
		say "joined"
	elif has_member; then
		say "the join failed after this node's etcd member was added; its error is above. The node stays as it is until it is replaced"
	else
		say "the join failed; its error is above"
		reset
	fi
}

init_or_join() {
	# No credential of a cluster is published before its init has finished, so nobody has used this one.
	[ ! -f "$state/init-unfinished" ] || reset || return
	use_balancer
	read_join || return
	if [ -n "$token" ]; then
		join
	elif api_answers; then
		say "waiting for the cluster at $API_NAME to publish $PARAMETERS/join"
	else
		claim_init && init
	fi
}

publish() {
	read_join || return
	own_hash=$(openssl x509 -in /etc/kubernetes/pki/ca.crt -noout -pubkey | openssl pkey -pubin -outform der | sha256sum)
	own_hash=sha256:${own_hash%% *} overwrite=--overwrite
	if [ -z "$token" ]; then
		# The key never changes after this, so it does not matter which node was the last to upload under it.
		certificate_key=$(kubeadm certs certificate-key) overwrite=--no-overwrite
	elif [ "$ca_hash" != "$own_hash" ]; then
		say "$PARAMETERS/join belongs to another cluster than this node does"
		return 1
	fi
	cluster_configuration >"$secrets/upload.yaml"
	cat >>"$secrets/upload.yaml" <<-END
		---
		apiVersion: kubeadm.k8s.io/v1beta4
		kind: InitConfiguration
		certificateKey: "$certificate_key"
	END
	# kubeadm deletes the uploaded certificates after two hours.
	kubeadm init phase upload-certs --upload-certs --config "$secrets/upload.yaml" --skip-certificate-key-print >/dev/null &&
		token=$(kubeadm token create --ttl 3h) &&
		kubeadm kubeconfig user --config "$state/cluster.yaml" --client-name kubernetes-admin --org kubeadm:cluster-admins \
			--validity-period 168h >"$secrets/kubeconfig" &&
		echo "$token $own_hash $certificate_key" >"$secrets/join" &&
		put_secret join "$overwrite" &&
		put_secret kubeconfig --overwrite
}

run() {
	install -d -m 700 "$secrets"
	cluster_configuration >"$state/cluster.yaml"
	until has_member; do
		init_or_join || true
		has_member || sleep 5
	done
	while :; do
		if publish; then
			use_balancer
			say "published the join secrets"
			sleep 3600
		else
			say "could not publish the join secrets; the error is above"
			sleep 15
		fi
	done
}

case ${1:-install} in
install) install_service ;;
run) run ;;
*) say "usage: kubeadm-node.sh [install|run]"; exit 2 ;;
esac
