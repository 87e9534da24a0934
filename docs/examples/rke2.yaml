# 6443 for the API and 9345 for joining nodes. A new server is registered only
# once its user data has tagged it, so that it never tries to join through itself.
preset: rke2
nodes:
  autoScalingGroups: [prod-control-plane]
  securityGroup: sg-0aa11bb22cc33dd44
  readyTag: rke2-joined
loadBalancers:
  - name: api
