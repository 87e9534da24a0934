# 6443 on both balancers. Only the internal one serves machine configs on 22623.
preset: openshift
nodes:
  autoScalingGroups: [prod-control-plane]
  securityGroup: sg-0aa11bb22cc33dd44
loadBalancers:
  - name: api-int
  - name: api
    scheme: internet-facing
    allow: [203.0.113.0/24]
