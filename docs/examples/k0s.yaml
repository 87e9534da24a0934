# 6443 for the API, 8132 for konnectivity and 9443 for joining controllers.
preset: k0s
nodes:
  autoScalingGroups: [prod-control-plane]
  securityGroup: sg-0aa11bb22cc33dd44
  steps: none # remove each old member with k0s etcd leave, or name a document that does
loadBalancers:
  - name: api
