# 443 with a TCP check. The last node is not held, since its successor needs its volume.
preset: kops
nodes:
  autoScalingGroups: [prod-control-plane]
  securityGroup: sg-0aa11bb22cc33dd44
loadBalancers:
  - name: api
